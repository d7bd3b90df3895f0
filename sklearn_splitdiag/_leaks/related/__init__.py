"""Test rows with relatives in training: of one entity, source, time or place.

All four kinds apply the test in `moran`, each to its own links.
"""
