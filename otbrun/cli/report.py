from pathlib import Path
from typing import Any

import click

from otbrun.cli import options
from otbrun.cli.evaluate import evaluate_choice


@click.command("report")
@options.comparison
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write the report in.  [default: a folder in RESULTS/reports]",
)
@options.columns
@options.styling
@options.latex_label
@options.several_folders
def command(out: Path | None, results: Path, **choice: Any) -> None:
    """Score runs, and write an HTML report with tables and plots.

    The report is a folder. Its index.html is self-contained, and shows all tables and plots. The folder also holds each
    figure as PDF and each table as LaTeX, CSV and Markdown, for use in a paper.

    \b
    Examples:
      otbrun report
      otbrun report --published --highlight sam-cf --label sam-cf=Ours
      otbrun report --data ~/data/OTB100 --data ~/data/LaSOT --out paper
    """
    from otbrun.report.page import PAGE, write_report
    from otbrun.store.replacing import replacing_output

    evaluations, appearance = evaluate_choice(results=results, **choice)
    stems = [stem for evaluation in evaluations for stem in evaluation.stems()[:1]]
    name = "+".join(stems)[:150] or "reported"
    folder = out.expanduser() if out else results / "reports" / name
    with replacing_output(folder, "report", results) as staged:
        write_report(evaluations, appearance, staged)
    click.echo(folder / PAGE)
