from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from otbrun.cli import options

_GRID_SUFFIXES = (".png", ".pdf", ".svg")


@click.command("render")
@options.runs
@click.option(
    "--seq",
    "sequences",
    multiple=True,
    metavar="NAME",
    help="The sequence to draw. Repeatable.  [default if you give --data: every sequence with frames and a result]",
)
@click.option(
    "--video",
    type=click.Path(path_type=Path),
    help="Draw on this video, folder of images or folder of videos, after 'otbrun track --video' has tracked it.",
)
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="NAME",
    help="With --video: draw only this target, such as clip-2. Repeatable.  [default: all targets]",
)
@click.option(
    "--frames",
    multiple=True,
    metavar="N,N,...",
    help="Make a grid of these frames instead of a video. Give it once, or once for each --seq.",
)
@click.option(
    "--zoom",
    "--crop",
    type=click.FloatRange(1, 1000),
    is_flag=False,
    flag_value=4.0,
    metavar="[TIMES]",
    help="Crop to a view that follows the target and is TIMES its size. Without a number, TIMES is 4.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: .mp4 for a video, or .png, .pdf or .svg for a grid. Without --frames, a grid has "
    "four evenly spaced frames of each sequence.  [default: a file in RESULTS/renders]",
)
@click.option("--force", is_flag=True, help="Replace --out if it exists. The old file moves to RESULTS/.replaced.")
@options.styling
@options.folders
def command(
    runs: tuple[str, ...],
    sequences: tuple[str, ...],
    video: Path | None,
    targets: tuple[str, ...],
    frames: tuple[str, ...],
    zoom: float | None,
    out: Path | None,
    force: bool,
    styling: options.Styling,
    data: options.Data,
    results: Path,
) -> None:
    """Draw the runs' boxes on the frames, as a video or a grid.

    The ground truth is dashed in white. Masks, and the parts of a box that the tracker judged occluded, are shaded.
    Choose what to draw on with --seq, --video or --data.

    \b
    Examples:
      otbrun render --seq Woman
      otbrun render --seq Bird2 --frames 13,58,97 --out figure.pdf
      otbrun render --video clip.mp4 --tracker sam-cf --zoom
    """
    from otbrun.core.errors import OtbrunError
    from otbrun.data.footage import names_of
    from otbrun.evaluation.reading import find_tracks
    from otbrun.report.grid import write_grid
    from otbrun.report.movie import write_movie
    from otbrun.report.overlays import Scene, footage_scene, sequence_scenes
    from otbrun.store.renders import claim_render_path
    from otbrun.store.replacing import replacing_file
    from otbrun.store.runs import find_runs
    from otbrun.store.tracks import tracked_footage

    if (video and sequences) or not (video or sequences or options.is_typed("data")):
        raise click.UsageError("give either --seq or --video")
    if targets and not video:
        raise click.UsageError("--target goes with --video; name a sequence's target with --seq, such as Jogging-2")
    if video:
        options.reject_typed(options.DATA_OPTIONS, "with --video")
    if not out:
        options.reject_typed(["force"], "without --out")
    is_grid = bool(frames) or bool(out and out.suffix.lower() in _GRID_SUFFIXES)
    if out and out.suffix.lower() not in (_GRID_SUFFIXES if is_grid else (".mp4",)):
        raise click.UsageError(f"--out {out}: end it in .mp4 for a video, or in {', '.join(_GRID_SUFFIXES)} for a grid")
    if out and out.exists() and not force:
        raise OtbrunError(f"{out}: already exists; choose another --out, or add --force")

    chosen = find_runs(results, runs)
    names = [run.name for run in chosen]
    appearance = styling.appearance(names).for_drawing(names)
    if video:
        footages = tracked_footage(video, chosen)
        scenes = [footage_scene(footage, chosen, appearance, targets) for footage in footages]
        if len(scenes) > 1:
            scenes = [scene._replace(name=name) for scene, name in zip(scenes, names_of(footages), strict=True)]
        rows = list(zip(scenes, _frame_lists(frames, len(scenes)), strict=True))
    else:
        dataset = data.open(sequences)
        if not sequences:
            tracked = {name for run in chosen for name in find_tracks(run, dataset, "ope")}
            sequences = tuple(name for name, each in dataset.sequences.items() if name in tracked and each.has_frames)
        if not sequences:
            raise OtbrunError(f"{dataset.root}: has no sequence with both frames and a result; track it first")
        wanted = dict.fromkeys(
            (target.name, numbers)
            for name, numbers in zip(sequences, _frame_lists(frames, len(sequences)), strict=True)
            for target in dataset.names.require(name)
        )
        scenes = sequence_scenes(dataset, [name for name, _ in wanted], chosen, appearance)
        rows = [(scene, numbers) for scene, (_, numbers) in zip(scenes, wanted, strict=True)]
    each_is_named = bool(runs) and not set("*?") & set("".join(runs))
    for scene, _ in rows:
        drawn = {overlay.run for overlay in scene.overlays} - {None}
        if absent := [run for run in chosen if run.name not in drawn and (each_is_named or not drawn)]:
            raise OtbrunError(f"{absent[0].folder}: has no result for {scene.name}; track it first")

    @contextmanager
    def destination(name: str, suffix: str, scenes: list[Scene]) -> Iterator[Path]:
        path = out or results / "renders" / f"{name}{'-zoom' if zoom else ''}{suffix}"
        for footage in (scene.footage.path for scene, _ in rows):
            if any(place.exists() and place.samefile(footage) for place in (path, path.parent)):
                raise OtbrunError(
                    f"{path}: is the footage that is drawn, or is in its folder of frames; choose another --out"
                )
        if not out:
            path = claim_render_path(path, [scene.footage for scene in scenes])
        with replacing_file(path, results) if out else nullcontext(path) as staged:
            yield staged
        click.echo(path)

    if is_grid:
        with destination(f"{'+'.join(scene.name for scene, _ in rows):.80}", ".png", scenes) as path:
            write_grid(rows, path, zoom)
        return
    if out and len(rows) > 1:
        raise click.UsageError("--out names one video, but there are several sequences; leave it out")
    for scene, _ in rows:
        with destination(scene.name, ".mp4", [scene]) as path:
            write_movie(scene, path, zoom)


def _frame_lists(frames: tuple[str, ...], count: int) -> list[tuple[int, ...]]:
    """Parse --frames into the frame numbers of each of `count` sequences."""
    if len(frames) not in (0, 1, count):
        raise click.UsageError(f"--frames is given {len(frames)} times; give it once, or once for each --seq")
    lists = []
    for text in frames:
        numbers = text.replace(",", " ").split()
        if not numbers or not all(map(str.isdecimal, numbers)):
            raise click.UsageError(f"--frames {text}: give frame numbers, such as 1,120,240")
        lists.append(tuple(map(int, numbers)))
    return lists if len(lists) == count else (lists or [()]) * count
