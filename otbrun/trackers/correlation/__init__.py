"""The features and filters that the correlation trackers share."""
