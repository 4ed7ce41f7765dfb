"""Writing an experiment's report, including the named figures that its file defines."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from otbrun.benchmarks import REGISTRY
from otbrun.benchmarks.catalogue import plain
from otbrun.benchmarks.dataset import Dataset
from otbrun.core.errors import OtbrunError, did_you_mean, say
from otbrun.core.files import write_text
from otbrun.evaluation.comparison import Comparison, Evaluation
from otbrun.evaluation.scoring import ScoredRun
from otbrun.evaluation.seeds import with_seeds_averaged, without_seed
from otbrun.experiments.definition import Experiment, Figure
from otbrun.experiments.runner import ExperimentRunner
from otbrun.report.appearance import Appearance
from otbrun.report.figure_files import RADAR, Drawing, sweep_drawings
from otbrun.report.grid import FRAME_LIMIT, write_grid
from otbrun.report.overlays import sequence_scenes
from otbrun.report.page import FIGURES, write_report
from otbrun.report.panels import Panel
from otbrun.report.plots import curve_panel, radar_panel
from otbrun.report.results_section import FILE_NAME, Picture, results_section
from otbrun.report.table_files import Section


def check_figures(experiment: Experiment, names: Collection[str], datasets: Sequence[Dataset]) -> None:
    """Check the named figures before tracking starts, so that a typo is not found hours later."""
    keys = {key: dataset.key for dataset in datasets for key in (plain(dataset.key), plain(dataset.name))}
    for figure in experiment.figures.values():
        _chosen_runs(figure, names)
        # Allow any known benchmark, since --benchmark may have excluded the one that a figure names.
        if stray := [name for name in figure.benchmarks if plain(name) not in (*keys, *map(plain, REGISTRY))]:
            raise OtbrunError(
                f"a figure names '{stray[0]}', which is not a benchmark; {did_you_mean(stray[0], keys.values())}"
            )
        shown = [dataset for dataset in datasets if _is_shown(dataset, figure)]
        for dataset in shown:
            dataset.select(attributes=figure.attributes)
        plots = [RADAR, *(metric.name for each in shown for metric in each.benchmark.metrics if metric.plot)]
        if shown and (unknown := [plot for plot in figure.plots if plot not in plots]):
            raise OtbrunError(f"no plot is named '{unknown[0]}'; {did_you_mean(unknown[0], plots)}")
        if sum(map(len, figure.frames.values())) > FRAME_LIMIT:
            raise OtbrunError(f"a grid holds at most {FRAME_LIMIT} frames; choose fewer")
        for name, numbers in figure.frames.items() if shown else ():
            for target in shown[0].names.require(name):
                if target.numbers and (absent := [number for number in numbers if number not in target.numbers]):
                    first, last = target.numbers[0], target.numbers[-1]
                    raise OtbrunError(f"{target.name} has no frame {absent[0]}; choose from {first} to {last}")


def write_experiment_report(
    runner: ExperimentRunner, evaluations: Sequence[Evaluation], appearance: Appearance, folder: Path
) -> None:
    experiment, names, tuning = runner.experiment, runner.names(), runner.tuning
    drawings, pictures = [], []
    if tuning:
        by = [experiment.choose_on.by] if experiment.choose_on and experiment.choose_on.by else []
        sweeps = sweep_drawings(with_seeds_averaged(tuning), replace(appearance, columns=by))
        drawings += [each._replace(name=f"{each.name}-tuning") for each in sweeps]
    for name, figure in experiment.figures.items():
        chosen, path = _chosen_runs(figure, names), Path(FIGURES, f"{name}.pdf")
        shown = [each for each in evaluations if each.comparisons and _is_shown(each.dataset, figure)]
        if figure.frames and shown:
            _write_frames(figure, chosen, shown[0], appearance, folder / path)
            pictures += [Picture(path, figure.caption or name, is_wide=True)] * (folder / path).exists()
        elif plots := list(_plots(name, figure, chosen, shown, appearance)):
            drawings += plots
            path = Path(FIGURES, plots[0].path(".pdf"))
            pictures.append(Picture(path, figure.caption or name, is_wide=len(plots[0].panels) > 1))
        else:
            say(f"{name}: not drawn, since none of its trackers has results for its sequences")
    write_report(evaluations, appearance, folder, drawings, runner.notes)
    write_text(folder / FILE_NAME, results_section(evaluations, appearance, pictures))


def _is_shown(dataset: Dataset, figure: Figure) -> bool:
    return not figure.benchmarks or bool({plain(dataset.key), plain(dataset.name)} & set(map(plain, figure.benchmarks)))


def _chosen_runs(figure: Figure, names: Collection[str]) -> set[str]:
    """Return the names of the runs that the figure shows, with and without their seeds."""
    wanted = Appearance(order=figure.trackers or ["*"]).checked(names).order
    return {*wanted, *(name for name in names if without_seed(name) in wanted)}


def _plots(
    name: str, figure: Figure, chosen: set[str], evaluations: Sequence[Evaluation], appearance: Appearance
) -> Iterator[Drawing]:
    """Yield a figure's drawings. Drawing n has the nth comparison of each data set."""
    for number, comparisons in enumerate(zip_longest(*(each.comparisons for each in evaluations)), 1):
        panels = [
            panel
            for each in filter(None, comparisons)
            for panel in _panels(
                figure, each._replace(runs=[run for run in each.runs if run.name in chosen]), appearance
            )
            if panel and panel.lines
        ]
        if panels:
            per_row = 3 if len(panels) % 3 == 0 else 2
            yield Drawing(Section(number=number).named(name), panels, "overall", per_row, figure.caption)


def _panels(figure: Figure, comparison: Comparison, appearance: Appearance) -> Iterator[Panel | None]:
    comparison = with_seeds_averaged(comparison)
    by_tag, metrics = dict(comparison.by_tag()), {metric.name: metric for metric in comparison.benchmark.metrics}
    tags = list(map(comparison.benchmark.tag_named, figure.attributes))
    for part in [by_tag[tag] for tag in tags if tag in by_tag] if tags else [comparison]:
        for plot in figure.plots:
            if plot == RADAR:
                yield radar_panel(part, appearance)
            elif plot in metrics:
                yield curve_panel(part, metrics[plot], appearance)


def _write_frames(figure: Figure, chosen: set[str], evaluation: Evaluation, appearance: Appearance, path: Path) -> None:
    """Write a figure's grid of frames.

    Only the first seed of each run is drawn. Published trackers are skipped, since they have no boxes.
    """
    dataset = evaluation.dataset
    runs: dict[str, ScoredRun] = {}
    for run, _ in evaluation.own_comparisons():
        if run.stored and run.name in chosen:
            runs.setdefault(without_seed(run.name), run)
    frames = {target.name: numbers for name, numbers in figure.frames.items() for target in dataset.names.require(name)}
    for name in list(frames):
        if not (any(name in run.sequences for run in runs.values()) and dataset.sequences[name].has_frames):
            say(f"{path.stem}: {name} is left out, since it has no frames or no boxes")
            del frames[name]
    if frames:
        labels = {run.name: appearance.labels.get(seedless, seedless) for seedless, run in runs.items()}
        stored = [run.stored for run in runs.values() if run.stored]
        scenes = sequence_scenes(
            dataset, list(frames), stored, replace(appearance, labels={**labels, **appearance.labels})
        )
        write_grid(list(zip(scenes, frames.values(), strict=True)), path, figure.zoom)
