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
)


_SOURCE = "A preset, a Hugging Face preprocessor_config.json, or a timm config.json."


def init(
    *,
    train: options.Train = None,
    source: Annotated[str | None, text("SOURCE", _SOURCE, "--from")] = None,
    train_takes: options.TrainTakes = None,
    train_python: options.TrainPython = None,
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

    It also prints the rknn.config(...) line that goes with the spec. With --train, it runs the code that you
    name.
    """
    if (train is None) == (source is None):
        raise PreprocGuardError("Give either --train SIDE or --from SOURCE.")
    for name, value in dict(
        dumps, train_takes=train_takes, train_python=train_python, model=model, input=input
    ).items():
        if train is None and value:
            raise PreprocGuardError(f"--{name.replace('_', '-')} goes with --train, not with --from.")
    if destination.is_dir():
        raise PreprocGuardError(f"Cannot write {destination}: it is a folder.")
    if not force:
        refuse_to_overwrite(destination)

    from preproc_guard.api.arguments import parse_model_size
    from preproc_guard.runtime.preprocessor import Preprocessor
    from preproc_guard.spec.importing import import_spec
    from preproc_guard.spec.loading import parse_spec
    from preproc_guard.spec.writing import rknn_config_line, spec_to_yaml

    fixed = None if size is None else parse_model_size(size)
    if train is None:
        content, notes = import_spec(source or "", fixed)
    else:
        from preproc_guard.api.checking import recover_spec

        found = recover_spec(
            train, takes=train_takes, model=model, input=input, python=train_python, size=fixed, **dumps
        )
        content = spec_to_yaml(found.spec, [f"Measured from {train}.", *found.notes])
        notes = list(found.notes)
    config = Preprocessor(parse_spec(content, str(destination))).rknn_config()
    write_file(destination, content, overwrite=force)

    output.say(f"Wrote {destination}", "bold green")
    for note in notes:
        output.say(f"note: {note}")
    output.say(f"\nConvert the model with:\n  {rknn_config_line(config)}")
    command = (
        f"preproc-guard check {shlex.quote(str(destination))} --deploy infer.py:preprocess --rknn model.rknn"
    )
    output.say(f"\nThen check your deployment against it:\n  {command}")
    return 0
