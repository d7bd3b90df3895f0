"""How many draws a test of a false-alarm rate takes."""

import os


def draws(count):
    """Give a quick count, or the multiple that benchmarks/false_alarms.py asks for."""
    return count * int(os.environ.get("SPLITDIAG_DRAWS", "1"))
