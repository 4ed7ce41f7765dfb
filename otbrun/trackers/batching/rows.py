"""Operations on a batched state: nested tuples and dicts of tensors, each with one row per target."""

from collections.abc import Callable
from typing import Any

import optree
from torch import Tensor


def map_tensors[State](function: Callable[..., Any], state: State, *others: State) -> State:
    """`state` with `function` applied to each tensor, and to its counterparts in `others`."""
    trees: Any = (state, *others)
    mapped: Any = optree.tree_map(function, *trees)
    return mapped


def rows_of[State](state: State, which: slice | Tensor) -> State:
    """The selected rows of `state`. A slice gives a view, so changing the result also changes `state`."""
    return map_tensors(lambda tensor: tensor[which], state)


def copy_into[State](state: State, new: State) -> None:
    """Copy `new` into `state` in place, because CUDA graphs refer to the state's tensors by address."""
    map_tensors(Tensor.copy_, state, new)


def tensors_in(state: Any) -> list[Tensor]:
    return optree.tree_leaves(state)
