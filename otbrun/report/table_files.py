"""Writing tables to files, and the layout of a report's folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from otbrun.core.files import write_text
from otbrun.evaluation.comparison import Comparison, Evaluation
from otbrun.report.appearance import Appearance
from otbrun.report.formats import as_csv, as_markdown
from otbrun.report.latex import as_latex
from otbrun.report.summary import summary_tables
from otbrun.report.table import Table
from otbrun.report.tables import Tables


class Section(NamedTuple):
    """A part of a report: one comparison, or the summary of all of them if `comparison` is None."""

    comparison: Comparison | None = None
    folder: Path = Path()
    """Relative to the report's folder."""
    number: int = 1

    def named(self, name: str) -> str:
        """The files of a data set's second comparison end in -2, and so on."""
        return f"{name}-{self.number}" if self.number > 1 else name

    def table_path(self, table: Table, suffix: str) -> Path:
        return self.folder / (self.named(table.name) + suffix)

    def tables(self, evaluations: Sequence[Evaluation], appearance: Appearance, for_paper: bool) -> list[Table]:
        if self.comparison:
            return Tables(self.comparison, appearance, for_paper).all(per_sequence=True)
        return summary_tables(evaluations, appearance, for_paper)


def sections_of(evaluations: Sequence[Evaluation]) -> Iterator[Section]:
    """If several data sets were scored, each has a folder of its own."""
    yield Section()
    scored = [evaluation for evaluation in evaluations if evaluation.comparisons]
    for evaluation in scored:
        folder = Path(evaluation.dataset.key if len(scored) > 1 else "")
        yield from (Section(each, folder, number) for number, each in enumerate(evaluation.comparisons, 1))


def write_tables(
    section: Section, evaluations: Sequence[Evaluation], appearance: Appearance, folder: Path
) -> list[Table]:
    """Write a section's tables as CSV, Markdown and LaTeX. Return the on-screen versions, for the HTML page."""
    tables = section.tables(evaluations, appearance, for_paper=False)
    for table in tables:
        write_text(folder / section.table_path(table, ".csv"), as_csv(table))
        write_text(folder / section.table_path(table, ".md"), as_markdown(table))
    for table in section.tables(evaluations, appearance, for_paper=True):
        write_text(folder / section.table_path(table, ".tex"), as_latex(table))
    return tables
