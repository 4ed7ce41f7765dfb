"""Running trackers on the available devices, and storing their results."""
