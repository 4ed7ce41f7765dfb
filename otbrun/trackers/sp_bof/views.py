"""What `otbrun inspect` shows of sp-bof and sp-bof-paper."""

from otbrun.core.box import Box
from otbrun.core.views import SEARCH_WINDOW, Chart, Map, Views
from otbrun.trackers.sp_bof.observation import Observation
from otbrun.trackers.sp_bof.settings import SharedSettings
from otbrun.vision.superpixels import Array


def views_of(observation: Observation, confidence: Array, similarities: Array, settings: SharedSettings) -> Views:
    """`confidence` has a value from 0 to 1 per superpixel. `similarities` are the two inputs of the occlusion test."""
    side = len(observation.image) * observation.pixel_size
    region = Box.of([*observation.origin, side, side])
    return {
        SEARCH_WINDOW: region,
        "superpixel confidence": Map(confidence[observation.labels] * observation.in_frame, region, (0, 1)),
        "similarity, occluded if both are under λ": Chart(
            {"superpixels": similarities[0], "BoF": similarities[1]},
            {"λ sp": settings.lambda_sp, "λ BoF": settings.lambda_bof},
        ),
    }
