"""The base config of the correlation trackers. It finds their weights and chooses their numeric precision."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from otbrun.core.digests import file_digest
from otbrun.core.method import Method
from otbrun.core.tracker import Tracker
from otbrun.trackers.base import Runtime, Single, TrackerConfig
from otbrun.trackers.correlation.settings import CorrelationSettings
from otbrun.vision.backbones import weights
from otbrun.vision.backbones.base import Pretrained
from otbrun.vision.libraries import require


class WeightsSource(NamedTuple):
    network: Pretrained
    local: str | None
    setting: str
    """The name of the setting that holds `local`, for error messages."""


class CorrelationConfig(CorrelationSettings, TrackerConfig):
    @property
    def batched(self) -> bool:
        return True

    def can_use_gpu(self) -> bool:
        return True

    def preload(self) -> None:
        import otbrun.trackers.batching.batch  # noqa: F401

    def weights_sources(self) -> list[WeightsSource]:
        return [WeightsSource(each.backbone, each.weights, each.weights_setting) for each in self.used_networks]

    def prepare(self) -> None:
        require("a tracker with a network", "torch", "torchvision", "transformers")
        for network, path in self._weight_files().items():
            weights.calibration(network, path)  # rejects a wrong weights file before the run is created

    def method(self) -> Method:
        files = self._weight_files()
        digests = {network.name: file_digest(path) for network, path in files.items()}
        return replace(super().method(), weights=digests, title=" + ".join(network.title for network in files))

    def choose_precision(self, device: str, fixed: dict[str, str] | None) -> dict[str, str]:
        from otbrun.vision.backbones import precision

        networks = [source.network for source in self.weights_sources()]
        chosen = fixed or {
            each.name: precision.choose(self.precision, device, each.has_integer_form) for each in networks
        }
        for name in chosen.values():
            precision.check(name, device)
        return chosen

    def create(self, runtime: Runtime) -> Tracker:
        return Single(self.create_batch(runtime))

    def _weight_files(self) -> dict[Pretrained, Path]:
        return {source.network: weights.locate(*source) for source in self.weights_sources()}
