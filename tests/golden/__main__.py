import numpy as np

from otbrun.core.boxfile import write_boxes
from otbrun.trackers.registry import shipped
from tests.golden import boxes, path, takes

for name in shipped():
    if not path(name).exists():
        write_boxes(path(name), np.concatenate([boxes(name, take) for take in range(takes(name))]))
        print(path(name))
