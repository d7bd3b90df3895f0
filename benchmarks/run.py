"""Run the named benchmarks, or all of them, each in a process of its own."""

import argparse
import subprocess
import sys
from pathlib import Path

NAMES = [
    "speed",
    "schemes",
    "balanced",
    "designed",
    "scale",
    "release",
    "overhead",
    "audit",
    "audit_schemes",
    "false_alarms",
    "leaks",
    "related",
    "features",
    "features_tracing",
    "scores",
    "cross_validation",
    "spatial",
    "weights",
    "forward",
    "labels",
    "yardstick",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    for name in parser.parse_args().names:
        subprocess.run(
            [sys.executable, Path(__file__).with_name(f"{name}.py")], check=True
        )
