"""Boxes, the tracker interface, configs and errors."""
