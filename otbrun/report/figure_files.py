"""Choosing the figures that a command draws, and saving them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from otbrun.core.forking import forked_map
from otbrun.evaluation.comparison import Comparison, Evaluation
from otbrun.evaluation.seeds import with_seeds_averaged
from otbrun.evaluation.sweeps import find_sweeps
from otbrun.metrics.base import Metric
from otbrun.report.appearance import Appearance
from otbrun.report.figures import encode, figure_of, save
from otbrun.report.fonts import fonts_for
from otbrun.report.panels import Panel
from otbrun.report.plots import MOST_LINES_IN_GRID, curve_panel, radar_panel, speed_panels, sweep_panel

RADAR = "radar"
_MOST_PROCESSES = 8


class Drawing(NamedTuple):
    """A figure that is yet to be drawn."""

    name: str
    panels: list[Panel]
    place: Literal["overall", "attributes", None] = None
    """The part of the report's page that shows the figure, or None if the page does not show it."""
    per_row: int = 2
    caption: str = ""
    folder: Path = Path()
    """Relative to the folder that all figures are saved in."""

    def path(self, suffix: str) -> Path:
        return self.folder / (re.sub(r"[^\w+=.-]+", "-", self.name).lstrip(".") + suffix)


def save_plots(evaluations: Sequence[Evaluation], appearance: Appearance, folder: Path) -> list[Path]:
    """Save the main plots of each comparison as PNG and PDF, and return the paths of the PNGs."""
    drawings = [
        Drawing(f"{stem}_{metric.name}", [panel])
        for evaluation in evaluations
        for comparison, stem in zip(map(with_seeds_averaged, evaluation.comparisons), evaluation.stems(), strict=True)
        for metric, panel in _main_panels(comparison, appearance).items()
    ]
    draw(drawings, folder, (".png", ".pdf"))
    return [folder / drawing.path(".png") for drawing in drawings]


def report_drawings(comparison: Comparison, appearance: Appearance, each_attribute: bool) -> Iterator[Drawing]:
    """Yield a comparison's figures for the report.

    With `each_attribute`, each attribute gets its own plots. Otherwise the attributes appear only in grids, one for
    each metric, and the page shows the first grid.
    """
    comparison = with_seeds_averaged(comparison)
    main_panels = _main_panels(comparison, appearance)
    for metric, panel in main_panels.items():
        yield Drawing(metric.name, [panel], "overall")
    if radar := radar_panel(comparison, appearance):
        yield Drawing(RADAR, [radar], "overall")
    for kind, panel in speed_panels(comparison, appearance):
        yield Drawing(f"speed-{kind}", [panel], "overall")
    yield from sweep_drawings(comparison, appearance)

    parts = {tag: part for tag, part in comparison.by_tag() if part.names != comparison.names}
    for tag, part in parts.items() if each_attribute else ():
        for metric in main_panels:
            panel, meaning = curve_panel(part, metric, appearance), comparison.benchmark.meaning_of(tag)
            yield Drawing(f"{metric.name}-{tag}", [panel], "attributes", caption=meaning.capitalize())
    attributes = [part for tag, part in parts.items() if tag not in comparison.benchmark.subsets]
    for number, metric in enumerate(main_panels if len(attributes) > 1 else ()):
        panels = [curve_panel(part, metric, appearance, MOST_LINES_IN_GRID) for part in attributes]
        yield Drawing(f"{metric.name}-attributes", panels, None if each_attribute or number else "attributes", 3)


def _main_panels(comparison: Comparison, appearance: Appearance) -> dict[Metric, Panel]:
    panels = {metric: curve_panel(comparison, metric, appearance) for metric in comparison.benchmark.plotted}
    return {metric: panel for metric, panel in panels.items() if panel.lines}


def sweep_drawings(comparison: Comparison, appearance: Appearance) -> Iterator[Drawing]:
    names: list[str] = []
    for sweep in find_sweeps(comparison.runs):
        names.append(f"sweep-{sweep.name}")
        number = names.count(names[-1])
        yield Drawing(
            f"{names[-1]}_{number}" if number > 1 else names[-1],
            [sweep_panel(sweep, comparison, appearance)],
            "overall",
        )


def draw(drawings: Sequence[Drawing], folder: Path, suffixes: Sequence[str] = (".pdf",)) -> list[bytes]:
    """Save the drawings in `folder`, in parallel. Return each one's SVG, or b"" if the page does not show it."""

    def draw_one(drawing: Drawing) -> bytes:
        figure = figure_of(drawing.panels, drawing.per_row)
        for suffix in suffixes:
            save(figure, folder / drawing.path(suffix))
        return encode(figure, "svg") if drawing.place else b""

    # Look up the fonts before forking, so that a missing font is reported only once.
    panels = [panel for drawing in drawings for panel in drawing.panels]
    fonts_for("".join(panel.title + "".join(line.label for line in panel.lines) for panel in panels))
    return forked_map(draw_one, drawings, _MOST_PROCESSES)
