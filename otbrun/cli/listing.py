from pathlib import Path

import click

from otbrun.benchmarks import REGISTRY
from otbrun.cli import options


@click.command("list")
@click.argument(
    "what", type=click.Choice(["trackers", "sequences", "runs", "published", "experiments"], case_sensitive=False)
)
@options.folders
def command(what: str, data: options.Data, results: Path) -> None:
    """List trackers, sequences, runs or experiments.

    \b
    The argument says what to list:
      trackers     the built-in trackers, for 'otbrun track --tracker'
      sequences    the sequences of --data, with their lengths and attributes
      runs         the runs in RESULTS, with their scores on --data
      published    the published trackers whose scores come with otbrun, on all benchmarks or --benchmark
      experiments  the built-in experiments, for 'otbrun run'

    \b
    Examples:
      otbrun list trackers
      otbrun list sequences --data ~/data/LaSOT
    """
    from otbrun.benchmarks.recognition import benchmark_named
    from otbrun.core.config import SHIPPED
    from otbrun.core.files import visible
    from otbrun.published import published_trackers
    from otbrun.report.run_tables import list_table
    from otbrun.report.table import Cell, Column, Table
    from otbrun.report.terminal import as_text
    from otbrun.store.inventory import is_run
    from otbrun.store.runs import all_runs

    used_options = {
        "sequences": options.DATA_OPTIONS,
        "runs": (*options.DATA_OPTIONS, "results"),
        "published": ["benchmark"],
    }
    options.reject_typed(
        {*options.DATA_OPTIONS, "results"}.difference(used_options.get(what, ())), f"with 'list {what}'"
    )
    rows: list[list[Cell]] = []
    if what == "sequences":
        dataset, headings = data.open(), ["Sequence", "Frames", "On disk", "Attributes"]
        for target in dataset.targets:
            sequence = dataset.sequences.get(target.name)
            state = "no" if not sequence else "yes" if sequence.has_frames else "ground truth only"
            is_known = sequence and (sequence.can_be_scored or sequence.has_frames)
            numbers = target.numbers or (sequence.numbers if sequence and is_known else None)
            tags = " ".join(tag for tag in dataset.benchmark.attributes if tag in target.tags)
            rows.append([target.name, str(len(numbers)) if numbers else "-", state, tags])
    elif what == "runs":
        click.echo(as_text(list_table(list(filter(is_run, all_runs(results))), data.open())))
        return
    elif what == "published":
        headings = ["Name", "Benchmark", "Source"]
        keys = [benchmark_named(data.benchmark).key] if data.benchmark else list(REGISTRY)
        for each in (each for key in keys for each in published_trackers(key)):
            rows.append([each.name, each.subset or benchmark_named(each.benchmark).title, each.source])
    else:
        headings = ["Name", "Description"]
        for path in sorted(visible(SHIPPED if what == "trackers" else SHIPPED / what), key=lambda path: path.stem):
            if path.is_file():  # each file's first comment describes it
                rows.append([path.stem, path.read_text(encoding="utf-8").splitlines()[0].lstrip("# ")])
    click.echo(as_text(Table(what, "", [Column(heading) for heading in headings], rows)))
