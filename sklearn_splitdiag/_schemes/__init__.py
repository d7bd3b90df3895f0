"""Sizes, strata and groups; batches of random splits."""
