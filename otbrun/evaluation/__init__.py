"""Scoring and comparing runs. Nothing in this package imports torch."""
