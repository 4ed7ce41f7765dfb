"""OTB's overlap and AUC in plain Python, with no code from otbrun, for working out what a score should be."""

from statistics import mean

# MATLAB builds 0:0.05:1 from both ends, and the last bit of a threshold decides ties.
THRESHOLDS = [k * 0.05 for k in range(10)] + [0.5] + [1 - (20 - k) * 0.05 for k in range(11, 21)]
# The ground truth of the `clips` fixture, as its files hold it.
TRUTH = {
    name: [(201 + dx * step, 141 + dy * step, 56, 64) for step in range(length)]
    for name, length, dx, dy in (("east", 24, 3, 0), ("north", 16, 0, -3), ("west", 12, -3, 1))
}


def iou(box, other):
    width, height = (
        max(0, min(box[axis] + box[axis + 2], other[axis] + other[axis + 2]) - max(box[axis], other[axis]))
        for axis in (0, 1)
    )
    return width * height / (box[2] * box[3] + other[2] * other[3] - width * height)


def overlaps(boxes, truth):
    """The IoU in each frame. The first box is replaced by the ground truth."""
    return [1, *(iou(box, true) for box, true in zip(boxes[1:], truth[1:], strict=True))]


def auc(ious):
    """The mean, over the 21 thresholds, of the share of frames whose IoU is above the threshold."""
    return mean(int(each > threshold) for each in ious for threshold in THRESHOLDS)


def still_auc(clip, shift=0):
    """The AUC of plugins.Still, which repeats the first box, `shift` pixels to the right."""
    truth = TRUTH[clip]
    x, y, w, h = truth[0]
    return auc(overlaps([(x + shift, y, w, h)] * len(truth), truth))
