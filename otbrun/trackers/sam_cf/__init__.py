"""sam-cf: a correlation filter identifies and locates the target, and SAM 2.1 segments it."""
