"""sam-cf for N targets at once: the filter locates the target, SAM segments it, and each corrects the other."""

from operator import attrgetter
from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.core.box import Box
from otbrun.core.views import Views
from otbrun.trackers.base import Runtime
from otbrun.trackers.batching.model import Stage, StepOutput, WindowMasks
from otbrun.trackers.batching.rows import copy_into
from otbrun.trackers.block_hcf_plus import memory
from otbrun.trackers.block_hcf_plus import tracker as plus
from otbrun.trackers.block_hcf_plus.settings import WINDOW_LIMITS
from otbrun.trackers.block_hcf_plus.states import Evidence, Status
from otbrun.trackers.sam_cf import fusion
from otbrun.trackers.sam_cf.fusion import Adjustment, Verdict
from otbrun.trackers.sam_cf.masks import BACKGROUND, Mask, MaskFinder, MaskState
from otbrun.trackers.sam_cf.settings import SamCfSettings
from otbrun.trackers.sam_cf.views import fusion_views, mask_views
from otbrun.vision.boxes import Boxes
from otbrun.vision.correlation import mean_side
from otbrun.vision.patches import Frames


class State(NamedTuple):
    filter: plus.State
    sam: MaskState
    lead: Tensor
    """N. See `fusion.mask_share`."""
    wait: Tensor
    """N: the number of frames until SAM's next scheduled run."""
    interval: Tensor
    """N: the number of frames between SAM's last run and its next scheduled run."""
    adjustment: Adjustment
    masks: WindowMasks
    """The most recent masks, for --masks."""


