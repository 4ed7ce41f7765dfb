from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from otbrun.cli import options

if TYPE_CHECKING:
    from otbrun.evaluation.comparison import Evaluation
    from otbrun.report.appearance import Appearance


@click.command("eval")
@options.comparison
@click.option("--per-sequence", is_flag=True, help="Also print each sequence's scores.")
@click.option("--json", "as_json", is_flag=True, help="Print every score as one JSON object instead of tables.")
@click.option(
    "--plots/--no-plots",
    default=None,
    help="Whether to save plots as PNG and PDF.  [default: yes, except with --json and no --out]",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the plots in this folder, and also the tables as LaTeX, CSV and Markdown.  "
    "[default: save only the plots, in RESULTS/plots]",
)
@options.columns
@options.styling
@options.latex_label
@options.several_folders
def command(
    per_sequence: bool, as_json: bool, plots: bool | None, out: Path | None, results: Path, **choice: Any
) -> None:
    """Score runs by the rules of the benchmark's official toolkit.

    The command prints tables of scores, overall and by attribute, and saves plots such as the success and precision
    plots. It needs the ground truth, but not the frames.

    \b
    Examples:
      otbrun eval
      otbrun eval --attr OCC --published
      otbrun eval --tracker 'block*' --baseline hcf --out tables
    """
    saves_plots = plots or (plots is None and (out or not as_json))
    if not saves_plots:
        options.reject_typed(["colours", "highlight"], "without plots; add --plots, or leave it out")
    if not (saves_plots or out):
        options.reject_typed(["latex_labels"], "without plots or --out")
    if as_json and not (saves_plots or out):
        options.reject_typed(["labels", "order"], "with only --json; add --out or --plots, or leave it out")
    if as_json and not out:
        options.reject_typed(["columns"], "with --json, which has every score")
    if as_json:
        options.reject_typed(["per_sequence"], "with --json, which always has each sequence's scores")
    evaluations, appearance = evaluate_choice(results=results, **choice)
    if as_json:
        from otbrun.report.json_scores import to_json

        click.echo(to_json(evaluations))
    else:
        print_tables(evaluations, appearance, per_sequence)
    if out:
        from otbrun.report.table_files import sections_of, write_tables
        from otbrun.store.replacing import replacing_output

        with replacing_output(out.expanduser(), "tables", results) as staged:
            for section in sections_of(evaluations):
                write_tables(section, evaluations, appearance, staged)
        click.echo(f"Tables: {out}", err=True)
    if saves_plots:
        from otbrun.report.figure_files import save_plots

        for path in save_plots(evaluations, appearance, out.expanduser() if out else results / "plots"):
            click.echo(f"Plot: {path} and .pdf", err=True)


def evaluate_choice(
    runs: tuple[str, ...],
    published: bool,
    reported: tuple[str, ...],
    sequences: tuple[str, ...],
    attributes: tuple[str, ...],
    protocol: str,
    common: bool,
    baseline: str | None,
    styling: options.Styling,
    data: tuple[Path, ...],
    benchmarks: tuple[str, ...],
    results: Path,
) -> tuple[list[Evaluation], Appearance]:
    """Score the runs that the `options.comparison` options select, print any notes, and apply `options.styling`."""
    from otbrun.benchmarks.recognition import open_datasets
    from otbrun.evaluation.choice import choose_runs
    from otbrun.evaluation.comparison import all_notes, evaluate
    from otbrun.evaluation.reported import read_reported

    datasets = open_datasets(data, benchmarks, sequences)
    rules = [dataset.benchmark for dataset in datasets]
    chosen = choose_runs(results, rules, runs, published, baseline, read_reported(reported, datasets))
    appearance = styling.appearance(chosen.names(), rules)
    evaluations = evaluate(chosen, {each: each.select(sequences, attributes) for each in datasets}, protocol, common)
    for note in all_notes(evaluations):
        click.echo(note, err=True)
    return evaluations, appearance.for_results(evaluations)


def print_tables(evaluations: Sequence[Evaluation], appearance: Appearance, per_sequence: bool = False) -> None:
    """Print the summary last, so that it does not scroll out of the terminal."""
    from otbrun.report.summary import summary_tables
    from otbrun.report.tables import Tables
    from otbrun.report.terminal import as_text

    comparisons = [comparison for evaluation in evaluations for comparison in evaluation.comparisons]
    tables = [table for each in comparisons for table in Tables(each, appearance).all(per_sequence)]
    click.echo("\n\n".join(map(as_text, [*tables, *summary_tables(evaluations, appearance)])))
