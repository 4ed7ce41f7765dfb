"""Graph replay as targets come and go, and when a graph goes wrong, on the stand-in GPU of fake_cuda.py."""

import gc
import weakref
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from otbrun.trackers.base import Runtime
from otbrun.trackers.batching import cuda_graphs
from otbrun.trackers.registry import load_config
from tests import occlusions
from tests.fake_cuda import FakeCuda, Graph, tensors_in

DEVICE = "cuda:99"  # networks are cached by device, so no real one may have this name


def new_batch(name, device, **options):
    config = load_config(name, {"input_size": 128})
    return config.create_batch(Runtime(device=device, precision=config.choose_precision(device, None), **options))


def boxes(replayed, graph_class=Graph):
    """The boxes as targets come and go and the frame buffer grows, and what the GPU did meanwhile."""
    clips = [occlusions.from_side(side)[8:] for side in ("top", "left", "right")]
    held, found = [], []
    with FakeCuda(DEVICE, graph_class=graph_class).installed() as gpu:
        batch = new_batch("hcf-fast", DEVICE, capacity=4)
        if not replayed:
            batch._uses_graphs = False
        for step in range(1, 10):
            if step in (1, 3, 5):
                held.append(clips[len(held)])
                batch.add(*held[-1][step - 1][:2])
            if step == 7:
                batch.remove(0)
                held[0] = held.pop()
            found += [estimate.box for estimate in batch.step([clip[step].frame for clip in held])]
    return found, gpu.events


@pytest.fixture(scope="module")
def plain_boxes():
    found, events = boxes(replayed=False)
    assert not events
    return found


def test_replay_gives_the_plain_boxes(plain_boxes, caplog):
    found, events = boxes(replayed=True)
    np.testing.assert_allclose(found, plain_boxes, atol=0.3)
    assert events.count("replay") >= 9  # at least one graph in each of the nine steps
    assert not caplog.records


class Unrecordable(Graph):
    def undo(self):
        super().undo()
        raise RuntimeError("CUDA error: operation failed due to a previous error during capture")


class TooLarge(Graph):
    def undo(self):
        super().undo()
        raise torch.OutOfMemoryError("CUDA out of memory")


class SlowCapture(Graph):
    """Its capture advances `fake_clock` by a minute, and its replay by a second."""

    def undo(self):
        super().undo()
        self.gpu.fake_clock += 60

    def run(self):
        super().run()
        self.gpu.fake_clock += 1


def test_setup_time_includes_captures_and_excludes_replays(monkeypatch):
    first, second = occlusions.from_side("top")[:2]
    with FakeCuda(DEVICE, graph_class=SlowCapture).installed() as gpu:
        gpu.fake_clock = 0
        monkeypatch.setattr(cuda_graphs, "time", SimpleNamespace(perf_counter=lambda: gpu.fake_clock))
        batch = new_batch("hcf-fast", DEVICE, capacity=2)
        for target_count in (1, 2):
            batch.add(first.frame, first.box)
            batch.step([second.frame] * target_count)
    assert batch.setup_seconds == 60 * gpu.events.count("capture") == 240


def test_only_second_target_needs_sam(caplog):
    """SAM's graph for one row is captured during the warm-up, when the batch has one target."""
    first, second = occlusions.from_side("top")[:2]
    with FakeCuda(DEVICE).installed() as gpu:
        batch = new_batch("sam-cf", DEVICE, capacity=2)
        batch.get_ready()
        for _ in range(2):
            batch.add(first.frame, first.box)
        with torch.inference_mode():
            batch._state.wait[0].fill_(5)
        estimates = batch.step([second.frame] * 2)
        assert batch._state.sam.memorised.tolist() == [0, 1]
    assert gpu.events.count("capture") == 3 + 2  # the warm-up's graphs, and the two unconditional ones for two rows
    np.testing.assert_allclose([estimate.box for estimate in estimates], [second.box] * 2, atol=3)
    assert not caplog.records


def test_a_graph_that_does_not_fit_is_a_memory_error_in_a_batch_of_several():
    """The loop then halves the batch, as test_loop.py shows."""
    first, second = occlusions.fast("cat")[:2]
    with FakeCuda(DEVICE, graph_class=TooLarge).installed():
        batch = new_batch("hcf-fast", DEVICE, capacity=2)
        for _ in range(2):
            batch.add(first.frame, first.box)
        with pytest.raises(MemoryError):
            batch.step([second.frame] * 2)


class Forgetful(Graph):
    """Gives the right answers, but leaves the state as it was."""

    def run(self):
        super().run()
        self.undo()


class Shifted(Graph):
    def run(self):
        super().run()
        self.calls[-1][-1].add_(3)


@pytest.mark.parametrize(
    ("graph", "cause"), [(Unrecordable, "cannot be recorded"), (Forgetful, "disagrees"), (Shifted, "disagrees")]
)
def test_when_a_graph_fails_tracking_goes_on_without_graphs(plain_boxes, caplog, graph, cause):
    np.testing.assert_allclose(boxes(replayed=True, graph_class=graph)[0], plain_boxes, atol=0.3)
    (message,) = caplog.messages
    assert cause in message
    assert "without CUDA graphs" in message


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("name", ["block-hcf", "block-hcf-plus", "sam-cf"])
def test_a_finished_batch_is_freed_without_the_garbage_collector(request, name, device):
    request.addfinalizer(gc.enable)
    gc.disable()
    with FakeCuda(DEVICE).installed() if device == DEVICE else nullcontext():
        batch = new_batch(name, device)
        batch.get_ready()
        parts = [weakref.ref(each) for each in (batch, batch._model, tensors_in(batch._state)[0])]
        del batch
        assert [part() for part in parts] == [None] * 3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hcf-fast", "sam-cf"])
def test_targets_that_need_different_stages_get_the_boxes_that_they_get_alone(name, caplog):
    """One is steady, and the other two are lost at a cut and found again, in different frames."""
    clips = [occlusions.cut_away(*frames, length=9) for frames in ((9, 9), (2, 4), (5, 7))]

    def estimates(batch, clips):
        for clip in clips:
            batch.add(*clip[0][:2])
        return list(zip(*(batch.step([clip[step].frame for clip in clips]) for step in range(1, 9)), strict=True))

    with FakeCuda(DEVICE).installed():
        together = estimates(new_batch(name, DEVICE, capacity=4), clips)
        plain = new_batch(name, DEVICE)
        plain._uses_graphs = False
        for clip, found in zip(clips, together, strict=True):
            (alone,) = estimates(plain, [clip])
            plain.remove(0)
            assert [each.lost for each in found] == [shot.hidden == 1 for shot in clip[1:]]
            np.testing.assert_allclose([each.box for each in found], [each.box for each in alone], atol=0.3)
    assert not caplog.records
