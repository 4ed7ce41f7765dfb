"""A job that is being tracked: its position in the footage, and its rows so far."""

from collections.abc import Iterator

from otbrun.core.tracker import Estimate, Frame, State
from otbrun.running.jobs import Job
from otbrun.running.reader import Reader
from otbrun.store.drafts import Checkpoint, Draft
from otbrun.store.recorder import Recorder
from otbrun.store.records import Leg
from otbrun.store.tracks import Track


class Target:
    reader: Reader | None = None

    def __init__(self, job: Job) -> None:
        """Resumes from the job's draft, if there is one."""
        # Fingerprint the footage before reading its frames, so that an edit during tracking is detected later.
        self.job, self.record, self._legs, self._identity = job, job.record, job.legs, job.identity
        self.recorder, self.draft = Recorder(job.origin, job.with_masks), Draft(job.output_track)
        self._leg_index = self._frames_in_leg = self._frames_in_all = 0
        self.new_frames = 0
        """The number of frames that this command has tracked, without the resumed ones."""
        self.saved_state: State | None = None
        """The tracker's state from the draft, until it has been restored."""
        try:
            if saved := self.draft.resume(self._identity, self.recorder.rows):
                _, self._leg_index, self._frames_in_leg, self._frames_in_all, _, self.saved_state = saved
            elif job.kept_legs:
                self.recorder.add_track(Track.read(job.track))
        except BaseException:
            self.close()
            raise

    @property
    def leg(self) -> Leg:
        return self._legs[self._leg_index]

    @property
    def next_number(self) -> int:
        """The number of the next frame to track."""
        return self.leg.start + self.leg.step * self._frames_in_leg

    @property
    def first_number(self) -> int:
        """The number of the frame to initialise the tracker on. When resuming, it is the last frame already tracked."""
        return self.next_number - self.leg.step if self.saved_state else self.next_number

    def frames(self) -> Iterator[Frame]:
        footage, index = self.job.footage, self.job.start + self.first_number - self.job.first_number
        return footage.read(index) if self.leg.step > 0 else footage.read_backwards(index)

    def add(self, estimate: Estimate, seconds: float) -> None:
        self.recorder.add(self.next_number, estimate, seconds)
        self._frames_in_leg += 1
        self._frames_in_all += 1
        self.new_frames += 1

    def go_to_next_leg(self) -> bool:
        if has_another := self._leg_index + 1 < len(self._legs):
            self._leg_index, self._frames_in_leg = self._leg_index + 1, 0
        return has_another

    def save(self, state: State | None) -> None:
        checkpoint = Checkpoint(self._identity, self._leg_index, self._frames_in_leg, self._frames_in_all, {}, state)
        self.draft.save(checkpoint, self.recorder.rows)

    def close(self) -> None:
        self.recorder.close()
        self.draft.close()
