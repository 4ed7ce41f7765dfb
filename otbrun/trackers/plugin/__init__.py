"""Plug-ins, which are users' own trackers: loading them, and recording which files their results depend on."""
