"""The image operations that trackers are built from."""
