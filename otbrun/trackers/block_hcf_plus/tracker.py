"""The block-hcf-plus tracker, for N targets at once.

In each frame it detects the target near its last position, searches the whole frame if necessary, and then updates the
appearance model and the size.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.core.box import Box
from otbrun.core.views import Views
from otbrun.trackers.base import Runtime
from otbrun.trackers.batching.model import Stage, StepOutput
from otbrun.trackers.batching.rows import copy_into
from otbrun.trackers.block_hcf_plus import cuts, memory, search
from otbrun.trackers.block_hcf_plus.settings import WINDOW_LIMITS, BlockHcfPlusSettings
from otbrun.trackers.block_hcf_plus.sighting import Observer, Sighting, Target, in_window
from otbrun.trackers.block_hcf_plus.size import SizeEstimator, SizeState
from otbrun.trackers.block_hcf_plus.states import Evidence, Status, transition_table, weigh_evidence
from otbrun.trackers.block_hcf_plus.views import sighting_views
from otbrun.trackers.correlation import windows
from otbrun.vision.boxes import Boxes
from otbrun.vision.correlation import mean_side
from otbrun.vision.patches import Frames


class State(NamedTuple):
    target: Target
    sizing: SizeState
    box: Boxes
    window_size: Tensor
    padding: Tensor
    """N x 2: the intended size of the search window, divided by the size of the box."""
    age: Tensor
    """N: the number of frames seen. `status`, `frames_unrecognised` and `doubt` also have shape N."""
    status: Tensor
    frames_unrecognised: Tensor
    doubt: Tensor
    """How uncertain the position is, from 0 (the target is near its last position) to 1 (it could be anywhere).

    It rises to 1 over `occlusion.patience` frames in which the target is not recognised, and at once at a cut.
    """
    thumbnail: Tensor

    # The remaining fields describe the current frame, and pass results from stage to stage.
    is_cut: Tensor
    seen: Sighting
    evidence: Tensor


class BlockHcfPlus:
    def __init__(self, settings: BlockHcfPlusSettings, runtime: Runtime) -> None:
        device = torch.device(runtime.device)
        self._settings, self.input_size = settings, settings.input_size
        self._observer, self._sizer = Observer(settings, runtime), SizeEstimator(settings, device)
        self._transitions = transition_table(device)
        self._is_inspected = runtime.is_inspected
        self._views: Views = {}

    def first_window_size(self, box: Box, frame_shape: tuple[int, ...]) -> tuple[float, float]:
        return windows.first_window_size(box, frame_shape, self._settings.search, WINDOW_LIMITS)

    def start(self, frames: Frames, centre: Tensor, size: Tensor, window_size: Tensor) -> State:
        target, seen = self._observer.start(frames, Boxes(centre, window_size), Boxes(centre, size))
        zeros = torch.zeros_like(centre[:, 0], dtype=torch.long)
        return State(
            target=target,
            sizing=self._sizer.start(seen.features, target.relative_size),
            box=Boxes(centre, size),
            window_size=window_size,
            padding=window_size / size,
            age=zeros + 1,
            status=zeros + Status.VISIBLE,
            frames_unrecognised=zeros,
            doubt=zeros.float(),
            thumbnail=cuts.thumbnail(frames),
            is_cut=zeros.bool(),
            seen=seen,
            evidence=zeros + Evidence.WHOLE,
        )

    def stages(self) -> list[Stage[State]]:
        return [Stage(self._look_nearby), Stage(self._search_frame, self._needs_search, has_fixed_shapes=False)]

    def step(self, state: State, frames: Frames) -> StepOutput:
        """After the stages, update the status and the appearance model, and move and resize the box."""
        state.status.copy_(self.next_status(state))
        seen, is_lost, is_unrecognised = state.seen, state.status == Status.LOST, state.evidence >= Evidence.FAINT
        if self._is_inspected:
            self._views = sighting_views(seen, state.target.usual, state.status, self._settings.occlusion)
        self._learn(state)

        size, window_size = self._resized(state, frames)
        for kept, new in zip((*state.box, state.window_size), (seen.box.centre, size, window_size), strict=True):
            kept.copy_(torch.where(is_lost[:, None], kept, new))
        state.doubt.add_(1 / self._settings.occlusion.patience).clamp_max_(1).mul_(is_unrecognised)
        state.frames_unrecognised.add_(1).mul_(is_unrecognised)
        state.age.add_(1)
        hidden_blocks = seen.hidden_blocks | is_unrecognised[:, None]
        return StepOutput(*state.box, state.window_size, seen.confidence, is_lost, hidden_blocks)

    def next_status(self, state: State) -> Tensor:
        """N: the status that follows from the evidence so far in this frame."""
        return self._transitions[state.status, state.evidence]

    def correct(self, state: State, box: Boxes, firmness: Tensor, eta: float) -> None:
        """Replace the detected box with `box`, which a segmenter has corrected. Call this before `step`.

        `firmness` (N, from 0 to 1) is how strongly the appearance model learns the correction.
        """
        seen, is_corrected = state.seen, firmness > 0
        # The window keeps its aspect ratio, so the target's size relative to the window changes.
        factors = box.size / seen.box.size
        aspect_factors = factors / mean_side(factors)
        state.target.relative_size.mul_(aspect_factors)
        state.padding.div_(aspect_factors)
        copy_into(seen.box, box)

        # The filters and the size estimator must learn the correction, or they would undo it in the next frame.
        self._observer.train_filters(state.target, seen, eta * firmness)
        self._sizer.anchor(state.sizing, self._sizer.sample(seen.features, *in_window(box, seen.window)), firmness)
        # A deformed target looks partly hidden, and would never be added to the memory. So mark it as fully visible.
        seen.hidden_blocks.masked_fill_(is_corrected[:, None], False)
        state.evidence.masked_fill_(is_corrected, Evidence.WHOLE)

    def inspect(self) -> Views:
        return self._views

    def _look_nearby(self, state: State, frames: Frames) -> None:
        """Look for the target in a window around its last place."""
        rules, thumbnail = self._settings.occlusion, cuts.thumbnail(frames)
        state.is_cut.copy_(cuts.change(thumbnail, state.thumbnail) > rules.cut_above)
        state.doubt.masked_fill_(state.is_cut, 1)
        state.thumbnail.copy_(thumbnail)
        seen = self._observer.look(state.target, frames, Boxes(state.box.centre, state.window_size), state.box.size)
        copy_into(state.seen, seen)
        if not rules.enabled:
            state.seen.hidden_blocks.zero_()
            return

        # Colours change with the lighting, so their weight grows only with the risk that the box is on a distractor.
        was_lost = state.status == Status.LOST
        score = seen.confidence * seen.colour_similarity ** torch.where(was_lost, 1, state.doubt)
        # A target that was lost only recently is probably still here, so its threshold starts low.
        needed_if_lost = rules.lost_below + (rules.found_above - rules.lost_below) * state.doubt
        is_recognised = score > torch.where(was_lost, needed_if_lost, rules.found_above)
        is_resembled = score > rules.lost_below
        state.evidence.copy_(weigh_evidence(is_recognised, is_resembled, seen.hidden_blocks.any(1), state.is_cut))

    def _needs_search(self, state: State) -> Tensor:
        """N: the targets to search for in the whole frame.

        Besides lost targets, these include targets that have matched only faintly for long, as the box may have
        drifted.
        """
        recovery = self._settings.recovery
        has_drifted = (state.evidence == Evidence.FAINT) & (state.doubt == 1)
        is_due = state.is_cut | (state.frames_unrecognised % recovery.every == recovery.every // 2)
        return ((self.next_status(state) == Status.LOST) | has_drifted) & is_due & recovery.enabled

    def _search_frame(self, state: State, frames: Frames) -> None:
        """Re-detect one target: run the detector at each candidate, and keep the best one above `found_above`."""
        settings = self._settings
        # The target's distance may have changed, so every second search uses a smaller or a larger box.
        zooms = (1, 1 / settings.recovery.zoom, 1, settings.recovery.zoom)
        searches = 0 if state.is_cut else int(state.frames_unrecognised) // settings.recovery.every
        size = zooms[searches % len(zooms)] * state.box.size
        window_size, best = size * state.padding, settings.occlusion.found_above

        for centre in search.candidates(self._observer.extractor, state.target, frames, size, window_size, settings):
            seen = self._observer.look(state.target, frames, Boxes(centre[None], window_size), size)
            if (score := float(seen.confidence * seen.colour_similarity)) > best:
                best = score
                copy_into(state.seen, seen)
                state.evidence.fill_(Evidence.PART if seen.hidden_blocks.any() else Evidence.WHOLE)

    def _learn(self, state: State) -> None:
        rules, target, seen = self._settings.occlusion, state.target, state.seen
        is_visible, is_tracked = state.status == Status.VISIBLE, state.status != Status.LOST
        self._observer.train_filters(target, seen, self._settings.eta_clear * is_tracked)
        memory.remember(target.memory, seen.appearance, is_visible, rules.memory_every)

        # The running means still adapt slowly under partial occlusion, so that a lasting change is finally accepted.
        share = torch.where(is_visible | (state.age == 1), 1, rules.occluded_share * is_tracked)
        rate = share * (1 / state.age).clamp_min(rules.usual_rate)  # an arithmetic mean at first, then a moving average
        for usual, score in zip(target.usual, seen.scores, strict=True):
            usual.lerp_(score.clamp_min(1e-2), rate[:, None])

    def _resized(self, state: State, frames: Frames) -> tuple[Tensor, Tensor]:
        """The next size of the box, and of the search window."""
        settings, seen = self._settings, state.seen
        size, window_size = seen.box.size, seen.window.size
        if settings.sizing.enabled:
            sample = self._sizer.sample(seen.features, *in_window(seen.box, seen.window))
            eta = settings.eta_clear * (state.status != Status.LOST)
            # The size is fixed under occlusion. A box that shrank to the visible part would no longer look occluded.
            factors = self._sizer.update(state.sizing, sample, state.status == Status.VISIBLE, eta)
            size = (size * factors).clamp(size.clamp_max(WINDOW_LIMITS.min_target_pixels), size.maximum(frames.size))
        # The window grows with the box at once, but shrinks slowly, so that a box that became too small can recover.
        wanted = size * state.padding
        return size, wanted.maximum(window_size * (wanted / window_size) ** settings.sizing.window_rate)
