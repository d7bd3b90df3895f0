"""Run the tests of false-alarm rates with many times their usual draws.

Each holds its rate to the central 99.9% of a binomial, which more draws make narrower.

    python benchmarks/false_alarms.py [--times 8]
"""

import argparse
import os
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1] / "tests"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=8)
    os.environ["SPLITDIAG_DRAWS"] = str(parser.parse_args().times)
    files = [
        str(path)
        for path in sorted(TESTS.rglob("test_*.py"))
        if "from simulations import draws" in path.read_text(encoding="utf-8")
    ]
    sys.exit(pytest.main(["-q", *files]))
