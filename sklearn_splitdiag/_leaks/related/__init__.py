"""Test rows with relatives in training: of one entity, source, time or place."""

from .old import KINDS as KINDS
from .old.finding_groups import find_groups

__all__ = ["find_groups"]
