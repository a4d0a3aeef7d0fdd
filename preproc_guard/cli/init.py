"""`preproc-guard init`."""

import shlex
from pathlib import Path
from typing import Annotated

from preproc_guard.cli import options, output
from preproc_guard.cli.options import text
from preproc_guard.errors import PreprocGuardError
from preproc_guard.files import refuse_to_overwrite, write_file

EXAMPLES = (
    "preproc-guard init --train train.py:val_transform",
    "preproc-guard init --from preprocessor_config.json -o clip.yaml",
    "preproc-guard init --from best.pt --rknn best.rknn",
)


_SOURCE = (
    "A preset, or a model's file, config or folder: Ultralytics, Paddle, MMDetection, MMPreTrain, "
    "Hugging Face or timm."
)
_RKNN = "Take the model's size and chip from this file, and compare its mean and std."
_CONVERT = 'As --rknn, from a script such as "python convert.py". It also reads the ONNX graph.'


def init(
    *,
    train: options.Train = None,
    source: Annotated[str | None, text("SOURCE", _SOURCE, "--from")] = None,
    train_takes: options.TrainTakes = None,
    train_python: options.TrainPython = None,
    rknn: Annotated[str | None, text("MODEL.rknn", _RKNN)] = None,
    convert: Annotated[str | None, text("COMMAND", _CONVERT)] = None,
    model: options.ModelName = None,
    input: options.InputName = None,
    dumps: options.DumpOptions,
    size: Annotated[str | None, text("WxH", "The model's size, where training's follows the source.")] = None,
    destination: Annotated[Path, text("FILE", "Where to write the spec.", "--output", "-o")] = Path(
        "preprocess.yaml"
    ),
    force: options.Replace = False,
) -> int:
    """Write a spec from training code, a config or a preset.

    It also prints the rknn.config(...) line that goes with the spec. With --train or --convert, it runs the
    code that you name.
    """
    if (train is None) == (source is None):
        raise PreprocGuardError("Give either --train SIDE or --from SOURCE.")
    # These two also pick among a conversion's models and a model's inputs.
    choosing = {"model": not convert and model, "input": not (convert or rknn) and input}
    for name, value in dict(dumps, train_takes=train_takes, train_python=train_python, **choosing).items():
        if train is None and value:
            raise PreprocGuardError(f"--{name.replace('_', '-')} goes with --train, not with --from.")
    if destination.is_dir():
        raise PreprocGuardError(f"Cannot write {destination}: it is a folder.")
    if not force:
        refuse_to_overwrite(destination)

    from preproc_guard.api.arguments import parse_model_size
    from preproc_guard.api.initial_spec import InitRequest, initial_spec
    from preproc_guard.spec.writing import rknn_config_line

    fixed = None if size is None else parse_model_size(size)
    measuring = dict(dumps, takes=train_takes, python=train_python)
    content, advice = initial_spec(InitRequest(train, source, fixed, rknn, convert, model, input, measuring))
    write_file(destination, content, overwrite=force)

    output.say(f"Wrote {destination}", "bold green")
    for note in advice.notes:
        output.say(f"note: {note}")
    if config := advice.config:
        output.say(f"\nConvert the model with:\n  {rknn_config_line(config)}")
    else:
        output.say("\nNo rknn.config is printed, since it could break the model:", "yellow")
    for line in advice.obstacles or advice.reminders:
        output.say(f"  {line}")
    command = (
        f"preproc-guard check {shlex.quote(str(destination))} --deploy infer.py:preprocess --rknn model.rknn"
    )
    output.say(f"\nThen check your deployment against it:\n  {command}")
    return 0
