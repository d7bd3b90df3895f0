"""Words, HTML and plots from plain values. Nothing here knows a result class."""
