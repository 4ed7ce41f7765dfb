from pathlib import Path
from typing import TYPE_CHECKING

import click

from otbrun.cli import options
from otbrun.cli.evaluate import print_tables

if TYPE_CHECKING:
    from otbrun.running.devices import Hardware


@click.command("run")
@click.argument("experiment")
@options.published
@options.columns
@options.styling
@options.latex_label
@options.hardware
@options.several_folders
def command(
    experiment: str,
    published: bool,
    reported: tuple[str, ...],
    styling: options.Styling,
    hardware: Hardware,
    force: bool,
    data: tuple[Path, ...],
    benchmarks: tuple[str, ...],
    results: Path,
) -> None:
    """Run an experiment: track, score, and write a report.

    EXPERIMENT is a YAML file that lists trackers, settings to sweep and sequences, or a name from 'otbrun list
    experiments'. Results that already exist are not tracked again. The report goes to RESULTS/reports/<experiment>.
    Options on the command line override those in the file, except that --reported adds to them.

    \b
    Examples:
      otbrun run block-hcf-ablation
      otbrun run my-experiment.yaml --slurm --shards 8
    """
    from otbrun.core.errors import OtbrunError
    from otbrun.evaluation.comparison import all_notes
    from otbrun.experiments.definition import find_experiment, load_experiment
    from otbrun.experiments.figures import check_figures, write_experiment_report
    from otbrun.experiments.runner import ExperimentRunner
    from otbrun.report.page import PAGE
    from otbrun.store.replacing import replacing_output

    path = find_experiment(experiment)
    definition, entries = load_experiment(path, results)
    from_command_line = {
        "data": definition.data if definition.data and not options.is_typed("data") else list(map(str, data)),
        "benchmarks": list(benchmarks) or definition.benchmarks,
        "published": ["*"] if published else definition.published,
        "reported": [*definition.reported, *("*" if name == "shipped" else name for name in reported)],
    }
    definition = definition.model_copy(update=from_command_line)
    try:
        runner = ExperimentRunner(definition, entries, results)
        names, rules = runner.names(), [dataset.benchmark for dataset in runner.datasets]
        check_figures(definition, names, runner.datasets)
        appearance = definition.appearance.checked(names, rules)
    except OtbrunError as error:
        raise OtbrunError(f"{path}: {error}") from None
    appearance = styling.appearance(names, rules, appearance)

    if evaluations := runner.run(hardware, force):
        for note in (*runner.notes, *all_notes(evaluations)):
            click.echo(note, err=True)
        appearance, folder = appearance.for_results(evaluations), results / "reports" / path.stem
        print_tables(evaluations, appearance)
        with replacing_output(folder, "report", results) as staged:
            write_experiment_report(runner, evaluations, appearance, staged)
        click.echo(f"\nThe report's tables and figures are in {folder}.", err=True)
        click.echo(folder / PAGE)
    if runner.has_failures:
        raise SystemExit(1)
