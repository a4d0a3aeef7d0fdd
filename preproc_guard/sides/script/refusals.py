"""Findings for the calls of a script that the real library would refuse."""

from collections.abc import Iterator
from functools import partial

from preproc_guard.findings.finding import Finding, make_finding
from preproc_guard.worker.naming import shown
from preproc_guard.worker.recording import Call

_FIXES = {
    "started": (
        "model.call",
        "init_runtime() first",
        "Call init_runtime() before inference, and release() last.",
    ),
    "inputs": ("model.call", "a list of numpy arrays", "rknn.inference(inputs=[array])"),
    "data_format": (
        "layout.declared",
        "'nhwc' or 'nchw' in small letters, once or for each input",
        'rknn.inference(inputs=[array], data_format="nhwc")',
    ),
    "data_type": (
        "dtype.declared",
        "the name of the array's own type, as a string",
        "Leave out data_type, which is RKNNLite's second argument. It converts nothing.",
    ),
    "pass_through": (
        "model.call",
        "a list with a 0 or 1 for each input",
        "Leave out inputs_pass_through, or give a list.",
    ),
}
_ONNX_TYPES = {"float": "float32", "double": "float64"}


def of_call(call: Call, position: int | None = None) -> Iterator[Finding]:
    """With the image's `position`, also what onnxruntime says of that input."""
    model, location = call.model, call.location and shown(call.location)
    finding = partial(make_finding, location=location)
    if call.refusal:
        code, expected, fix = _FIXES[call.refusal["rule"]]
        how = (
            "It logs an error and returns None."
            if model.runtime == "RKNNLite"
            else "It raises, or returns None."
        )
        yield finding(
            code, f"{model.runtime} refuses this inference.", expected, call.refusal["given"], how, fix
        )
    if model.is_simulated and model.file:
        yield finding(
            "model.call",
            "The toolkit's simulator cannot run a model from load_rknn.",
            "init_runtime(target=...), with a board attached",
            "init_runtime() with no target",
            "It returns -1. This is harmless if you name the target when you really run the script.",
            "rknn.init_runtime(target='rk3588')",
            severity="warning",
        )
    if position is not None and model.input_types:
        stated = model.input_types[position].removeprefix("tensor(").removesuffix(")")
        wanted, given = _ONNX_TYPES.get(stated, stated), call.inputs[position].dtype.name
        if wanted != given:
            summary, evidence = f"{model.runtime} refuses the array's type.", "It never converts an input."
            yield finding(
                "dtype.declared", summary, wanted, given, evidence, f"array = array.astype(np.{wanted})"
            )
