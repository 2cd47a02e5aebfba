"""What a CUDA graph needs, checked with no GPU."""

import pytest

pytest.importorskip("torch")

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from types import SimpleNamespace
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from hmp_ros.vision.networks import TorchWeights
from hmp_ros.vision.runtimes import cuda_graphs
from hmp_ros.vision.runtimes.cuda_graphs import RecordedForward

SHAPE = (2, 3, 192, 192)


class Capture(TorchDispatchMode):
    """Refuses what CUDA refuses in a capture: data from the host, and a result that the host must wait for."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        has_mask = func.__name__.startswith("index") and any(
            getattr(index, "dtype", None) == torch.bool for index in (args[1] if isinstance(args[1], list) else ())
        )
        if has_mask or func.__name__.startswith(("lift_fresh", "_local_scalar_dense", "nonzero", "masked_select")):
            raise RuntimeError(f"{func} is not permitted when stream is capturing")
        return func(*args, **(kwargs or {}))


@pytest.fixture
def cuda(monkeypatch):
    """Graphs on the processor. As in older torch, no replay works during a capture or after a failed one."""
    state = SimpleNamespace(capturing=False, replays=0)

    @contextmanager
    def capture(*_, **__):
        state.capturing = True
        with Capture():
            yield
        state.capturing = False

    class Graph:
        def replay(self):
            assert not state.capturing, "Offset increment outside graph capture encountered unexpectedly"
            state.replays += 1

    for name in "Stream", "current_stream", "stream":
        monkeypatch.setattr(torch.cuda, name, mock.MagicMock())
    monkeypatch.setattr(torch.cuda, "graph", capture)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(cuda_graphs, "_CAPTURE_FAILED", Event())
    monkeypatch.setattr(cuda_graphs, "_WARM_UP_RUNS", 1)
    return state


@pytest.mark.parametrize("kind", ["d_fine", "rt_detr", "rt_detr_v2", "discrete", "detr", "conditional_detr", "osnet"])
@torch.no_grad()
def test_every_network_can_be_recorded_and_gives_the_same_result(cuda, made, kind, caplog):
    path = Path(made("rt_detr_v2" if kind == "discrete" else kind))
    network = TorchWeights("osnet" if kind == "osnet" else "transformer", path, "").module()
    if kind == "discrete":
        for layer in network.model.model.decoder.layers:
            layer.encoder_attn.method = "discrete"
    output = RecordedForward(kind, network, SHAPE, "cpu")(torch.zeros(SHAPE))
    assert cuda.replays == 1, caplog.text
    torch.testing.assert_close(output, network(torch.zeros(SHAPE)), rtol=0, atol=0)


def test_assigning_a_number_would_break_a_capture():
    sizes = torch.zeros(3, 2)
    with pytest.raises(RuntimeError, match="not permitted"), Capture():
        sizes[0, 1] = 5


def test_a_replay_waits_for_another_threads_capture(cuda):
    running, replays = RecordedForward("running", torch.relu, SHAPE, "cpu"), []

    def loading(batch):
        if cuda.capturing:
            replays.append(worker.submit(running, batch))
            wait(replays, timeout=0.2)
        return batch

    with ThreadPoolExecutor(1) as worker:
        RecordedForward("loading", loading, SHAPE, "cpu")
    assert replays[0].result().shape == SHAPE
    assert cuda.replays == 1


def test_after_a_failed_capture_every_network_still_runs(cuda, caplog):
    before = RecordedForward("before", torch.neg, SHAPE, "cpu")
    failed = RecordedForward("reader", lambda batch: batch * -batch.max().item(), SHAPE, "cpu")
    after = RecordedForward("after", torch.neg, SHAPE, "cpu")
    assert [forward(torch.ones(SHAPE)).mean() for forward in (before, failed, after)] == [-1] * 3
    assert "reader cannot be recorded" in caplog.text


def test_a_graph_keeps_the_cached_tensors_that_it_reads(cuda):
    cache = {"anchors": torch.ones(1)}
    anchors = weakref.ref(cache["anchors"])
    recorded = RecordedForward("caching", lambda batch: batch + cache["anchors"], SHAPE, "cpu")
    cache.clear()
    assert anchors() is not None
    del recorded
    gc.collect()
    assert anchors() is None
