"""Writing a paper's results section: LaTeX floats that include a report's main tables and figures."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from otbrun.evaluation.comparison import Evaluation
from otbrun.report.appearance import Appearance
from otbrun.report.latex import escape, is_wide
from otbrun.report.table import Table
from otbrun.report.table_files import Section, sections_of
from otbrun.report.tables import Tables

FILE_NAME = "results-section.tex"
_PREAMBLE = r"""% Needs \usepackage{booktabs,graphicx}. If this file is not in your paper's folder, say where it is:
% \newcommand{\resultsfolder}{results/reports/paper}
\providecommand{\resultsfolder}{.}
"""


class Picture(NamedTuple):
    path: Path
    """Relative to the report's folder."""
    caption: str
    is_wide: bool


def results_section(evaluations: Sequence[Evaluation], appearance: Appearance, pictures: Sequence[Picture]) -> str:
    floats = [_table(section, table) for section, table in _main_tables(evaluations, appearance)]
    return "\n".join([_PREAMBLE, *floats, *map(_figure, pictures)])


def _main_tables(evaluations: Sequence[Evaluation], appearance: Appearance) -> Iterator[tuple[Section, Table]]:
    """The summary, and each benchmark's main score by attribute."""
    summary, *sections = sections_of(evaluations)
    tables = summary.tables(evaluations, appearance, for_paper=True)
    yield from ((summary, table) for table in tables)
    has_overall = any(table.name == "overall" for table in tables)
    for section in sections:
        if section.comparison and section.number == 1:
            by_attribute = f"attributes-{appearance.main_measure(section.comparison.benchmark).key}"
            wanted = {by_attribute} if has_overall else {"ranking", by_attribute}
            own = Tables(section.comparison, appearance, for_paper=True).all(per_sequence=False)
            yield from ((section, table) for table in own if table.name in wanted)


def _table(section: Section, table: Table) -> str:
    path, meanings = (
        section.table_path(table, ".tex"),
        [f"{c.heading}: {c.meaning}" for c in table.columns if c.meaning],
    )
    caption = " ".join([f"{table.title}.", *table.notes, *([f"{'; '.join(meanings)}."] if meanings else [])])
    lines = [_caption(caption, "tab", path), r"\smallskip\small", rf"\input{{\resultsfolder/{path.as_posix()}}}"]
    return _float("table", is_wide(table), lines)


def _figure(picture: Picture) -> str:
    size = r"width=\linewidth,height=0.85\textheight,keepaspectratio"
    graphics = rf"\includegraphics[{size}]{{\resultsfolder/{picture.path.as_posix()}}}"
    return _float("figure", picture.is_wide, [graphics, _caption(picture.caption, "fig", Path(picture.path.name))])


def _caption(text: str, kind: str, path: Path) -> str:
    label = re.sub(r"[^A-Za-z0-9]+", "-", path.with_suffix("").as_posix())
    return rf"\caption{{{escape(' '.join(text.split()))}}}\label{{{kind}:{label}}}"


def _float(kind: str, spans_both_columns: bool, lines: list[str]) -> str:
    environment = f"{kind}*" if spans_both_columns else kind
    return "\n".join([rf"\begin{{{environment}}}[tp]", r"\centering", *lines, rf"\end{{{environment}}}", ""])
