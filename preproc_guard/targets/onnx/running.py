"""Running a few nodes, cut out of their model, in onnxruntime."""

from collections.abc import Iterable, Mapping

import onnxruntime
from onnx import ModelProto, NodeProto, helper, numpy_helper

from preproc_guard.arrays import Array

_IR_VERSION = 8
_FATAL_ONLY = 4


class CannotRunError(Exception):
    """onnxruntime refused the nodes."""


def excerpt(
    nodes: Iterable[NodeProto],
    opset: int,
    constants: Mapping[str, Array],
    inputs: Mapping[str, Array],
    output: str,
) -> ModelProto:
    """A model of these nodes. `inputs` are examples, which give the shapes and types."""
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in inputs.items()
    ]
    held = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "excerpt", declared, [helper.make_empty_tensor_value_info(output)], held)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=_IR_VERSION)


def run(model: ModelProto, feeds: Iterable[Mapping[str, Array]]) -> list[Array]:
    """The output for each feed."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
        return [session.run(None, dict(feed))[0] for feed in feeds]
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise CannotRunError(str(error).strip().rpartition("\n")[2]) from None
