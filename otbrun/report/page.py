"""Writing a report: a self-contained HTML page, and its tables and figures as files for a paper."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from otbrun.evaluation.comparison import Evaluation, all_notes, scored_runs
from otbrun.evaluation.score import Score
from otbrun.report.appearance import Appearance
from otbrun.report.figure_files import Drawing, draw, report_drawings
from otbrun.report.html import as_base64, data_url, write_page
from otbrun.report.table import Table
from otbrun.report.table_files import Section, sections_of, write_tables
from otbrun.store.tracks import Flags, frames_path, spans

PAGE, FIGURES = "index.html", "figures"
"""Names inside a report's folder."""
_TIMELINE_POINTS = 12_000_000  # the limit for the whole page; enough for every frame of 200 runs on OTB2015


def write_report(
    evaluations: Sequence[Evaluation],
    appearance: Appearance,
    folder: Path,
    named: Sequence[Drawing] = (),
    notes: Sequence[str] = (),
) -> None:
    """Write a report in `folder`. The `named` figures, from an experiment, come first on the page."""
    sections = list(sections_of(evaluations))
    named_paths = {drawing.path("") for drawing in named}
    drawings = [
        (section, drawing._replace(folder=section.folder / FIGURES))
        for section in sections
        for drawing in (_drawings(section, appearance) if section.comparison else named)
        if not section.comparison or section.folder / drawing.path("") not in named_paths
    ]
    pictures = draw([drawing for _, drawing in drawings], folder)
    parts = [
        {
            "label": section.comparison.label if section.comparison else "Summary",
            "tables": [_table(section, each) for each in write_tables(section, evaluations, appearance, folder)],
            "figures": [
                _figure(drawing, picture)
                for (owner, drawing), picture in zip(drawings, pictures, strict=True)
                if owner is section
            ],
        }
        for section in sections
    ]
    write_page(
        folder / PAGE,
        "page.html",
        sections=[part for part in parts if part["tables"] or part["figures"]],
        benchmarks=[evaluation.dataset.benchmark for evaluation in evaluations if evaluation.comparisons],
        has_partial_runs=any(len(evaluation.comparisons) > 1 for evaluation in evaluations),
        notes=[*notes, *all_notes(evaluations)],
        protocol=evaluations[0].protocol,
        timelines=_timelines(evaluations, appearance),
    )


def _drawings(section: Section, appearance: Appearance) -> list[Drawing]:
    """Return a section's figures.

    Only a report on one benchmark has separate plots for each attribute. Six benchmarks would need about 200.
    """
    assert section.comparison
    drawings = report_drawings(section.comparison, appearance, each_attribute=section.folder == Path())
    return [each._replace(name=section.named(each.name)) for each in drawings]


def _figure(drawing: Drawing, picture: bytes) -> dict[str, Any]:
    return {
        "place": drawing.place,
        "is_wide": len(drawing.panels) > 1,
        "description": "; ".join(dict.fromkeys(panel.title for panel in drawing.panels)),
        "caption": drawing.caption,
        "source": data_url(picture, "image/svg+xml"),
        "pdf": drawing.path(".pdf").as_posix(),
    }


def _table(section: Section, table: Table) -> dict[str, Any]:
    places = table.places()
    return table._asdict() | {
        "groups": table.groups(),
        "rows": [
            [(text, places.get((r, c)) == 1) for c, text in enumerate(line)] for r, line in enumerate(table.text())
        ],
        "path": section.table_path(table, "").as_posix(),
    }


def _timelines(evaluations: Sequence[Evaluation], appearance: Appearance) -> dict[str, Any]:
    runs = appearance.arranged(run for run in scored_runs(evaluations) if run.stored)
    styles = appearance.styles([run.name for run in runs])
    scored = [{run.name: run.sequences for run, _ in each.own_comparisons() if run.stored} for each in evaluations]
    frames = sum(len(score.overlap) for each in scored for scores in each.values() for score in scores.values())
    step, sequences = math.ceil(frames / _TIMELINE_POINTS), []
    for evaluation, scores in zip(evaluations, scored, strict=True):
        for name, sequence in evaluation.dataset.sequences.items():
            found = [scores.get(run.name, {}).get(name) for run in runs]
            if any(found):
                title = f"{evaluation.dataset.name}: {name}" if len(evaluations) > 1 else name
                strips = [score and _timeline(score, step) for score in found]
                sequences.append({"name": title, "first": sequence.first_number, "runs": strips})
    titles = [{"title": appearance.title(run), "colour": styles[run.name].colour} for run in runs]
    return {"step": step, "runs": titles, "sequences": sequences}


def _timeline(score: Score, step: int) -> dict[str, Any]:
    """Return the data for one IoU strip: the lowest IoU of every `step` frames, in hundredths, as one byte each."""
    hundredths = np.frombuffer(score.overlap, np.uint8)
    flags = Flags.read(score.track, len(hundredths)) if score.track and frames_path(score.track).exists() else None
    return {
        "iou": as_base64(np.minimum.reduceat(hundredths, np.arange(0, len(hundredths), step)).tobytes()),
        "frames": len(hundredths),
        "start": score.start,
        "occluded": spans(flags.occluded | flags.lost) if flags else [],
    }
