"""Pooling the features inside boxes (RoI pooling)."""

from torch import Tensor

from otbrun.vision.patches import cell_centres


def pool(features: Tensor, centre: Tensor, sizes: Tensor, grid: int) -> Tensor:
    """Average `features` (N x channels x cells x cells) over a grid in each box: N x boxes x grid x grid x channels.

    The boxes share a `centre` (N x 2) and have `sizes` (N x boxes x 2), all as fractions of the map. The weights are
    Gaussian, because bilinear ones blur more between the map's cells than on them, and so would favour some sizes.
    """
    (count, channels, cells, _), boxes = features.shape, sizes.shape[1]
    grid_centres = centre[:, None, :, None] + sizes[..., None] * cell_centres(grid, centre.device)
    # A uniform distribution of width w has variance w^2 / 12. This adds the variances of one grid cell and two map
    # cells.
    variance = ((sizes / grid).square() + 2 / cells**2) / 12
    offsets = cell_centres(cells, centre.device) - grid_centres[..., None]
    # The lower limit avoids denormal numbers, which are slow.
    across, down = (-0.5 * offsets.square() / variance[..., None, None]).clamp_min(-30).softmax(-1).unbind(2)
    rows = down.flatten(1, 2) @ features.permute(0, 2, 3, 1).flatten(2)
    return across[:, :, None] @ rows.view(count, boxes, grid, cells, channels)
