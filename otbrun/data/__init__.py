"""Frames: image files, video, and generated clips."""
