"""Tables, plots, HTML reports, and frames rendered with their boxes."""
