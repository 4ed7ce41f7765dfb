from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from otbrun.cli import options

if TYPE_CHECKING:
    from otbrun.exchange.video_formats import TrackedVideo
    from otbrun.store.runs import Run

_TOOLKIT_FORMATS = ("matlab", "got10k", "pysot", "pytracking", "got10k-server")
_VIDEO_FORMATS = ("csv", "mot", "cvat", "masks")


@click.command("export")
@click.argument("run")
@click.option(
    "--format",
    "form",
    type=click.Choice([*_TOOLKIT_FORMATS, *_VIDEO_FORMATS], case_sensitive=False),
    required=True,
    metavar="FORMAT",
    help="One of the formats listed above.",
)
@click.option(
    "--video",
    type=click.Path(path_type=Path),
    help="Export the tracks that 'otbrun track --video' made in this video, or in this folder of videos.  "
    "[default: export the results on --data]",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    required=True,
    help="The folder to create. For got10k-server, and for csv, mot or cvat with one video, the file to create.",
)
@click.option(
    "--force",
    is_flag=True,
    help="With csv, mot, cvat or masks: replace an earlier export in --out. Its files move to RESULTS/.replaced.",
)
@options.protocol
@options.folders
def command(
    run: str, form: str, video: Path | None, out: Path, force: bool, protocol: str, data: options.Data, results: Path
) -> None:
    """Export a run's boxes or masks for use in other tools.

    RUN is a run's name or folder.

    \b
    Formats for benchmark results:
      matlab         OTB's MATLAB toolkit; the only format for TRE and SRE
      got10k, pysot, pytracking
                     the text files of these toolkits
      got10k-server  a zip to submit to the GOT-10k evaluation server

    \b
    Formats for benchmark results or your own videos:
      csv            a table with a row for each frame and target
      mot            MOTChallenge text
      cvat           CVAT for video 1.1 (XML)
      masks          a PNG for each frame; needs 'otbrun track --masks'

    \b
    Examples:
      otbrun export hcf-fast --format got10k --out exported/hcf-fast
      otbrun export sam-cf --video clip.mp4 --format csv --out clip.csv
    """
    from otbrun.data.footage import videos_in
    from otbrun.exchange.exporting import export
    from otbrun.store.runs import find_run

    if form in _TOOLKIT_FORMATS:
        options.reject_typed(["video", "force"], f"with --format {form}; it is for {', '.join(_VIDEO_FORMATS)}")
    elif protocol != "ope":
        raise click.UsageError(f"--format {form} supports only OPE; leave --protocol out")
    if video:
        options.reject_typed(options.DATA_OPTIONS, "with --video")
    found = find_run(results, run)
    out = out.expanduser()
    if form in _TOOLKIT_FORMATS:
        dataset = data.open()
        count = export(found, dataset, protocol, form, out)
        click.echo(f"{out}: exported {protocol.upper()} on {dataset.select().label(count)}")
        return
    videos = _in_footage(found, video) if video else _in_dataset(found, data)
    _write(videos, form, out, bool(video and not videos_in(video)), force, results)
    click.echo(f"{out}: exported {', '.join(track.name for each in videos for track in each.tracks)}")


def _in_footage(run: Run, path: Path) -> list[TrackedVideo]:
    from otbrun.data.footage import names_of
    from otbrun.exchange.video_formats import TrackedVideo
    from otbrun.store.tracks import Track, tracked_footage, tracks_in_footage

    footages = tracked_footage(path, [run])
    return [
        TrackedVideo(
            name, footage, [Track.read_in_footage(track, footage) for track in tracks_in_footage(run, footage)]
        )
        for name, footage in zip(names_of(footages), footages, strict=True)
    ]


def _in_dataset(run: Run, data: options.Data) -> list[TrackedVideo]:
    from otbrun.benchmarks.cvat import CvatAnnotations
    from otbrun.benchmarks.own_sequences import AnnotatedSequence
    from otbrun.core.errors import OtbrunError
    from otbrun.evaluation.reading import find_tracks, read_tracks
    from otbrun.exchange.video_formats import TrackedVideo

    dataset = data.open()
    places = find_tracks(run, dataset, "ope")
    videos = []
    for sequence in (sequence for name, sequence in dataset.sequences.items() if name in places):
        tracks = read_tracks(places[sequence.name], sequence, repair=False)[:1]
        video = TrackedVideo(sequence.name, sequence.frames, tracks, sequence.first_number, sequence.origin)
        if isinstance(sequence, AnnotatedSequence) and isinstance(sequence.annotations, CvatAnnotations):
            video = video._replace(cvat_task=(sequence.annotations.task.frames, sequence.coordinates))
        videos.append(video)
    if not videos:
        raise OtbrunError(f"{run.folder}: has no results for {dataset.name}; give --video, or check --data")
    return videos


def _write(videos: list[TrackedVideo], form: str, out: Path, is_one_video: bool, force: bool, results: Path) -> None:
    from otbrun.core.errors import OtbrunError
    from otbrun.exchange.video_formats import FORMATS, list_exported_masks
    from otbrun.store.replacing import replacing_files

    write, suffix = FORMATS[form]
    read = [path for each in videos for path in (each.footage.path, *(track.path for track in each.tracks))]
    out_path = out.resolve()
    if any(path.is_relative_to(out_path) or out_path.is_relative_to(path) for path in map(Path.resolve, read)):
        raise OtbrunError(f"{out}: would be written over or inside the input video or tracks; choose another --out")
    writes_one_file = is_one_video and bool(suffix)
    if out.exists() and out.is_dir() == writes_one_file:
        expected = f"a file, such as {out / (videos[0].name + suffix)}" if writes_one_file else "a directory"
        raise OtbrunError(f"{out}: is a {'directory' if out.is_dir() else 'file'}; give --out {expected}")
    if out.exists() and not force and (not out.is_dir() or any(out.iterdir())):
        raise OtbrunError(f"{out}: already exists; choose another --out, or add --force")
    names = [Path(out_path.name)] if is_one_video else [Path(out_path.name, video.name + suffix) for video in videos]
    paths = [out_path.parent / name for name in names]
    stale_masks = [] if suffix else chain.from_iterable(map(list_exported_masks, videos, paths, strict=True))
    with replacing_files(out_path.parent, results, stale_masks) as staged:
        for video, name in zip(videos, names, strict=True):
            (staged / name).parent.mkdir(exist_ok=True)
            write(video, staged / name)
