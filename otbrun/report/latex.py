"""Writing a table as LaTeX. Names are escaped, unless the user gave them as LaTeX."""

import re
from collections.abc import Iterator

from otbrun.report.summary import SOURCE
from otbrun.report.table import REPORTED_MARK, TICK, Latex, Table

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
}
# pdfLaTeX has Greek letters only in maths mode. Labels often use them for settings, as in θ = 1.3.
_GREEK_LETTERS = "αβγδεζηθικλμνξπρσςτυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma varsigma tau upsilon "
    "phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_ESCAPES |= {letter: f"$\\{name}$" for letter, name in zip(_GREEK_LETTERS, _GREEK_NAMES.split(), strict=True)}
# LaTeX has no commands for the Greek letters that look like Latin ones.
_ESCAPES |= dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True))  # noqa: RUF001
_ESCAPES |= {TICK: r"\checkmark{}", REPORTED_MARK: r"$^\dagger$"}
_MARKS = {1: r"\textbf{{{}}}", 2: r"\underline{{{}}}"}
_CHARACTERS_PER_COLUMN = 42  # a width, gaps included, that always fits one column of a two-column paper


def escape(text: str) -> str:
    return text if isinstance(text, Latex) else re.sub(r"-(?=-)", "-{}", text.translate(str.maketrans(_ESCAPES)))


def is_wide(table: Table) -> bool:
    """Whether the table may be too wide for one column of a two-column paper."""
    columns = zip(table.columns, *table.text(), strict=True)
    widths = [max(map(len, (column.heading, *cells))) + 2 for column, *cells in columns if column != SOURCE]
    return sum(widths) > _CHARACTERS_PER_COLUMN


def as_latex(table: Table) -> str:
    """Return only the tabular, since the author writes the caption. The title and any sources go in LaTeX comments."""
    comments = [table.title, r"Needs \usepackage{booktabs}.", *table.notes]
    if table.columns[-1] == SOURCE:
        comments += [f"{row[0]}: {row[-1]}" for row in table.rows if row[-1]]
        table = table.with_columns(range(len(table.columns) - 1))
    alignment = "".join("c" if each.format == "s" else "r" if each.format else "l" for each in table.columns)
    lines = [rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule", *_headings(table), r"\midrule", *_body(table)]
    lines.append(r"\bottomrule")
    if any(note.startswith(REPORTED_MARK) for note in table.notes):
        lines.append(rf"\multicolumn{{{len(table.columns)}}}{{@{{}}l}}{{\footnotesize $^\dagger$As reported.}} \\")
    lines.append(r"\end{tabular}%")
    if is_wide(table):
        comments.append(r"With \usepackage{graphicx}, it shrinks if it is wider than the line.")
        fit = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        lines = [r"{\setlength{\tabcolsep}{4pt}\providecommand{\resizebox}[3]{#3}%", fit, *lines, "}}%"]
    if any(cell is True for row in table.rows for cell in row):
        lines = [r"{\providecommand{\checkmark}{$\surd$}%", *lines, "}%"]
    return "\n".join([*(f"% {' '.join(comment.split())}" for comment in comments), *lines, ""])


def _headings(table: Table) -> Iterator[str]:
    if any(column.group for column in table.columns):
        groups = table.groups()
        yield _row([rf"\multicolumn{{{len(indices)}}}{{c}}{{{escape(name)}}}" for name, indices in groups])
        yield " ".join(rf"\cmidrule(l){{{indices[0] + 1}-{indices[-1] + 1}}}" for name, indices in groups if name)
    yield _row([escape(column.heading) for column in table.columns])
    if any(column.remark for column in table.columns):
        yield _row([column.remark and rf"{{\scriptsize {escape(column.remark)}}}" for column in table.columns])


def _body(table: Table) -> Iterator[str]:
    places = table.places()

    def cell(text: str, row: int, column: int) -> str:
        if not table.columns[column].format:
            return "--" if table.rows[row][column] is None else escape(text)
        if text == "-":
            return "--"
        number = re.sub(r"(?<!\w)-(?=\d)", "$-$", escape(text.removesuffix(REPORTED_MARK)))
        mark = r"\rlap{$^\dagger$}" if text.endswith(REPORTED_MARK) else ""  # zero width keeps digits aligned
        return _MARKS.get(places.get((row, column), 0), "{}").format(number) + mark

    for row, line in enumerate(table.text()):
        if table.footer_rows and row == len(table.rows) - table.footer_rows:
            yield r"\midrule"
        yield _row([cell(text, row, column) for column, text in enumerate(line)])


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
