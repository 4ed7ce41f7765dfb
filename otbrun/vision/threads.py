"""Setting torch's number of threads, inside a `with` block or for a network's forward passes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from otbrun.core.cores import FreeCores
from otbrun.vision.comparing import all_pairs


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    if count != before:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        if count != before:
            torch.set_num_threads(before)


class Threaded[Output]:
    """Runs a network with one thread per free core, up to `most`, and gives the same result as a single thread.

    Some kernels split their sums among threads, and so round differently. The first pass with each number of threads is
    therefore repeated with one thread. If any bit differs, all later passes use one thread.
    """

    def __init__(self, network: Callable[..., Output], most: int) -> None:
        self._network, self._cores, self._exact_counts = network, FreeCores(most), {1}

    def __call__(self, *inputs: Any) -> Output:
        with threads(count := self._cores.count()):
            output = self._network(*inputs)
        if count in self._exact_counts:
            return output
        with threads(1):
            expected = self._network(*inputs)
        if all_pairs(torch.equal, output, expected):
            self._exact_counts.add(count)
        else:
            self._cores = FreeCores(1)
        return expected
