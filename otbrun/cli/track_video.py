"""The options and the steps of `otbrun track --video`."""

import functools
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from otbrun.cli import options

if TYPE_CHECKING:
    from otbrun.running.jobs import Job
    from otbrun.running.tasks import Task

TRACKER = "sam-cf"

_options = options.together(
    click.option(
        "--video",
        "path",
        type=click.Path(path_type=Path),
        help="Track in this video file or folder of images instead of a benchmark. For a folder of videos, "
        "put the first boxes in a text file with the video's name, such as gull.txt for gull.mp4.",
    ),
    click.option(
        "--box",
        "boxes",
        multiple=True,
        metavar="X,Y,W,H",
        help="With --video: the target's first box, where the top-left pixel is 1,1. Repeat it for several targets. "
        "Without --box, the command only writes an HTML page on which you can drag a box.",
    ),
    click.option(
        "--start",
        metavar="N|MM:SS",
        help="With --video: the frame that --box is in, as a frame number or a time.  [default: 1]",
    ),
    click.option(
        "--both-ways",
        is_flag=True,
        help="With --video: also track backwards from --start, to the first frame or the target's previous box.",
    ),
    click.option(
        "--correct",
        metavar="TARGET",
        help="With --video: correct a stored target, such as clip-2. Its boxes before --start are kept, "
        "and tracking restarts there from --box.",
    ),
    click.option(
        "--replace",
        metavar="TARGET",
        help="With --video: replace the whole track of a stored target with a new one that starts from --box.",
    ),
)


class VideoOptions(NamedTuple):
    path: Path
    boxes: tuple[str, ...]
    start: str | None
    both_ways: bool
    correct: str | None
    replace: str | None

    @property
    def wants_picker(self) -> bool:
        from otbrun.data.footage import videos_in

        return not (self.boxes or self.correct or videos_in(self.path))

    def stored_task(self, results: Path, name: str | None) -> Task | None:
        """Return a task with the tracker and settings of a stored run, or None if there is no such run.

        The run is the one called `name`, or else the one that has the target of --correct or --replace.
        """
        from otbrun.core.errors import OtbrunError, some_of
        from otbrun.data.footage import open_footage
        from otbrun.running.tasks import Task
        from otbrun.store.runs import all_runs
        from otbrun.store.tracks import tracks_in_footage
        from otbrun.trackers.registry import recorded_config

        runs = [run for run in all_runs(results) if run.name == name]
        if (target := self.correct or self.replace) and name is None:
            footage = open_footage(self.path)
            runs = [
                run for run in all_runs(results) if target in (each.stem for each in tracks_in_footage(run, footage))
            ]
            if not runs:
                raise OtbrunError(f"{self.path}: '{target}' is in no run in {results}; check its name")
            if len(runs) > 1:
                names = some_of([run.name for run in runs])
                raise OtbrunError(f"{self.path}: '{target}' is in {names}; choose one with --name")
        if not (runs and (method := runs[0].method)):
            return None
        try:
            return Task(runs[0].folder, recorded_config(method, str(runs[0].folder), "--tracker"), runs[0].seed)
        except OtbrunError as error:
            raise OtbrunError(f"{runs[0].folder}: {error}") from None

    def planned(self, task: Task) -> Task:
        from otbrun.core.boxfile import parse_box
        from otbrun.data.footage import frame_number, open_footage, videos_in
        from otbrun.store.records import Correction

        if videos := videos_in(self.path):
            if self.boxes or self.start or self.correct or self.replace:
                raise click.UsageError(
                    f"{self.path} is a folder of videos; give --video the one video that the box is in"
                )
            _print_skipped_entries(self.path, videos)
            return task.on_videos(videos, self.both_ways)
        footage, boxes = open_footage(self.path), [parse_box(box, f"--box {box}") for box in self.boxes]
        number = frame_number(footage, self.start or "1")
        if self.correct:
            return task.on_target(
                footage, self.correct, Correction(number, boxes[0]) if boxes else None, self.both_ways
            )
        return task.on_footage(footage, boxes, number, self.replace, self.both_ways)

    def tell(self, done: Task) -> None:
        from otbrun.data.footage import footage_stem

        list_tracks(done.jobs)
        is_one_new_target = len(self.boxes) == 1 and not (self.correct or self.replace)
        if is_one_new_target and any(job.label != footage_stem(self.path) for job in done.jobs):
            click.echo(
                "Earlier targets are kept. To change one instead, add --correct or --replace with its name.", err=True
            )

    def offer_picker(self, results: Path) -> None:
        """Write a page on which the user drags boxes, and gets the command that tracks them."""
        from otbrun.data.footage import footage_stem, frame_number, open_footage
        from otbrun.inspection.page import Action, write_picker

        footage = open_footage(self.path)
        command = shlex.join(["otbrun", "track", *_typed_options(but=("start", "both_ways"))])
        label = f"Replace {self.replace}" if self.replace else "Track a new target"
        action = Action(label, command, takes_several=not self.replace, both_ways=self.both_ways)
        path = results / "renders" / f"{footage_stem(self.path)}-{footage.quick_digest()[:6]}-pick.html"
        write_picker(path, footage, frame_number(footage, self.start or "1"), action)
        click.echo(
            "Nothing is tracked without --box. Open this page, drag a box, and run the command that it gives.", err=True
        )
        click.echo(path)


def video_options(command: options.Command) -> options.Command:
    """Add --video and its related options.

    The command receives them as one argument, `video` (None without --video).
    """

    @functools.wraps(command)
    def gathered(**rest: Any) -> None:
        video = VideoOptions(*(rest.pop(key) for key in VideoOptions._fields))
        if video.path is None and any(video):
            raise click.UsageError("to track in your own video, give both --video and --box X,Y,W,H")
        if video.correct and (video.replace or bool(video.start) != bool(video.boxes)):
            raise click.UsageError("--correct takes both --start and --box, and cannot be combined with --replace")
        if (video.correct or video.replace) and len(video.boxes) > 1:
            raise click.UsageError(f"--{'correct' if video.correct else 'replace'} names one target; give one --box")
        command(video=video if video.path else None, **rest)

    return _options(gathered)


def list_tracks(jobs: Sequence[Job]) -> None:
    from otbrun.store.tracks import Track

    for job in (job for job in jobs if job.has_new_track()):
        track = Track.read(job.track)
        click.echo(job.track)
        click.echo(f"{job.label}: {track.flags().summary(track.record.first_number)}", err=True)


def _print_skipped_entries(directory: Path, videos: Sequence[Path]) -> None:
    from otbrun.core.errors import say, some_of
    from otbrun.core.files import visible
    from otbrun.data.footage import find_box_files

    used_paths = {*videos, *find_box_files(directory).values()}
    skipped = [path.name for path in visible(directory) if path not in used_paths]
    if skipped:
        say(f"{directory}: skipped, as neither a video nor a video's box file: {some_of(skipped)}")


def _typed_options(but: Sequence[str]) -> Iterator[str]:
    """Yield the options that the user typed as command-line words, except those in `but`."""
    context = click.get_current_context()
    for option in context.command.params:
        name = str(option.name)
        if name in but or not options.is_typed(name):
            continue
        value = context.params[name]
        for each in value if option.multiple else [value]:
            yield option.opts[0]
            if each is not True:
                yield "/".join(map(str, each)) if name == "shard" else str(each)
