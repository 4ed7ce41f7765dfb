"""Tracking many targets in one batch, on a CPU or a GPU, for any tracker that is written with tensors."""
