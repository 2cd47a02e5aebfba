"""Reading an ONNX file's interface, to recognise what it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hmp_ros.errors import InputError
from hmp_ros.vision.arrays import Size
from hmp_ros.vision.cache import file_digest

Shape = tuple[int, ...]  # 0 stands for a free dimension
_REARRANGING = {"Cast", "Concat", "Gather", "GatherElements", "Identity", "Reshape", "Squeeze", "Unsqueeze"}


@dataclass(frozen=True)
class Graph:
    path: Path
    digest: str
    input_shape: Shape
    output_shapes: list[Shape]
    metadata: dict[str, str]
    operators: frozenset[str]
    last_operator: str  # what computes the first output's leading values, before they are only rearranged
    input_gain: float  # the graph begins with input * gain + offset, here as the mean over the channels
    input_offset: float

    @property
    def size(self) -> Size | None:
        """Of the input, where it is fixed."""
        height, width = self.input_shape[2:]
        return (width, height) if width and height else None


def read_graph(path: Path) -> Graph:
    import onnx
    from google.protobuf.message import DecodeError

    if path.suffix in (".engine", ".plan", ".trt"):
        raise InputError(f"{path} is an engine for one GPU and version: name its ONNX file, which is built here")
    if path.suffix in (".pt", ".pth", ".pkl"):
        raise InputError(f"{path} is a pickle, which could run code: export it to ONNX (`yolo export format=onnx`)")
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except (DecodeError, OSError) as error:
        raise InputError(f"{path} is not an ONNX model, or is cut off ({error})") from None
    weights = {tensor.name for tensor in model.graph.initializer}
    given = [value for value in model.graph.input if value.name not in weights]
    inputs = list(map(_shape, given))
    if len(inputs) != 1 or len(inputs[0]) != 4 or inputs[0][1] not in (0, 3) or not model.graph.output:
        raise InputError(f"{path} must have one input of shape batch x 3 x height x width, and has {inputs}")
    outside = {entry.value for t in model.graph.initializer for entry in t.external_data if entry.key == "location"}
    if missing := [name for name in outside if Path(name).name != name or not (path.parent / name).is_file()]:
        raise InputError(f"{path} keeps its weights in {missing[0]}, which must lie beside it")
    return Graph(
        path,
        file_digest(path, *(path.parent / name for name in sorted(outside))),
        inputs[0],
        [_shape(value) for value in model.graph.output],
        {entry.key: entry.value for entry in model.metadata_props},
        frozenset(node.op_type for node in model.graph.node),
        _last_operator(model.graph),
        *_input_arithmetic(model.graph, given[0].name),
    )


def _last_operator(graph: Any) -> str:
    name = graph.output[0].name
    for node in reversed(graph.node):  # ONNX lists a node after those that it reads
        if name in node.output:
            if node.op_type not in _REARRANGING:
                return str(node.op_type)
            name = node.input[0]
    return ""


def _input_arithmetic(graph: Any, name: str) -> tuple[float, float]:
    from onnx.numpy_helper import to_array

    constants = {tensor.name: tensor for tensor in graph.initializer if not tensor.external_data}
    line = np.array([0.0, 1.0])  # what becomes of the inputs 0 and 1
    steps = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            constants[node.output[0]] = node.attribute[0].t
        elif node.op_type in ("Cast", "Identity") and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
        elif name in node.input and node.op_type != "Shape":
            if node.op_type in steps and all(each == name or each in constants for each in node.input):
                operands = (line if each == name else to_array(constants[each]).mean() for each in node.input)
                line = steps[node.op_type](*operands)
            elif node.op_type not in ("Cast", "Identity"):
                break
            name = node.output[0]
    return float(line[1] - line[0]), float(line[0])


def set_input_size(model: Any, size: Size) -> None:
    """Fixes the input's height and width, and forgets the shapes that followed from the old ones."""
    weights = {tensor.name for tensor in model.graph.initializer}
    (image,) = (value for value in model.graph.input if value.name not in weights)
    for dimension, length in zip(image.type.tensor_type.shape.dim[1:], (3, size[1], size[0]), strict=True):
        dimension.dim_value = length
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")


def output_shape_at(path: Path, size: Size) -> Shape:
    """The first output's shape for an input of this size; empty if the graph cannot take it."""
    import onnx

    model = onnx.load(path, format="protobuf", load_external_data=False)
    set_input_size(model, size)
    try:
        return _shape(onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True).graph.output[0])
    except onnx.shape_inference.InferenceError:
        return ()


def _shape(value: Any) -> Shape:
    return tuple(max(dimension.dim_value, 0) for dimension in value.type.tensor_type.shape.dim)
