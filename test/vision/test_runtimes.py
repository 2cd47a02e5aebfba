import pytest

pytest.importorskip("torch")

import importlib
import inspect
import re
from importlib.util import find_spec
from types import SimpleNamespace
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import torch
from vision.helpers import settings, unit

from hmp_ros.cli import main
from hmp_ros.errors import InputError
from hmp_ros.vision import embedders, runtimes
from hmp_ros.vision.detectors.transformer import Transformer
from hmp_ros.vision.detectors.yolo import recognise
from hmp_ros.vision.models import Models
from hmp_ros.vision.runtimes import tensorrt
from hmp_ros.vision.runtimes.base import Fit, Network, Picture, PixelFormat
from hmp_ros.vision.runtimes.checked import SAMPLE_PEOPLE, CheckedEngine
from hmp_ros.vision.runtimes.half import to_half
from hmp_ros.vision.runtimes.openvino import OpenVinoEngine
from hmp_ros.vision.runtimes.torch import TorchEngine
from hmp_ros.vision.sources import locate

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
FAMILIES = ["yolox", "yolo_raw", "yolo_final", "detr", "d_fine", "rt_detr_v2", "osnet"]


def network_of(name):
    """The network, a size for it, and how to tell whether two engines agree on it."""
    path = locate(name, "")
    if "osnet" in path.name:
        return *embedders.recognise(name, path), embedders.agree
    family = Transformer(name, path) if path.is_dir() else recognise(path)
    return family.network, family.fit((640, 480), 256 if family.name == "detr" else 0).canvas, family.agree


@pytest.mark.parametrize("device", DEVICES)
def test_torch_prepares_pixels_as_the_processor_does(made, street, device, tmp_path):
    path = tmp_path / "identity.onnx"
    options = {"input_names": ["images"], "dynamic_axes": {"images": {2: "height", 3: "width"}}, "dynamo": False}
    torch.onnx.export(torch.nn.Identity(), (torch.zeros(1, 3, 8, 8),), path, **options)
    network = Network(
        "identity", "", PixelFormat(True, (1, 20, 40), (1, 2, 4)), lambda _: path, torch.nn.Identity, 0, 4
    )
    ours, theirs = TorchEngine(network, "f32", device), OpenVinoEngine(network, "f32", 1)
    pictures = [Picture(street), Picture(street[::-1, :333]), Picture(street)]
    boxes = [SAMPLE_PEOPLE, np.array([[-9, -9, 30.5, 700], [333, 5, 340, 5]]), np.zeros((0, 4))]
    np.testing.assert_allclose(*(engine.run_crops(pictures, boxes, (16, 32)) for engine in (ours, theirs)), atol=1.01)
    upload = pictures[0].uploads[device]
    fits = [Fit((96, 72), (96, 96)), Fit((67, 96), (96, 96)), Fit((96, 96), (96, 96), antialias=True)]
    errors = np.abs(np.subtract(*(engine.run_frames(pictures, fits) for engine in (ours, theirs))))
    assert errors[:2].max() < 1.01
    assert errors[2].mean() < 1.5
    assert pictures[0].uploads[device] is upload


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["detr", "d_fine", "osnet"])
def test_torch_agrees_with_32_bits_on_the_processor(made, kind, device):
    network, size, agree = network_of(made(kind))
    reference = OpenVinoEngine(network, "f32", 1) if find_spec("openvino") else TorchEngine(network, "f32", "cpu")
    assert agree(TorchEngine(network, "f32", device), reference, size)


@pytest.mark.parametrize("device", DEVICES)
def test_half_precision_and_any_batch_give_nearly_the_same_vectors(made, street, device):
    network, _, _ = network_of(made("osnet"))
    half, full = TorchEngine(network, "f16", device), TorchEngine(network, "f32", "cpu")
    for boxes in SAMPLE_PEOPLE[:1], np.tile(SAMPLE_PEOPLE, (2, 1)), SAMPLE_PEOPLE[1:2]:
        ours, theirs = (unit(engine.run_crops([Picture(street)], [boxes], (32, 64))) for engine in (half, full))
        np.testing.assert_allclose(ours, theirs, atol=5e-3)


