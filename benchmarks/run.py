"""Run the named benchmarks, or all of them, each in a process of its own."""

import argparse
import subprocess
import sys
from pathlib import Path

# The other files only serve these.
NAMES = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("*.py"))
    if path.stem != "run" and '"__main__"' in path.read_text()
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    for name in parser.parse_args().names:
        subprocess.run(
            [sys.executable, Path(__file__).with_name(f"{name}.py")], check=True
        )
