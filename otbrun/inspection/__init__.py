"""Failure analysis: where a tracker lost its target, and its internal state at that point."""