@pytest.mark.parametrize("kind", FAMILIES)
def test_the_16_bit_graph_is_valid_and_keeps_normalisation_in_32_bits(made, kind):
    network, size, _ = network_of(made(kind))
    to_half(model := onnx.load(network.onnx_file(size)))
    onnx.checker.check_model(model)
    graph = onnx.shape_inference.infer_shapes(model, check_type=True).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.value_info, *graph.input, *graph.output)}
    for operator, expected in ("Conv", "FLOAT16"), ("LayerNormalization", "FLOAT"), ("Softmax", "FLOAT"):
        used = {types[node.input[0]] for node in graph.node if node.op_type == operator}
        assert used <= {getattr(onnx.TensorProto, expected)}
    assert ("LayerNormalization" in {node.op_type for node in graph.node}) == (kind in FAMILIES[3:6])
    assert types[graph.output[0].name] == onnx.TensorProto.FLOAT


@pytest.mark.parametrize("kind", ["detr", "d_fine", "rt_detr_v2", "osnet"])
def test_an_export_takes_any_batch(made, kind):
    network, size, _ = network_of(made(kind))
    session = onnxruntime.InferenceSession(network.onnx_file(size))
    batch = np.random.default_rng(0).random((3, 3, size[1], size[0]), np.float32)
    together, alone = (session.run(None, {"images": images})[0] for images in (batch, batch[2:]))
    np.testing.assert_allclose(together[2:], alone, atol=1e-4)


class Rigged(OpenVinoEngine):
    """Stands for a GPU engine whose scores are wrong."""

    device = "cuda"

    def __init__(self, network, precision, factor):
        super().__init__(network, "f32", 1)
        self.runtime, self.factor = f"rigged {precision} {factor}", factor

    def run_frames(self, *arguments):
        return [output * np.r_[1, 1, 1, 1, self.factor, [1] * 80] for output in super().run_frames(*arguments)]


@pytest.mark.parametrize("factor", [0.0, 0.8, np.nan])
def test_an_engine_that_disagrees_gives_way_to_32_bits(nano, factor):
    network, size, agree = network_of(nano["detector.model"])
    wrong, right = Rigged(network, "f16", factor), Rigged(network, "f32", 1.0)
    assert CheckedEngine(network, [wrong, right], lambda: right, agree).for_size(size) is right
    assert CheckedEngine(network, [wrong, right], None, None).for_size(size) is right  # from the kept verdicts
    with pytest.raises(InputError, match="disagrees with the processor"):
        CheckedEngine(network, [wrong], lambda: right, agree).for_size(size)


@pytest.mark.skipif(torch.cuda.is_available() or not torch.version.cuda, reason="needs torch's CUDA build and no GPU")
def test_a_gpu_that_fails_gives_way_to_the_processor(made, monkeypatch):
    monkeypatch.setattr(runtimes, "has_gpu", lambda: True)
    monkeypatch.setattr("hmp_ros.vision.runtimes.torch.cuda_is_usable", lambda: True)
    models = Models.load(settings(embedder=made("osnet")))
    assert models.device == "cpu"
    assert "with torch f32 on cuda fails" in models.warnings[0]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch without a GPU")
def test_an_unused_gpu_raises_a_warning(made, monkeypatch):
    config = settings(embedder=made("osnet"))
    assert Models.load(config).warnings == ()
    monkeypatch.setattr(runtimes, "has_gpu", lambda: True)
    (warning,) = Models.load(config).warnings
    assert re.match("The GPU is unused.*torch finds no GPU", warning)


def test_the_command_checks_and_times_each_runtime(made, capsys):
    assert main(["runtimes", "--detector", made("yolox"), "--embedder", made("osnet"), "--seconds", "0.01"]) == 0
    lines = capsys.readouterr().out
    assert len(re.findall(r"(openvino|torch) \w+ on \w+ +agrees +p50 +[\d.]+ ms", lines)) == 3
    assert "torch cannot run the ONNX file" in lines


@pytest.fixture(scope="module")
def rtx():
    """TensorRT-RTX, which has TensorRT's interface and builds without a GPU once one is named."""
    trt = pytest.importorskip("tensorrt_rtx_bindings")

    class Builder(trt.Builder):
        def create_builder_config(self):
            config = super().create_builder_config()
            config.num_compute_capabilities = 1
            config.set_compute_capability(trt.ComputeCapability.SM86, 0)
            return config

    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("tensorrt", None))
    vars(module).update(vars(trt), Builder=Builder)
    return module


@pytest.mark.parametrize(("kind", "precision"), [*((kind, "f16") for kind in FAMILIES), ("detr", "f32")])
def test_an_engine_builds_for_each_family(rtx, made, kind, precision):
    network, size, _ = network_of(made(kind))
    assert len(tensorrt.build_plan(rtx, network, size, precision)) > 10_000


def test_engines_build_from_real_weights(rtx, nano):
    for name in nano.values():
        network, size, _ = network_of(name)
        assert len(tensorrt.build_plan(rtx, network, size, "f16")) > 400_000


