import numpy as np
import pytest

from otbrun.core.boxfile import read_boxes
from otbrun.trackers.registry import shipped
from tests import golden
from tests.support import tracker_cases


@pytest.mark.parametrize("name", tracker_cases(*shipped()))
@pytest.mark.slow
def test_boxes_change_only_with_the_trackers_revision(name):
    recorded = [np.split(read_boxes(path), golden.takes(name)) for path in golden.recordings(name)]
    errors = (
        np.abs(golden.boxes(name, take) - boxes).max((1, 2)) for take, boxes in enumerate(zip(*recorded, strict=True))
    )
    assert any(each.min() < 0.02 for each in errors), (
        "the boxes have changed; if that is meant, raise the tracker's revision and run: python -m tests.golden"
    )
