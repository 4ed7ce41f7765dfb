from otbrun.core.tracker import Batch
from otbrun.trackers.base import Runtime
from otbrun.trackers.block_hcf_plus.settings import BlockHcfPlusSettings
from otbrun.trackers.correlation.config import CorrelationConfig


class BlockHcfPlusConfig(BlockHcfPlusSettings, CorrelationConfig):
    @property
    def revision(self) -> int:
        return 3

    @property
    def batch_on_cpu(self) -> int:
        # A step is hundreds of small operations, and each takes hardly longer for several targets than for one.
        return 8 if all(network.backbone.is_light for network in self.used_networks) else 4

    def create_batch(self, runtime: Runtime) -> Batch:
        from otbrun.trackers.batching.batch import TensorBatch
        from otbrun.trackers.block_hcf_plus.tracker import BlockHcfPlus

        return TensorBatch(lambda: BlockHcfPlus(self, runtime), runtime)
