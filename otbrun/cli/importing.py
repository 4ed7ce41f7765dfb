from pathlib import Path
from typing import TYPE_CHECKING

import click

from otbrun.cli import options

if TYPE_CHECKING:
    from otbrun.benchmarks.dataset import Dataset
    from otbrun.exchange.importing import Imported


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--name",
    help="The name of the new run. If PATH holds several trackers, import only the one with this name.  "
    "[default: taken from the folder or file names]",
)
@click.option(
    "--protocol",
    type=options.PROTOCOLS,
    help="The evaluation protocol of the results.  [default: detected from the files]",
)
@click.option(
    "--force",
    is_flag=True,
    help="Replace the results of an existing run with the same name. They move to RESULTS/.replaced.",
)
@options.several_folders
def command(
    path: Path,
    name: str | None,
    protocol: str | None,
    force: bool,
    data: tuple[Path, ...],
    benchmarks: tuple[str, ...],
    results: Path,
) -> None:
    """Import results from another toolkit, and store them as runs.

    PATH is a folder or a zip with the results of one or more trackers. It may hold .mat files from OTB's MATLAB
    toolkit, JSON files from its Python port, or text files from got10k, pysot or pytracking. The benchmark's ground
    truth must be in --data.

    \b
    Examples:
      otbrun import ~/results/CF2 --name HCF
      otbrun import all_results.zip --data ~/data/LaSOT --data ~/data/NfS
    """
    from otbrun.benchmarks.recognition import open_datasets
    from otbrun.core.errors import OtbrunError, say, some_of
    from otbrun.exchange.finding import find_trackers, unused_files
    from otbrun.exchange.importing import choose_trackers, import_tracker
    from otbrun.exchange.unpacking import files_in

    datasets, failed = open_datasets(data, benchmarks), False
    for dataset in datasets:
        dataset.require_truth()
    with files_in(path) as files:
        found = [tracker for dataset in datasets for tracker in find_trackers(path, files, dataset)]
        titles = " or ".join(dataset.name for dataset in datasets)
        if not found:
            raise OtbrunError(
                f"{path}: no file here is named after a sequence of {titles} and matches its length or first box; "
                "check the path, and --data"
            )
        if unused := unused_files(files, found):
            say(f"Skipped files that are not results for {titles}: {some_of(unused, 5)}")
        for tracker in choose_trackers(found, name, path):
            try:
                _print_summary(import_tracker(tracker, path, results, protocol, force), tracker.dataset)
            except OtbrunError as error:
                click.echo(f"Failed: {error}", err=True)
                failed = True
    raise SystemExit(failed)


def _print_summary(done: Imported, dataset: Dataset) -> None:
    from otbrun.core.errors import grouped, some_of

    for line in grouped(done.left_out):
        click.echo(f"Left out {line}", err=True)
    for line in grouped(done.remarks):
        click.echo(line, err=True)
    if done.missing:
        click.echo(f"No file for {some_of(done.missing)}", err=True)
    fewest, most = min(done.repeats.values()), max(done.repeats.values())
    summary = f"{done.run.folder}: imported {done.protocol.upper()} on {dataset.select().label(len(done.repeats))}"
    if most > 1:
        summary += f", with {most if fewest == most else f'{fewest} to {most}'} repeats whose scores are averaged"
    click.echo(summary + ("; the run is partial" if done.left_out or done.missing else ""))
