import pytest

pytest.importorskip("torch")

import cv2
import numpy as np
import onnx
import onnxruntime
import torch
from vision import networks
from vision.helpers import settings, unit

from hmp_ros.errors import InputError
from hmp_ros.vision.embedders.colour import LENGTH, colour_embeddings
from hmp_ros.vision.models import Models
from hmp_ros.vision.runtimes.base import IMAGENET, Picture
from hmp_ros.vision.runtimes.checked import SAMPLE_PEOPLE

MEAN, SPREAD = torch.tensor([IMAGENET.mean, IMAGENET.spread]).view(2, 1, 3, 1, 1)
ODD_BOXES = np.array([[-50, -50, 5, 5], [700, 500, 800, 900], [10, 10, 10, 10], [0, 0, 640, 480], [np.nan] * 4])


def embed(config, image, boxes=SAMPLE_PEOPLE):
    return unit(Models.load(config).embedder([Picture(image)], [boxes]))


def by_onnx_runtime(path, image):
    crops = [cv2.resize(image[y1:y2, x1:x2, ::-1], (128, 256)) for x1, y1, x2, y2 in SAMPLE_PEOPLE.astype(int)]
    batch = (np.array(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return unit(onnxruntime.InferenceSession(path).run(None, {"input": np.float32(batch.transpose(0, 3, 1, 2))})[0])


def checkpoint_from(path):
    """The author's export turned back into a checkpoint, by taking random batch normalisations out of its weights."""
    graph, state = onnx.load(path).graph, networks.osnet_state()
    tensors = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    state |= {name: tensor for name, tensor in tensors.items() if name in state}
    folded = [node.input[1:] for node in graph.node if node.op_type == "Conv" and node.input[1] not in state]
    norms = [key.removesuffix(".running_var") for key in state if key.endswith("bn.running_var")]
    for norm, (weight, bias) in zip(norms, folded, strict=True):
        gain = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + 1e-5).sqrt()
        layer = next(name for name in (norm[:-2] + "conv.weight", norm[:-2] + "conv2.weight") if name in state)
        state[layer] = tensors[weight] / gain.view(-1, 1, 1, 1)
        state[f"{norm}.bias"] = tensors[bias] + state[f"{norm}.running_mean"] * gain
    return {"state_dict": {f"module.{name}": tensor for name, tensor in state.items()}, "rank1": np.float32(0.6)}


@pytest.mark.parametrize(("precision", "least"), [("full", 0.99999), ("auto", 0.99)])
def test_a_reid_file_gives_what_onnx_runtime_gives(nano, street, precision, least):
    ours = embed(settings({"runtime.precision": precision}, embedder=nano["embedder.model"]), street)
    assert (ours * by_onnx_runtime(nano["embedder.model"], street)).sum(axis=1).min() > least


@pytest.mark.parametrize("engine", ["openvino", "torch"])
def test_an_osnet_checkpoint_gives_what_its_authors_code_gives(nano, street, tmp_path, engine):
    torch.save(checkpoint_from(nano["embedder.model"]), path := tmp_path / "osnet.pth")
    ours = embed(settings({"runtime.precision": "full", "runtime.engine": engine}, embedder=path), street)
    assert (ours * by_onnx_runtime(nano["embedder.model"], street)).sum(axis=1).min() > 0.9995


class Normalising(torch.nn.Module):
    def __init__(self, normalise):
        super().__init__()
        self.normalise, self.backbone = normalise, torch.nn.Conv2d(3, 16, (32, 16))
        self.backbone.weight.data = torch.randn(16, 3, 32, 16, generator=torch.Generator().manual_seed(0))
        self.backbone.bias.data.zero_()

    def forward(self, images):
        return self.backbone(self.normalise(images)).flatten(1)


@pytest.mark.parametrize(
    "normalise",
    [
        pytest.param(lambda images: images.sub_(MEAN).div_(SPREAD), id="fastreid"),
        pytest.param(lambda images: (images / 255 - MEAN / 255) / (SPREAD / 255), id="from bytes"),
        pytest.param(lambda images: (images - MEAN / 255) / (SPREAD / 255), id="from 0 to 1"),
        pytest.param(lambda images: -MEAN / SPREAD + (1 / SPREAD) * images, id="folded"),
    ],
)
def test_a_graph_that_normalises_its_input_is_not_normalised_twice(street, tmp_path, normalise):
    vectors = []
    for name, step in ("plain", lambda images: images), ("own", normalise):
        torch.onnx.export(Normalising(step), (torch.zeros(1, 3, 32, 16),), tmp_path / f"{name}.onnx", dynamo=False)
        vectors.append(embed(settings({"runtime.precision": "full"}, embedder=tmp_path / f"{name}.onnx"), street))
    np.testing.assert_allclose(*vectors, atol=1e-4)


def test_a_crop_does_not_depend_on_its_batch(made, street):
    config = settings(embedder=made("osnet"))
    np.testing.assert_array_equal(embed(config, street)[3:4], embed(config, street, SAMPLE_PEOPLE[3:4]))


@pytest.mark.parametrize("kind", ["colour", "osnet"])
def test_any_box_gets_a_finite_vector(made, street, kind):
    vectors = embed(settings(embedder=made(kind) if kind == "osnet" else kind), street, ODD_BOXES)
    assert len(vectors) == len(ODD_BOXES)
    assert np.isfinite(vectors).all()


def test_other_checkpoints_are_refused(tmp_path):
    torch.save({"layer.weight": torch.zeros(3)}, tmp_path / "resnet.pth")
    with pytest.raises(InputError, match="not an OSNet"):
        Models.load(settings({"runtime.engine": "torch"}, embedder=tmp_path / "resnet.pth"))


def figure(shirt, trousers, background, light=1.0):
    image = np.full((200, 200, 3), background, np.uint8)
    image[20:100, 85:115], image[100:180, 88:112] = shirt, trousers
    noisy = image * light + np.random.default_rng(sum(background)).normal(0, 3, image.shape)
    return colour_embeddings(noisy.clip(0, 255).astype(np.uint8), np.array([[70, 15, 130, 185]]))[0]


def test_colour_sees_the_clothes_and_not_the_background_or_the_light():
    navy, maroon, black, grass, wall = (70, 40, 30), (40, 35, 80), (30, 30, 30), (60, 150, 80), (190, 200, 210)
    someone = figure(navy, black, grass)
    same = min(someone @ figure(navy, black, wall), someone @ figure(navy, black, grass, light=0.8))
    others = max(someone @ figure(maroon, black, grass), someone @ figure(black, navy, grass))
    assert same > 0.9 > 0.8 > others


def test_colour_gives_unit_vectors_for_none_or_many(street):
    assert colour_embeddings(street, np.zeros((0, 4))).shape == (0, LENGTH)
    many = colour_embeddings(street, np.tile(SAMPLE_PEOPLE, (4, 1)))
    np.testing.assert_allclose(np.linalg.norm(many, axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(many[15:16], colour_embeddings(street, SAMPLE_PEOPLE[:1]))
