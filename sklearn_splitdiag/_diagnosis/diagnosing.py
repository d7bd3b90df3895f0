"""A name that is on its way out."""

from .distance_test import DistanceTest as DistanceTest
