from otbrun.core.tracker import Batch
from otbrun.trackers.base import Runtime
from otbrun.trackers.block_hcf.settings import BlockHcfSettings
from otbrun.trackers.correlation.config import CorrelationConfig


class BlockHcfConfig(BlockHcfSettings, CorrelationConfig):
    def create_batch(self, runtime: Runtime) -> Batch:
        from otbrun.trackers.batching.batch import TensorBatch
        from otbrun.trackers.block_hcf.tracker import BlockHcf

        return TensorBatch(lambda: BlockHcf(self, runtime), runtime)
