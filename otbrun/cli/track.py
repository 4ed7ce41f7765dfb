from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from otbrun.cli import options, track_video

if TYPE_CHECKING:
    from otbrun.running.devices import Hardware
    from otbrun.running.tasks import Task


@click.command("track")
@click.option(
    "--tracker",
    help="The tracker: a name from 'otbrun list trackers', a YAML file, or your own module:Class. "
    "Required without --video.  "
    f"[default with --video: the tracker of the run that you name or correct, else {track_video.TRACKER}]",
)
@options.selection
@track_video.video_options
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a setting of the tracker, such as theta1=1.5. Use dots for nested keys. Repeatable.",
)
@click.option("--name", help="The name to store the run under.  [default: made from --tracker, --set and --seed]")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**31 - 2),
    metavar="N",
    help="The random seed, for trackers that use random numbers.  [default: 0]",
)
@click.option(
    "--masks",
    is_flag=True,
    help="Also save each frame's mask, in COCO run-length encoding. The tracker must make masks, as sam-cf does.",
)
@options.protocol
@options.hardware
@options.folders
def command(
    tracker: str | None,
    sequences: tuple[str, ...],
    attributes: tuple[str, ...],
    video: track_video.VideoOptions | None,
    settings: tuple[str, ...],
    name: str | None,
    seed: int | None,
    masks: bool,
    protocol: str,
    hardware: Hardware,
    force: bool,
    data: options.Data,
    results: Path,
) -> None:
    """Run a tracker on a benchmark or a video, and store its boxes.

    The boxes are stored as a run, in RESULTS/<run name>. By default, the command tracks every sequence in --data whose
    frames are on disk. It skips finished sequences, so you can run the same command again to resume.

    \b
    Examples:
      otbrun track --tracker hcf-fast --seq Woman
      otbrun track --tracker block-hcf --attr OCC --set theta1=1.5
      otbrun track --video clip.mp4 --box 410,220,80,120
    """
    from otbrun.core.errors import MissingFileError, OtbrunError
    from otbrun.running.tasks import benchmark_targets
    from otbrun.running.tracking import track

    if video and (sequences or attributes or protocol != "ope" or hardware.cluster):
        raise click.UsageError("--video cannot be combined with --seq, --attr, --protocol or --slurm; leave those out")
    if not (tracker or video):
        raise click.UsageError("Missing option '--tracker'; see 'otbrun list trackers'")
    if video:
        options.reject_typed(options.DATA_OPTIONS, "with --video")
    task = video.stored_task(results, name) if video and not (tracker or settings) and seed is None else None
    task = task or _new_task(tracker or track_video.TRACKER, settings, seed, name, results)
    if masks and not task.config.has_masks:
        raise click.UsageError(
            f"--masks: {tracker or task.folder.name} makes no masks; use --tracker sam-cf, or leave --masks out"
        )
    if video and video.wants_picker:
        video.offer_picker(results)
        return
    if video:
        task = video.planned(task)
    else:
        dataset = data.open(sequences)
        targets, description = benchmark_targets(dataset, sequences, attributes)
        task = task.on_benchmark(dataset, targets, protocol)
        if task.jobs:
            click.echo(f"{task.folder.name}: {protocol.upper()} on {description}", err=True)
    try:
        (done,) = track([task.with_masks() if masks else task], hardware, force)
    except MissingFileError as error:
        raise OtbrunError(f"{error.message} and pass --set {error.setting}=FILE") from None
    if video:
        video.tell(done)
    elif not dataset.benchmark.targets:  # the user's own data set: list the tracks that have no full ground truth
        track_video.list_tracks([job for job in done.jobs if job.rows is None])
    if done.failures:
        raise SystemExit(1)


def _new_task(tracker: str, settings: tuple[str, ...], seed: int | None, name: str | None, results: Path) -> Task:
    from otbrun.core.config import parse_setting
    from otbrun.running.tasks import Task
    from otbrun.store.runs import new_run, run_name
    from otbrun.trackers.registry import load_config, tracker_name

    changes: dict[str, Any] = {}
    for key, value in map(parse_setting, settings):
        if key in changes and changes[key] != value:
            raise click.UsageError(f"--set gives '{key}' two values; keep one")
        changes[key] = value
    config = load_config(tracker, changes)
    run = new_run(results, run_name(tracker_name(tracker), changes, seed) if name is None else name)
    return Task(run.folder, config, seed or 0)