def like(binding, **behaviour):
    """Only what the real binding has, taking as many arguments as its documented signature does."""
    for name, value in behaviour.items():
        documentation = getattr(binding, name).__doc__
        if callable(value):
            signature = re.search(rf"{name}\((self.*?)\) ->", documentation)[1]
            required = [part for part in re.split(r", (?=\w+:)", signature)[1:] if " = " not in part]
            assert len(required) == len(inspect.signature(value).parameters), name
    return SimpleNamespace(**behaviour)


@pytest.fixture
def without_gpu(rtx, monkeypatch):
    """TensorRT with ONNX Runtime in the GPU's place: a plan is the ONNX graph that the real builder was given."""
    builds = []

    def build(trt, network, size, precision):
        builds.append(precision)
        return tensorrt.prepared_onnx(network, size, precision)

    def deserialize(plan):
        session, shapes, addresses = onnxruntime.InferenceSession(plan), {}, {}
        (given,), (result,) = session.get_inputs(), session.get_outputs()

        def execute(stream_handle):
            binding = session.io_binding()
            binding.bind_input(given.name, "cpu", 0, np.float32, shapes[given.name], addresses[given.name])
            binding.bind_output(result.name, "cpu", 0, np.float32, shape_of(result.name), addresses[result.name])
            return session.run_with_iobinding(binding) is None

        def shape_of(name):
            return session.run([name], {given.name: np.zeros(shapes[given.name], np.float32)})[0].shape

        context = like(
            rtx.IExecutionContext,
            set_input_shape=lambda name, shape: shapes.update({name: shape}) is None,
            get_tensor_shape=lambda name: rtx.Dims(shape_of(name)),
            set_tensor_address=lambda name, address: addresses.update({name: address}) is None,
            execute_async_v3=execute,
        )
        return like(
            rtx.ICudaEngine,
            num_io_tensors=2,
            get_tensor_name=lambda index: (given, result)[index].name,
            get_tensor_dtype=lambda name: rtx.float32,
            get_tensor_mode=lambda name: rtx.TensorIOMode.INPUT if name == given.name else rtx.TensorIOMode.OUTPUT,
            create_execution_context=lambda: context,
        )

    runtime = like(rtx.Runtime, deserialize_cuda_engine=deserialize)
    monkeypatch.setattr(rtx, "Runtime", lambda logger: runtime)
    monkeypatch.setattr(tensorrt, "build_plan", build)
    for name in "Stream", "current_stream", "stream":
        monkeypatch.setattr(torch.cuda, name, mock.MagicMock())
    return SimpleNamespace(
        builds=builds, runtime=runtime, engine=lambda network: tensorrt.TensorRtEngine(network, "f16", rtx, "cpu")
    )


def test_the_calls_to_tensorrt_carry_a_batch_through_the_16_bit_graphs(without_gpu, nano, street, empty_cache):
    for name in nano.values():
        network, size, agree = network_of(name)
        engine = without_gpu.engine(network)
        assert agree(engine, OpenVinoEngine(network, "f32", 1), size)
        assert len(engine.run_frames([Picture(street)] * 3, [Fit(size, size)] * 3)) == 3


def test_a_stored_engine_is_rebuilt_unless_it_is_whole_and_for_this_gpu(
    without_gpu, rtx, made, empty_cache, monkeypatch
):
    network, size, _ = network_of(made("yolox"))

    def builds_after_start():
        without_gpu.engine(network).prepare(size)
        return len(without_gpu.builds)

    assert [builds_after_start(), builds_after_start()] == [1, 1]
    (stored,) = empty_cache.rglob("*.engine")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert builds_after_start() == 2
    monkeypatch.setattr(tensorrt.TensorRtEngine, "hardware", "another GPU")
    assert builds_after_start() == 3
    monkeypatch.setattr(rtx, "__version__", "99.0")
    assert [builds_after_start(), builds_after_start()] == [4, 4]
    without_gpu.runtime.deserialize_cuda_engine = lambda plan: None
    with pytest.raises(InputError, match="cannot load the engine"):
        builds_after_start()
    assert len(without_gpu.builds) == 5


@needs_gpu
@pytest.mark.parametrize("kind", FAMILIES)
def test_a_real_engine_agrees_with_the_processor(made, kind):
    network, size, agree = network_of(made(kind))
    engine = tensorrt.TensorRtEngine(network, "f32", pytest.importorskip("tensorrt"))
    assert agree(engine, OpenVinoEngine(network, "f32", 1), size)
