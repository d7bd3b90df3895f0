"""One call from a model and a table to a score that can be trusted."""