class SamCf:
    def __init__(self, settings: SamCfSettings, runtime: Runtime) -> None:
        self._settings, self._runtime = settings, runtime
        self._filter, self._finder = plus.BlockHcfPlus(settings, runtime), MaskFinder(settings, runtime)
        # The batch downscales frames according to `input_size`. With this value, SAM's window keeps at least
        # `sam.input_size` pixels.
        self.input_size = round(settings.sam.input_size * settings.search / settings.sam.context)
        self._views: Views = {}

    def first_window_size(self, box: Box, frame_shape: tuple[int, ...]) -> tuple[float, float]:
        return self._filter.first_window_size(box, frame_shape)

    def start(self, frames: Frames, centre: Tensor, size: Tensor, window_size: Tensor) -> State:
        window, zeros = self._window(Boxes(centre, size)), torch.zeros_like(centre)
        sam, logits = self._finder.start(frames, window, Boxes(centre, size))
        return State(
            filter=self._filter.start(frames, centre, size, window_size),
            sam=sam,
            lead=zeros[:, 0] + self._settings.fusion.even_lead,
            wait=zeros[:, 0].long(),
            interval=zeros[:, 0].long(),
            adjustment=Adjustment(zeros, zeros),
            masks=WindowMasks(logits, *window),
        )

    def stages(self) -> list[Stage[State]]:
        stages: list[Stage[State]] = [stage.on_part(attrgetter("filter")) for stage in self._filter.stages()]
        if self._runtime.masks or self._runtime.is_inspected:
            stages.append(Stage(self._only_outline, self._needs_only_outline))
        return [*stages, Stage(self._outline_and_correct, self._needs_sam)]

    def step(self, state: State, frames: Frames) -> StepOutput:
        filtered = self._filter.step(state.filter, frames)
        state.wait.sub_(1)
        state.masks.logits.masked_fill_(filtered.lost[:, None, None], BACKGROUND)
        box = state.adjustment.apply(Boxes(filtered.centre, filtered.size))
        return filtered._replace(centre=box.centre, size=box.size)

    def masks(self, state: State) -> WindowMasks:
        return state.masks

    def inspect(self) -> Views:
        views, self._views = self._views, {}
        return {**self._filter.inspect(), **views}

    def _needs_sam(self, state: State) -> Tensor:
        """N: the targets for which SAM runs, because it is scheduled or the filter is unsure.

        SAM does not run for a target that is lost after a cut or for long, since it would segment whatever is there.
        """
        is_recent = state.filter.doubt < 1
        is_unsure = (state.filter.evidence >= Evidence.FAINT) & (state.filter.status != Status.LOST) & is_recent
        return ((state.wait <= 0) | is_unsure) & (is_recent | (self._filter.next_status(state.filter) != Status.LOST))

    def _needs_only_outline(self, state: State) -> Tensor:
        return ~self._needs_sam(state) & (self._filter.next_status(state.filter) != Status.LOST)

    def _only_outline(self, state: State, frames: Frames) -> None:
        """Compute a mask only for saving or inspection. No other state changes, so the boxes are not affected."""
        mask, verdict, filter_box = self._judged_mask(state, frames)
        if self._runtime.is_inspected:
            self._views = mask_views(mask, filter_box, self._settings.mask_choice)
        self._store_mask(state, mask, self._trimmed(state, mask, state.adjustment.apply(filter_box)), verdict)

    def _outline_and_correct(self, state: State, frames: Frames) -> None:
        settings = self._settings
        mask, verdict, filter_box = self._judged_mask(state, frames)
        is_usable, expected = verdict >= Verdict.USABLE, state.adjustment.apply(filter_box)
        share = fusion.mask_share(state.lead, mask, filter_box, verdict, settings.fusion)
        fused = Adjustment.between(filter_box, mask.box).scaled(share).apply(filter_box)
        # Without a usable mask, the reported box returns gradually to the filter's box.
        faded = state.adjustment.scaled(torch.full_like(share, 1 - settings.fusion.rate)).apply(filter_box)
        box = Boxes(*(torch.where(is_usable[:, None], *each) for each in zip(fused, faded, strict=True)))
        if self._runtime.is_inspected:
            self._views = {**mask_views(mask, filter_box, settings.mask_choice), **fusion_views(verdict, share)}

        if settings.feedback.enabled:
            # The mean of the two boxes is accurate because their errors are independent. So the mask corrects the
            # filter only when the filter is far off.
            urgency = ((share - settings.feedback.from_share) / (1 - settings.feedback.from_share)).clamp_min(0)
            pull = torch.where(verdict == Verdict.TAKES_OVER, 1, settings.fusion.rate * urgency)
            filter_box = Adjustment.between(filter_box, mask.box).scaled(pull).apply(filter_box)
            self._filter.correct(state.filter, filter_box, pull, settings.feedback.eta)
        copy_into(state.adjustment, Adjustment.between(filter_box, box))

        logits = self._trimmed(state, mask, box)
        self._finder.memorise(state.sam, mask, logits, is_usable)
        self._store_mask(state, mask, logits, verdict)
        # While the mask hardly changes the box, the interval between SAM's runs doubles, up to `sam.every`.
        is_steady = box.overlap(expected) > settings.sam.steady_above
        state.interval.copy_((2 * state.interval * is_steady).clamp(1, settings.sam.every))
        state.wait.copy_(state.interval)

    def _judged_mask(self, state: State, frames: Frames) -> tuple[Mask, Tensor, Boxes]:
        """SAM's mask, its verdict, and the filter's box. If the filter has lost the target, its box stays in place."""
        seen, is_lost = state.filter.seen, self._filter.next_status(state.filter) == Status.LOST
        filter_box = Boxes(torch.where(is_lost[:, None], state.filter.box.centre, seen.box.centre), seen.box.size)
        expected = state.adjustment.apply(filter_box)
        mask = self._finder.find(state.sam, frames, self._window(expected), expected)
        colours = memory.similarity_of_colours(state.filter.target.memory, memory.colours(frames, *mask.box))
        return mask, fusion.judge(mask, expected, colours, seen, is_lost, self._settings.mask_choice), filter_box

    def _window(self, box: Boxes) -> Boxes:
        """SAM's square window around `box`."""
        sam, around_longer_side = self._settings.sam, WINDOW_LIMITS.min_padding * box.size.amax(1, keepdim=True)
        return Boxes(
            box.centre, (sam.context * mean_side(box.size)).maximum(around_longer_side).clamp_min(sam.min_window)
        )

    def _trimmed(self, state: State, mask: Mask, box: Boxes) -> Tensor:
        """The mask's logits, cropped around `box`, so that the mask cannot spread to the rest of a larger object."""
        margin = self._settings.feedback.memory_margin
        return self._finder.within(state.sam, mask, box, margin) if margin else mask.logits

    def _store_mask(self, state: State, mask: Mask, logits: Tensor, verdict: Tensor) -> None:
        shown = logits.masked_fill((verdict == Verdict.REJECTED)[:, None, None], BACKGROUND)
        copy_into(state.masks, WindowMasks(shown, *mask.window))
