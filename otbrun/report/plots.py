"""Building the contents of each plot: curves, the attribute radar chart, speed against accuracy, and sweeps."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import numpy as np

from otbrun.core.box import Floats
from otbrun.evaluation.comparison import Comparison
from otbrun.evaluation.scoring import ScoredRun
from otbrun.evaluation.sweeps import Sweep
from otbrun.metrics.base import Metric
from otbrun.report.appearance import Appearance
from otbrun.report.fonts import text_width
from otbrun.report.panels import Line, Panel
from otbrun.report.styles import Style, deal_styles

MOST_LINES = 28  # any further runs appear only in the tables
MOST_LINES_IN_GRID = 10
_FEWEST_SPOKES = 3
_RADAR_HUB = 0.3  # the radius of the lowest score on a spoke


def curve_panel(comparison: Comparison, metric: Metric, appearance: Appearance, most: int = MOST_LINES) -> Panel:
    assert metric.plot
    (title, thresholds, across, up, ranked_by), measure = metric.plot, metric.measures[0].key
    scores = {run.name: run.score(comparison.names) for run in comparison.runs}
    known = [run for run in comparison.runs if math.isfinite(scores[run.name][measure])]
    shown = _shown(sorted(known, key=lambda run: -scores[run.name][measure]), appearance, most)
    styles = appearance.styles([run.name for run in shown])
    lines = [
        _line(
            run,
            appearance,
            styles[run.name],
            thresholds,
            scores[run.name].curves[metric.name],
            before=f"[{scores[run.name][measure]:.3f}] ",
        )
        for run in shown
    ]
    legend_title = f"{len(shown)} of {len(known)}, by {ranked_by}" if len(shown) < len(known) else None
    highest = max((line.ys.max() for line in lines), default=1)
    y_range = (0, 1.005 * max(math.ceil(10 * highest), 1) / 10)
    return Panel(f"{title}: {comparison.label}", across, up, lines, (0, thresholds[-1]), y_range, legend_title)


def radar_panel(comparison: Comparison, appearance: Appearance) -> Panel | None:
    """Return a radar chart with a spoke for each attribute, or None if there are too few attributes.

    Each spoke runs from the lowest score on that attribute to the highest, as in LaSOT's toolkit.
    """
    measure, benchmark = appearance.main_measure(comparison.benchmark), comparison.benchmark
    parts = {tag: part for tag, part in comparison.by_tag() if tag not in benchmark.subsets}
    known = [run for run in comparison.ranked_runs(measure) if math.isfinite(run.score(comparison.names)[measure.key])]
    if len(parts) < _FEWEST_SPOKES or not known:
        return None
    shown = _shown(known, appearance, MOST_LINES_IN_GRID)
    scores = np.array([[run.score(part.names)[measure.key] for part in parts.values()] for run in shown])
    lowest, highest = scores.min(0), scores.max(0)
    with np.errstate(all="ignore"):  # if all runs tie on a spoke, scale it by the highest score on any spoke
        heights = np.nan_to_num(
            np.where(highest > lowest, (scores - lowest) / (highest - lowest), scores / scores.max())
        )
    angles = 2 * math.pi * np.arange(len(parts)) / len(parts)
    styles = appearance.styles([run.name for run in shown])
    lines = [
        _line(run, appearance, styles[run.name], angles, radii)
        for run, radii in zip(shown, _RADAR_HUB + (1 - _RADAR_HUB) * heights, strict=True)
    ]
    spokes = [f"{tag}\n{low:.2f}\N{EN DASH}{high:.2f}" for tag, low, high in zip(parts, lowest, highest, strict=True)]
    legend_title = f"{len(shown)} of {len(known)}" if len(shown) < len(known) else None
    return Panel(
        f"{measure.short} by attribute: {comparison.label}", "", "", lines, (0, 1), (0, 1), legend_title, spokes=spokes
    )


def speed_panels(comparison: Comparison, appearance: Appearance) -> Iterator[tuple[str, Panel]]:
    """Yield a speed plot for each kind of timing, since batched, single and imported speeds are not comparable."""
    measure = appearance.main_measure(comparison.benchmark)
    scores = {run.name: run.score(comparison.names) for run in comparison.runs}
    timings = {name: score.timing for name, score in scores.items()}
    for kind in sorted({timing.kind for timing in timings.values() if timing.kind}):
        timed = [run for run in comparison.ranked_runs() if timings[run.name].kind == kind]
        shown = _shown(timed, appearance, MOST_LINES)
        styles, lines = appearance.styles([run.name for run in shown]), []
        hardware = {timings[run.name].hardware for run in shown}
        for run in shown:
            score, timing = scores[run.name], timings[run.name]
            xs, ys = np.array([score.fps]), np.array([score[measure.key]])
            after = f", {timing.hardware}" if len(hardware) > 1 else ""
            lines.append(_line(run, appearance, styles[run.name], xs, ys, after=after))
        how = [kind, *hardware] if len(hardware) == 1 else [kind]
        across = f"Frames per second ({'as their authors reported it' if kind == 'imported' else ', '.join(how)})"
        speeds, title = [line.xs[0] for line in lines], f"Speed: {comparison.label}"
        x_range, y_range = (min(speeds) / 2, max(speeds) * 2), _around([line.ys[0] for line in lines])
        yield kind, Panel(title, across, measure.heading, lines, x_range, y_range, is_logarithmic=True)


def sweep_panel(sweep: Sweep, comparison: Comparison, appearance: Appearance) -> Panel:
    """The score against the setting with the most values, with a line for each combination of the others."""
    measure, (across, *others) = appearance.main_measure(comparison.benchmark), sweep.values
    values = {key: _in_order(each) for key, each in sweep.values.items()}
    scores = {
        repr([settings[key] for key in sweep.values]): run.score(comparison.names)[measure.key]
        for settings, run in sweep.runs
    }
    series = {
        ", ".join(f"{key} = {value}" for key, value in zip(others, rest, strict=True)): rest
        for rest in product(*(values[key] for key in others))
    }
    styles = deal_styles(list(series))
    places = np.arange(float(len(values[across])))
    lines = [
        Line(label, styles[label], places, np.array([scores[repr([value, *rest])] for value in values[across]]))
        for label, rest in series.items()
    ]
    x_range, y_range = (-0.3, places[-1] + 0.3), _around(list(scores.values()))
    title, names = f"{sweep.name}: {comparison.label}", list(map(str, values[across]))
    return Panel(title, across, measure.heading, lines[:MOST_LINES], x_range, y_range, x_names=names)


def _line(
    run: ScoredRun, appearance: Appearance, style: Style, xs: Floats, ys: Floats, before: str = "", after: str = ""
) -> Line:
    """Return a run's line. The legend uses its LaTeX label if that is only text and maths, and it has no --label."""
    latex = appearance.latex_label(run.name)
    if latex and not appearance.label(run.name) and not re.search(r"[\\{}$]", re.sub(r"\$[^$]+\$", "", latex)):
        with suppress(ValueError):  # matplotlib knows only part of LaTeX's maths
            text_width(latex, 10, has_maths=True)
            return Line(before + latex + after, style, xs, ys, has_maths=True)
    return Line(before + appearance.short_title(run) + after, style, xs, ys)


def _around(scores: list[float]) -> tuple[float, float]:
    lowest, highest = np.nan_to_num([np.fmin.reduce(scores), np.fmax.reduce(scores)])
    margin = max(0.3 * (highest - lowest), 0.01)
    return max(lowest - margin, 0), highest + margin


def _in_order(values: list[object]) -> list[object]:
    return sorted(values, key=lambda value: (0, value, "") if isinstance(value, int | float) else (1, 0, str(value)))


def _shown(ranked: list[ScoredRun], appearance: Appearance, most: int) -> list[ScoredRun]:
    """Choose at most `most` runs: first those in --highlight or --order, and then the best of the others."""
    wanted = sorted(appearance.arranged(ranked), key=lambda run: not appearance.is_highlighted(run.name))[:most]
    return appearance.arranged(run for run in ranked if any(run is each for each in wanted))
