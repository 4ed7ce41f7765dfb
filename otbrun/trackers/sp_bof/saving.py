"""Saving a tracker's attributes as plain data. Restoring creates objects only of the classes in `state_classes`."""

from typing import Any, ClassVar

import numpy as np

from otbrun.core.tracker import State

_NOT_STATE = ("_settings", "_bins", "_last_seen")


class SavedAttributes:
    state_classes: ClassVar[tuple[Any, ...]]
    _settings: Any

    def save(self) -> State:
        return self._attributes(self)

    def restore(self, state: State) -> None:
        vars(self).update({name: self._from_data(value) for name, value in state.items()})

    def _attributes(self, owner: Any) -> State:
        attributes = owner._asdict() if isinstance(owner, tuple) else vars(owner)  # type: ignore[attr-defined]
        return {name: self._as_data(value) for name, value in attributes.items() if name not in _NOT_STATE}

    def _as_data(self, value: Any) -> Any:
        if isinstance(value, self.state_classes):
            return {"class": type(value).__name__, "attributes": self._attributes(value)}
        if isinstance(value, np.random.Generator):
            return {"random": value.bit_generator.state}
        if isinstance(value, np.generic):  # keep the type: a numpy scalar and a Python float round differently
            return {"scalar": np.asarray(value)}
        return list(map(self._as_data, value)) if isinstance(value, list) else value

    def _from_data(self, data: Any) -> Any:
        match data:
            case {"class": name, "attributes": saved}:
                (kind,) = (each for each in self.state_classes if each.__name__ == name)
                attributes = {key: self._from_data(value) for key, value in saved.items()}
                if issubclass(kind, tuple):
                    return kind(**attributes)
                vars(instance := object.__new__(kind)).update(attributes, _settings=self._settings)
                return instance
            case {"random": state}:
                random = np.random.default_rng()
                random.bit_generator.state = state
                return random
            case {"scalar": array}:
                return array[()]
        return list(map(self._from_data, data)) if isinstance(data, list) else data
