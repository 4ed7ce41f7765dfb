"""Reading and running experiment files."""
