"""Scores computed from boxes and their ground truth, independent of files, runs and benchmarks."""
