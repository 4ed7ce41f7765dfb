"""Reading reported scores: whole-benchmark figures quoted from a paper or an evaluation server, with no boxes."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from otbrun import published
from otbrun.benchmarks.catalogue import plain
from otbrun.benchmarks.dataset import Dataset
from otbrun.benchmarks.recognition import registered
from otbrun.core.errors import OtbrunError, did_you_mean
from otbrun.core.files import read_text
from otbrun.metrics.base import Measure

_SHIPPED = published.FOLDER / "reported.csv"
_COLUMNS = ("tracker", "benchmark", "score", "value", "source")
_LIMIT_MB = 8


class ReportedScore(NamedTuple):
    tracker: str
    benchmark: str
    """A data set's `key`."""
    score: str
    """A measure's `key`."""
    value: float
    source: str
    is_shipped: bool


def read_reported(files: Iterable[str], datasets: Sequence[Dataset]) -> list[ReportedScore]:
    """Read the scores in these CSV files. The name "shipped" stands for the file that comes with otbrun.

    Scores from that file are kept only for `datasets`. The user's own scores are kept for every benchmark.
    """
    known = [*datasets, *(Dataset(benchmark, Path(), {}) for benchmark in registered() if benchmark.targets)]
    scores: dict[tuple[object, ...], ReportedScore] = {}
    for path in (_SHIPPED if name == "shipped" else Path(name).expanduser() for name in files):
        for number, row in _rows(path):
            try:
                score = _parse(row, known, path == _SHIPPED)
                if scores.setdefault((*score[:3], score.is_shipped), score).value != score.value:
                    raise ValueError(f"{score.tracker} has another {score.score} on {score.benchmark} above; keep one")
            except ValueError as error:
                raise OtbrunError(f"{path}, line {number}: {error}") from None
    shown = {dataset.key for dataset in datasets}
    return [score for score in scores.values() if score.benchmark in shown or not score.is_shipped]


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Return each row with its line number.

    An optional header sets the order of the columns. Lines above it with too few fields are skipped as a title.
    """
    text = read_text(path, _LIMIT_MB)
    separator = max(",;\t|", key=lambda each: sum(line.count(each) >= len(_COLUMNS) - 1 for line in text.splitlines()))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    headings, lines = list(_COLUMNS), list[tuple[int, list[str]]]()
    try:
        for fields in ([" ".join(field.split()) for field in row] for row in reader):
            if {field.lower() for field in fields} >= set(_COLUMNS):
                headings = [field.lower() for field in fields]
                lines = [(number, each) for number, each in lines if sum(map(bool, each)) >= len(_COLUMNS) - 1]
            elif any(fields) and not fields[0].startswith("#"):
                lines.append((reader.line_num, fields))
    except csv.Error as error:
        raise OtbrunError(f"{path}, line {reader.line_num}: {error}; check its quotes") from None
    if not lines:
        raise OtbrunError(f"{path}: holds no scores; give it rows of {','.join(_COLUMNS)}")
    for number, fields in lines:
        if any(fields[len(headings) :]):
            raise OtbrunError(f"{path}, line {number}: has too many values; put text with a comma in double quotes")
    return [(number, dict(zip(headings, fields, strict=False))) for number, fields in lines]


def _parse(row: dict[str, str], datasets: Sequence[Dataset], is_shipped: bool) -> ReportedScore:
    if missing := [column for column in _COLUMNS if not row.get(column)]:
        raise ValueError(f"has no {missing[0]}; a row is {','.join(_COLUMNS)}")
    dataset = next((each for each in datasets if plain(row["benchmark"]) in (plain(each.key), plain(each.name))), None)
    if dataset is None:
        hint = did_you_mean(row["benchmark"], (each.key for each in datasets))
        raise ValueError(f"no benchmark is named '{row['benchmark']}'; {hint}")
    measures = dataset.benchmark.measures
    spellings = {plain(name): each for each in measures.values() for name in (each.key, each.heading, each.short)}
    if not (measure := spellings.get(plain(row["score"]))):
        raise ValueError(f"{dataset.name} has no score '{row['score']}'; choose from {', '.join(measures)}")
    value = _value(row["value"], measure)
    return ReportedScore(row["tracker"], dataset.key, measure.key, value, row["source"], is_shipped)


def _value(text: str, measure: Measure) -> float:
    """Parse a value. Papers often print fractions as percentages, so 69.1 is read as 0.691."""
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value <= (100 if measure.is_share else 1e9):
        raise ValueError(f"'{text:.30}' cannot be a value of {measure.key}; give a number such as 0.691 or 69.1")
    return round(value / 100, 12) if measure.is_share and (value > 1 or text.endswith("%")) else value
