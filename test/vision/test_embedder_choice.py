"""Which embedder describes which class, and which changes of settings cost the appearance memory."""

import shutil
from unittest import mock

import numpy as np
import pytest
from vision.helpers import settings

from hmp_ros.pipeline import Detections, Frame, Models, Pipeline, process_batch
from hmp_ros.vision.embedders.colour import LENGTH, colour_embeddings
from hmp_ros.vision.models import RANKED
from hmp_ros.vision.runtimes.base import Picture
from hmp_ros.vision.runtimes.checked import SAMPLE_PEOPLE

BOXES = SAMPLE_PEOPLE[[0, 2, 4]]


@pytest.fixture(autouse=True)
def osnet(made, monkeypatch):
    monkeypatch.setitem(RANKED, "embedder", (made("osnet"), "colour"))
    monkeypatch.setattr("hmp_ros.vision.models.read_note", lambda _: None)
    monkeypatch.setattr("hmp_ros.vision.models.write_note", lambda *_: None)
    return made("osnet")


def pipelines_of(*classes, embedder="auto"):
    configs = [settings({"detector.classes": own}, embedder=embedder) for own in classes]
    models = Models.load(configs[0])
    pipelines = [Pipeline(config, models) for config in configs]
    for pipeline in pipelines:
        pipeline.tracker = mock.Mock(wraps=pipeline.tracker, events=())
    return pipelines


def change(pipeline, values):
    """As the node does it."""
    config, models = pipeline.config.updated(values), pipeline.models
    pipeline.swap_models(models if models.fits(config) else Models.load(config, models), config)


def frame(image, labels, stamp=0.0):
    return Frame(stamp, image, Detections(BOXES, np.full(3, 0.9), labels=labels))


def assert_embedded_by(pipeline, image, kinds):
    by_osnet = pipeline.models.embedder([Picture(image)], [BOXES])
    padded = np.pad(by_osnet, ((0, 0), (0, LENGTH - 512)))
    rows = {"osnet": padded, "colour": colour_embeddings(image, BOXES)}
    expected = [rows[kind][row] for row, kind in enumerate(kinds) if kind]
    np.testing.assert_array_equal(pipeline.tracker.finish.call_args.args[0], expected)


def test_people_get_osnet_and_the_rest_colour_on_every_camera_of_a_batch(street):
    rig = pipelines_of(["all"], ["person", "dog"], ["dog"], ["person"])
    labels = ("Pedestrian", "car", "person"), *[("dog", "person", "dog")] * 3
    process_batch(rig, [frame(street, own) for own in labels])
    assert_embedded_by(rig[0], street, ["osnet", "colour", "osnet"])
    assert_embedded_by(rig[1], street, ["colour", "osnet", "colour"])
    assert_embedded_by(rig[2], street, ["colour", None, "colour"])
    assert_embedded_by(rig[3], street, [None, "osnet", None])


def test_a_numbered_class_keeps_the_embedder_that_it_began_with(street):
    (pipeline,) = pipelines_of(["person"])
    pipeline.process(frame(street, ("0", "car", "car")))
    change(pipeline, {"detector.classes": ["dog"]})
    pipeline.reset()
    pipeline.process(frame(street, ("0", "16", "dog")))
    assert_embedded_by(pipeline, street, ["osnet", "colour", "colour"])


@pytest.mark.parametrize("first", ["person", "dog"])
def test_classes_and_runtimes_change_without_a_loss_of_memory(street, first):
    (pipeline,) = pipelines_of([first])
    changes = [
        {},
        *({"detector.classes": classes} for classes in (["person", "dog"], ["dog"])),
        {"runtime.threads": 1},
        {"detector.classes": ["all"]},
        {"runtime.engine": "torch", "runtime.precision": "full"},
    ]
    for second, values in enumerate(changes):
        change(pipeline, values)
        pipeline.process(frame(street, ("person", "dog", "person"), second))
    assert {call.args[0].shape[1] for call in pipeline.tracker.finish.mock_calls if call.args[0] is not None} == {
        LENGTH
    }
    pipeline.tracker.forget_appearance.assert_not_called()


def test_only_other_weights_start_the_memory_anew(osnet, tmp_path):
    (pipeline,) = pipelines_of(["person"], embedder=osnet)
    for name, times in (shutil.copy(osnet, tmp_path), 0), ("colour", 1), ("color", 1), ("auto", 2):
        change(pipeline, {"embedder.model": str(name)})
        assert pipeline.tracker.forget_appearance.call_count == times
