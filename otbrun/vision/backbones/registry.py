"""The backbones that the setting `backbone` can name."""

from otbrun.vision.backbones.base import Backbone
from otbrun.vision.backbones.dinov2 import Dinov2Small
from otbrun.vision.backbones.resnet import Resnet18
from otbrun.vision.backbones.vgg import Vgg16, Vgg19

BACKBONES: dict[str, Backbone] = {backbone.name: backbone for backbone in (Vgg16(), Vgg19(), Resnet18(), Dinov2Small())}
