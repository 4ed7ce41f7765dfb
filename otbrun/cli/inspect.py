import json
import re
import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from otbrun.cli import options

if TYPE_CHECKING:
    from otbrun.inspection.case import Case
    from otbrun.inspection.losses import Loss
    from otbrun.inspection.page import Action


@click.command("inspect")
@click.option("--tracker", "run", required=True, metavar="RUN", help="The run to inspect: its name or folder.")
@click.option("--seq", "sequence", metavar="NAME", help="The sequence to inspect. Give either --seq or --video.")
@click.option(
    "--video",
    type=click.Path(path_type=Path),
    help="The video or folder of images to inspect, after 'otbrun track --video' has tracked it.",
)
@click.option(
    "--target",
    metavar="NAME",
    help="With --video: the target to inspect, such as clip-2. Needed if the video has several.",
)
@click.option(
    "--frames", metavar="FIRST-LAST", help="Show only these frames on the page, such as 900-1400.  [default: all]"
)
@click.option(
    "--retrack/--no-retrack",
    default=True,
    show_default=True,
    help="Whether to run the tracker again to show its internal state, such as search windows and response maps. "
    "This takes as long as tracking did.",
)
@click.option(
    "--config",
    metavar="TRACKER",
    help="If the run was made by your own tracker: its module:Class or YAML file. "
    "Without this option, otbrun does not run that code again.",
)
@click.option(
    "--device",
    default="auto",
    show_default=True,
    help="Where to run the tracker again: cpu, cuda, or auto (the kind of device that made the run).",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .html file to write.  [default: a file in RESULTS/reports/inspect]",
)
@click.option("--force", is_flag=True, help="Replace --out if it exists. The old file moves to RESULTS/.replaced.")
@options.folders
def command(
    run: str,
    sequence: str | None,
    video: Path | None,
    target: str | None,
    frames: str | None,
    retrack: bool,
    config: str | None,
    device: str,
    out: Path | None,
    force: bool,
    data: options.Data,
    results: Path,
) -> None:
    """Show where and why a run lost its target in one sequence.

    The command lists the intervals in which the box was off target, with signs of the cause. Without ground truth, it
    lists the intervals that the tracker flagged as lost. It also writes an HTML page with the frames and charts. With
    --video, you can drag a corrected box on that page and copy the command that applies it.

    \b
    Examples:
      otbrun inspect --tracker block-hcf --seq Woman
      otbrun inspect --tracker sam-cf --video clip.mp4 --no-retrack
    """
    from tqdm import tqdm

    from otbrun.core.errors import OtbrunError
    from otbrun.data.footage import open_footage
    from otbrun.inspection.case import Case
    from otbrun.inspection.losses import doubtful_intervals, find_losses, lost_intervals
    from otbrun.inspection.page import Page, pictured_frames
    from otbrun.inspection.retracking import Retracking
    from otbrun.running.devices import parse_devices
    from otbrun.store.replacing import replacing_file
    from otbrun.store.runs import find_run

    if bool(video) == bool(sequence) or (target and not video):
        raise click.UsageError("give either --seq or --video; --target works only with --video")
    if video:
        options.reject_typed(options.DATA_OPTIONS, "with --video")
    if not out:
        options.reject_typed(["force"], "without --out")
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"--out {out}: the name must end in .html")
    if out and out.exists() and not force:
        raise OtbrunError(f"{out}: already exists; choose another --out, or add --force")
    parse_devices(device)
    found = find_run(results, run)
    if not retrack:
        commands_name_config = video and found.method and "params" in found.method.config
        options.reject_typed(["device"] if commands_name_config else ["device", "config"], "with --no-retrack")
    if video:
        case, kind = Case.of_footage(found, open_footage(video), target), "videos"
    else:
        dataset = data.open([str(sequence)])
        case, kind = Case.of_sequence(found, dataset.sequence(str(sequence))), dataset.qualifier

    wanted = _wanted_frames(frames, case)
    pictured = pictured_frames(wanted, [*lost_intervals(case), *(each.frames for each in doubtful_intervals(case))])
    page = Page(case, wanted, pictured)
    retracking = Retracking(case, config, device if retrack else None)
    if case.footage is None:
        retracking.notes.append(f"{data.root} lacks the frames of {case.name}, so the page has only charts.")
    else:
        with tqdm(desc=case.name, total=wanted.stop, unit="frame", disable=None) as progress:
            for seen in retracking.frames(wanted.stop, pictured):
                page.add(seen)
                progress.update(seen.place + 1 - progress.n)
    losses = find_losses(case, page.search_windows)
    path = out or results / "reports" / "inspect" / found.name / kind / f"{case.name}.html"
    with replacing_file(path, results) if out else nullcontext(path) as staged:
        page.write(staged, losses, retracking.notes, _actions(case, video, config, results) if video else [])
    for note in retracking.notes:
        click.echo(note, err=True)
    click.echo(f"{_summary(case, losses)}\n{path}")


def _actions(case: Case, video: Path, config: str | None, results: Path) -> list[Action]:
    """Return the commands that the page offers.

    A plug-in's run can be resumed only by a command that names its code, so these commands then include --tracker.
    """
    from otbrun.inspection.page import Action

    run, words = case.run, ["otbrun", "track", "--video", str(video), "--name", case.run.name]
    if run.folder.parent != Path("results") or results != Path("results"):
        words += ["--results", str(run.folder.parent)]
    if run.method and "params" in run.method.config:
        words += ["--tracker", config or run.method.tracker, "--seed", str(run.seed)]
        words += [f"--set=params.{key}={json.dumps(value)}" for key, value in run.method.config["params"].items()]
    return [
        Action(f"Correct {case.name} from here on", shlex.join([*words, "--correct", case.name])),
        Action("Track a new target", shlex.join(words), takes_several=True, both_ways=False),
    ]


def _wanted_frames(text: str | None, case: Case) -> range:
    """Parse --frames into indices into the case's arrays."""
    if text is None:
        return range(len(case))
    first, last = case.first_number, case.first_number + len(case) - 1
    match = re.fullmatch(r"\s*(\d{1,9})\s*[-:,]\s*(\d{1,9})\s*", text)
    if not match or not first <= int(match[1]) <= min(int(match[2]), last):
        raise click.UsageError(f"--frames {text}: give FIRST-LAST, from {first} to {last}")
    return range(int(match[1]) - first, min(int(match[2]), last) - first + 1)


def _summary(case: Case, losses: list[Loss]) -> str:
    from otbrun.inspection.losses import OFF_BELOW
    from otbrun.report.table import Cell, Column, Table
    from otbrun.report.terminal import as_text

    if case.truth is None:
        never, title = f"never flagged {case.name} as lost", f"flagged {case.name} as lost"
    else:
        never, title = (f"{verb} off target in {case.name} (IoU under {OFF_BELOW})" for verb in ("was never", "was"))
    if not losses:
        return f"{case.run.name} {never}."
    title = f"{case.run.name} {title} in {sum(len(loss.frames) for loss in losses)} of {len(case)} frames"
    rows: list[list[Cell]] = [[loss.numbers(case), len(loss.frames), "; ".join(loss.signs)] for loss in losses]
    return as_text(Table("losses", title, [Column("Frames"), Column("Length", "d"), Column("Signs")], rows))
