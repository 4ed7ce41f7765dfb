from otbrun.core.box import Box
from otbrun.core.tracker import Batch, Tracker
from otbrun.trackers.base import Runtime, TrackerConfig
from otbrun.trackers.sp_bof.settings import PaperSettings, SpBofSettings
from otbrun.vision.libraries import require_contrib


class _SuperpixelConfig(TrackerConfig):
    def prepare(self) -> None:
        require_contrib(self.tracker)

    def preload(self) -> None:
        import otbrun.vision.codebook  # noqa: F401

    def create_batch(self, runtime: Runtime) -> Batch:
        from otbrun.core.photos import PHOTOS, photo

        # Warm up, so that the libraries' one-time initialisation is not counted as tracking time.
        self.create(runtime).init(photo(PHOTOS[0]), Box.around(256, 256, 64, 64))
        return super().create_batch(runtime)


class SpBofConfig(SpBofSettings, _SuperpixelConfig):
    def create(self, runtime: Runtime) -> Tracker:
        from otbrun.trackers.sp_bof.tracker import SpBof

        return SpBof(self, runtime.seed)


class SpBofPaperConfig(PaperSettings, _SuperpixelConfig):
    def create(self, runtime: Runtime) -> Tracker:
        from otbrun.trackers.sp_bof.paper import SpBofAsPrinted

        return SpBofAsPrinted(self, runtime.seed)
