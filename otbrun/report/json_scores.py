"""Every score as JSON."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from otbrun.core.box import Floats
from otbrun.evaluation.comparison import Comparison, Evaluation
from otbrun.evaluation.scoring import ScoredRun
from otbrun.evaluation.seeds import spreads
from otbrun.evaluation.statistics import differences


def to_json(evaluations: Sequence[Evaluation]) -> str:
    objects = {evaluation.dataset.key: _evaluation(evaluation) for evaluation in evaluations}
    return json.dumps({"benchmarks": objects} if len(objects) > 1 else next(iter(objects.values())))


def _evaluation(evaluation: Evaluation) -> dict[str, Any]:
    trackers, reported = {}, defaultdict[str, dict[str, Any]](dict)
    for each in evaluation.reported:
        reported[each.tracker][each.score] = {"value": each.value, "source": each.source}
    for run, comparison in evaluation.own_comparisons():
        score = run.score(comparison.names)
        trackers[run.name] = _scores(run, comparison.names) | {
            "method": run.title,
            "timing": str(score.timing),
            "label": comparison.label,
            "partial": comparison.partial,
            **{f"{name}_curve": _curve(curve) for name, curve in score.curves.items()},
            "attributes": {tag: _scores(run, part.names) for tag, part in comparison.by_tag()},
            "per_sequence": {name: _scores(run, [name]) for name in comparison.names},
        }
    return {
        "dataset": evaluation.dataset.name,
        "benchmark": evaluation.dataset.benchmark.key,
        "protocol": evaluation.protocol,
        "selected": len(evaluation.selection.names),
        "notes": evaluation.notes,
        "trackers": trackers,
        "reported": reported,
        "comparisons": list(map(_comparison, evaluation.comparisons)),
    }


def _curve(values: Floats) -> list[float] | None:
    return values.tolist() if math.isfinite(values[0]) else None


def _scores(run: ScoredRun, names: Sequence[str]) -> dict[str, Any]:
    score = run.score(names)
    measures = {key: value if math.isfinite(value) else None for key, value in score.measures.items()}
    return {"sequences": len(names), **measures, "fps": score.fps}


def _comparison(comparison: Comparison) -> dict[str, Any]:
    return {
        "label": comparison.label,
        "sequences": comparison.names,
        "ranking": {run.name: _scores(run, comparison.names) for run in comparison.ranked_runs()},
        "seeds": [spread._asdict() for spread in spreads(comparison)],
        "baseline": comparison.baseline,
        "differences": {
            run.name: {
                **{key: interval._asdict() for key, interval in intervals.items()},
                "wins": dict(wins),
                "losses": dict(losses),
            }
            for run, intervals, wins, losses in differences(comparison)
        },
    }
