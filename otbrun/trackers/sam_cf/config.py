from otbrun.core.tracker import Batch
from otbrun.trackers.base import Runtime
from otbrun.trackers.correlation.config import CorrelationConfig, WeightsSource
from otbrun.trackers.sam_cf.settings import SamCfSettings
from otbrun.vision.sam2.checkpoints import CHECKPOINTS


class SamCfConfig(SamCfSettings, CorrelationConfig):
    @property
    def revision(self) -> int:
        return 3

    @property
    def batch_on_cpu(self) -> int:
        return 4  # batching speeds up only the filter; on a CPU, SAM takes one target at a time

    @property
    def has_masks(self) -> bool:
        return True

    def preload(self) -> None:
        import otbrun.trackers.sam_cf.tracker  # noqa: F401

    def weights_sources(self) -> list[WeightsSource]:
        sam = WeightsSource(CHECKPOINTS[self.sam.checkpoint], self.sam.weights, "sam.weights")
        return [sam, *super().weights_sources()]

    def create_batch(self, runtime: Runtime) -> Batch:
        from otbrun.trackers.batching.batch import TensorBatch
        from otbrun.trackers.sam_cf.tracker import SamCf

        return TensorBatch(lambda: SamCf(self, runtime), runtime)
