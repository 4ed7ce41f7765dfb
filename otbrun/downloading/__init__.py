"""Downloading and installing OTB2015."""
