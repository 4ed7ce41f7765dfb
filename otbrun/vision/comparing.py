"""Comparing two results of one computation."""

from collections.abc import Callable
from typing import Any

import optree


def all_pairs(test: Callable[[Any, Any], bool], tensors: Any, others: Any) -> bool:
    """Whether `test` holds for each tensor and its counterpart, however deeply they are nested."""
    return all(map(test, optree.tree_leaves(tensors), optree.tree_leaves(others), strict=True))
