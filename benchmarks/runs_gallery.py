"""scikit-learn's gallery, alone and under the command: is the output the same?

It takes the examples that split data and fetch none, from Debian's python-sklearn-doc.
Each runs in a process of its own, from one seed, and with a limit on its CPU time.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import re
import resource
import runpy
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import show
from matplotlib import pyplot

from sklearn_splitdiag.__main__ import main as command

GALLERY = Path("/usr/share/doc/python-sklearn-doc/examples")
SPLITS = re.compile(r"model_selection|\b[xX]_test\b")
FETCHES = re.compile(r"fetch_|urllib|urlopen|urlretrieve|\bface\(")
# Lines that give a time, and what differs from one process to the next.
VARIES = re.compile(
    r"(?i).*(time|seconds|\bsec\b|took|done in|\d ?m?s\b).*|0x\w+|/tmp\S+"
)


def _run(path: Path, seconds: int, folder: str, is_watched: bool) -> None:
    os.chdir(folder)
    os.setsid()
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    for stream, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT), stream)
    np.random.seed(0)  # noqa: NPY002
    pyplot.switch_backend("Agg")
    sys.argv = [str(path)]
    try:
        if is_watched:
            command(["--json", "audit.json", str(path)])
        else:
            runpy.run_path(str(path), run_name="__main__")
        Path("seconds").write_text(str(time.process_time()))
    finally:
        sys.stdout.flush()
        # The example's workers would outlive it. They are in its own process group.
        os.killpg(os.getpid(), signal.SIGKILL)


def run(path: Path, seconds: int, is_watched: bool) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        arguments = path, seconds, folder, is_watched
        process = multiprocessing.get_context("fork").Process(
            None, _run, args=arguments
        )
        sys.stdout.flush()
        process.start()
        os.waitpid(process.pid, 0)
        files = (Path(folder, name) for name in ("out", "err", "audit.json", "seconds"))
        return {file.name: file.read_text() for file in files if file.exists()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern of names")
    parser.add_argument("--seconds", type=int, default=15)
    parser.add_argument("--cache", type=Path, help="a file that keeps the plain runs")
    options, rows, plain = parser.parse_args(), [], {}
    sys.dont_write_bytecode = True
    with contextlib.suppress(AttributeError, FileNotFoundError):
        plain = json.loads(options.cache.read_text())
    for path in sorted(GALLERY.rglob("*.py")):
        text, name = path.read_text(), path.stem
        if FETCHES.search(text) or not (
            SPLITS.search(text) and re.search(options.only, name)
        ):
            continue
        alone = plain[name] = plain.get(name) or run(path, options.seconds, False)
        if options.cache:
            options.cache.write_text(json.dumps(plain))
        rows.append(row := {"name": name, "runs alone": "seconds" in alone})
        if not row["runs alone"]:
            continue
        watched = run(path, 10 * options.seconds, True)
        audit = json.loads(watched.get("audit.json", "{}"))
        report = re.split(r"\n(?=.*you print|No score on)", watched["err"])[-1]
        row |= {
            "runs watched": bool(audit) and "Traceback" not in watched["err"],
            "same output": VARIES.sub("", alone["out"])
            == VARIES.sub("", watched["out"]),
            "complete": " failed with " not in report.replace("replay failed", ""),
            "has a score": "you print" in report,
            "has a finding": bool(audit.get("findings")),
        }
        print(
            name, *(f"{float(r.get('seconds', 'nan')):.1f} s" for r in (alone, watched))
        )
        if row["has a finding"] or options.only or not all([*row.values()][:5]):
            print(row, report, sep="\n")
    results = pd.DataFrame(rows).set_index("name")
    show(f"Of {len(results)} examples", results.eq(True).sum())


if __name__ == "__main__":
    main()
