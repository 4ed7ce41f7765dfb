"""The trackers, and the code that creates a tracker from its config."""
