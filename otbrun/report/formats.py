"""Writing a table as Markdown or CSV. Names are escaped, so that they are never read as markup or formulas."""

import csv
import io
import re

from otbrun.core.files import as_csv_text
from otbrun.report.table import Cell, Reported, Table, is_known


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.splitlines()))

    places = table.places()
    heading = [escape(column.full_heading) for column in table.columns]
    rule = ["--:" if column.format else "---" for column in table.columns]
    body = [
        [f"**{escape(text)}**" if places.get((r, c)) == 1 else escape(text) for c, text in enumerate(line)]
        for r, line in enumerate(table.text())
    ]
    lines = "".join(f"| {' | '.join(line)} |\n" for line in (heading, rule, *body))
    return f"{escape(table.title)}\n\n{lines}" + "".join(f"\n{escape(note)}\n" for note in table.notes)


def as_csv(table: Table) -> str:
    """Write numbers at full precision. CSV has no title or daggers, so the columns Scope and Reported replace them."""
    headings = [column.full_heading for column in table.columns]
    rows: list[list[Cell]] = [[*headings, "Scope"], *([*row, table.title] for row in table.rows)]
    reported = [
        [name for name, cell in zip(headings, row, strict=True) if isinstance(cell, Reported)] for row in table.rows
    ]
    if any(reported):
        for row, names in zip(rows, [["Reported"], *reported], strict=True):
            row.append("; ".join(names))
    out = io.StringIO()
    csv.writer(out).writerows(map(_in_csv, row) for row in rows)
    return out.getvalue()


def _in_csv(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return as_csv_text(cell)
    return cell if is_known(cell) else None
