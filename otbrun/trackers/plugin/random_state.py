"""The random generators that a plug-in may use: Python's, numpy's and, if it is imported, torch's."""

import random
import sys

import numpy as np


def seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


class RandomState:
    """A snapshot of the state of the random generators."""

    def __init__(self, seed: int) -> None:
        self._seed, self._python, self._numpy = seed, random.getstate(), np.random.get_state()  # noqa: NPY002
        torch = sys.modules.get("torch")
        self._torch = torch.get_rng_state() if torch else None
        self._cuda = torch.cuda.get_rng_state_all() if torch and torch.cuda.is_initialized() else None

    def restore(self) -> None:
        seed_all(self._seed)  # covers generators that were not yet initialised when the snapshot was taken
        random.setstate(self._python)
        np.random.set_state(self._numpy)  # noqa: NPY002
        if self._torch is not None:
            sys.modules["torch"].set_rng_state(self._torch)
        if self._cuda is not None:
            sys.modules["torch"].cuda.set_rng_state_all(self._cuda)
