"""The interface between the runner and a tracker's config, and adapters between trackers and batches."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from otbrun.core.box import OTB_ORIGIN, Box
from otbrun.core.config import Settings
from otbrun.core.method import Method
from otbrun.core.tracker import Batch, Estimate, Frame, State, Tracker, swap_remove
from otbrun.core.views import Inspectable, Views


class Runtime(NamedTuple):
    """The options that come from the run and the machine, and not from the tracker's config."""

    seed: int = 0
    device: str = "cpu"
    precision: dict[str, str] = {}  # noqa: RUF012 (never changed)
    """The numeric precision of each network, by the network's name."""
    threads: int = 1
    capacity: int = 1
    """The maximum number of targets in a batch."""
    origin: int = OTB_ORIGIN
    """The coordinate of the first pixel in the data set's files: 0 or 1."""
    masks: bool = False
    """Whether each estimate should include a mask."""
    is_inspected: bool = False
    """Whether `otbrun inspect` will ask the tracker for its internal values. If so, there is only one target."""


class TrackerConfig(Settings):
    """A tracker's settings, and the methods that prepare and create the tracker.

    Subclasses import their implementation only when it is needed, so that no tracker waits for another's libraries.
    """

    tracker: str

    @property
    def revision(self) -> int:
        """Increase this whenever a code change alters the boxes, so that older runs are not resumed with new code."""
        return 1

    @property
    def batched(self) -> bool:
        """Whether tracking many targets in one batch is faster on a GPU."""
        return False

    @property
    def batch_on_cpu(self) -> int:
        """The default number of targets in a CPU worker's batch."""
        return 1

    @property
    def has_masks(self) -> bool:
        return False

    @property
    def is_self_contained(self) -> bool:
        """Whether the tracker uses no global state, so that one process can alternate between several targets."""
        return True

    @property
    def shares_workers(self) -> bool:
        """Whether a worker process that has run this tracker can be reused for another run."""
        return True

    def can_use_gpu(self) -> bool:
        return False

    def preload(self) -> None:
        """Import the modules that are slow to import. This must not initialise a GPU."""

    def prepare(self) -> None:
        """Before tracking starts, download what the workers need, and raise OtbrunError if anything is unusable."""

    def method(self) -> Method:
        """The `Method` that a run records. A tracker with its own weights or code adds their digests."""
        return Method(self.model_dump(mode="json"), self.revision)

    def watch_sources(self) -> None:
        """Start recording which of the user's files the tracker reads. A worker calls this before anything else."""

    def sources(self, recorded: Collection[str]) -> dict[str, str]:
        """The digest of each user file that the boxes depend on. `recorded` names the files already in the run."""
        return {}

    def choose_precision(self, device: str, fixed: dict[str, str] | None) -> dict[str, str]:
        """The precision of each network on `device`.

        A resumed run passes its recorded precisions as `fixed`. These are checked and returned unchanged.
        """
        return {}

    def create(self, runtime: Runtime) -> Tracker:
        raise NotImplementedError

    def create_batch(self, runtime: Runtime) -> Batch:
        return OneByOne(lambda: self.create(runtime))


@runtime_checkable
class SavesState(Protocol):
    """A `Tracker` whose state can be saved, so that an interrupted sequence can be resumed."""

    def save(self) -> State: ...

    def restore(self, state: State) -> None:
        """Load a state that `save` returned. Call `init` first."""


class OneByOne:
    """A `Batch` of single-target trackers.

    `create` is called for each target, so that no sequence can affect the next. Call `get_ready` before each `add`.
    """

    setup_seconds = 0.0

    def __init__(self, create: Callable[[], Tracker]) -> None:
        self._create = create
        self._trackers: list[Tracker] = []

    def get_ready(self) -> None:
        self._next = self._create()

    def add(self, frame: Frame, box: Box) -> None:
        self._next.init(frame, box)
        self._trackers.append(self._next)
        del self._next  # so that its memory is freed when its target ends

    def remove(self, index: int) -> None:
        swap_remove(self._trackers, index)

    def step(self, frames: Sequence[Frame]) -> list[Estimate | Exception]:
        answers: list[Estimate | Exception] = []
        for tracker, frame in zip(self._trackers, frames, strict=True):
            try:
                answers.append(tracker.update(frame))
            except Exception as error:
                answers.append(error)
        return answers

    def save(self, index: int) -> State | None:
        return tracker.save() if isinstance(tracker := self._trackers[index], SavesState) else None

    def restore(self, index: int, state: State) -> None:
        tracker = self._trackers[index]
        assert isinstance(tracker, SavesState)
        tracker.restore(state)


class Single:
    """A `Batch` with one target, adapted to the `Tracker` interface."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._started = batch, False

    def init(self, frame: Frame, box: Box) -> None:
        if self._started:
            self._batch.remove(0)
            self._started = False
        self._batch.add(frame, box)
        self._started = True

    def update(self, frame: Frame) -> Estimate:
        (answer,) = self._batch.step([frame])
        if isinstance(answer, Exception):
            raise answer
        return answer

    def inspect(self) -> Views:
        return self._batch.inspect() if isinstance(self._batch, Inspectable) else {}
