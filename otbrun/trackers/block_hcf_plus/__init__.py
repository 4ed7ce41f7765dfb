"""Correlation filters with size estimation, long-term occlusion handling, re-detection and distractor rejection."""
