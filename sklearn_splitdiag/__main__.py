"""The command: run a script or a notebook, and audit the scores that it computes."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, suppress
from functools import partial
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from signal import SIGINT
from types import ModuleType, TracebackType

from ._run import Run

# As a shell reports a program that a signal ended.
_INTERRUPTED = 128 + SIGINT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="splitdiag",
        description="Run a script or a notebook, unchanged, and say whether its scores "
        "can be trusted. The report goes to standard error.",
        epilog="The exit status is the script's if that is not 0. Otherwise it is 0 if "
        "the run is sound, 1 if not, and 2 if no score on held-out rows was seen.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--html", metavar="FILE", type=Path, help="save the report as a page")
    add("--json", metavar="FILE", type=Path, help="save the report as JSON")
    known = "a column that is known when predicting, and whose values recur"
    add("--accept", metavar="COLUMN", action="append", help=f"{known} (repeatable)")
    add("script", nargs=argparse.PARSER, help="a .py or .ipynb file, and its arguments")
    return parser


def _script(source: bytes, path: str) -> int:
    """Run a file as `python` would, and give its exit status."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__, module.__loader__ = path, SourceFileLoader("__main__", path)
    vars(module).update(__builtins__=sys.modules["builtins"], __cached__=None)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = _without_our_frames(error.__traceback__)
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _without_our_frames(trace: TracebackType | None) -> TracebackType | None:
    kept = []
    while trace is not None:
        frame = trace.tb_frame
        if not (frame.f_globals is globals() or "__tracebackhide__" in frame.f_locals):
            kept.append((frame, trace.tb_lasti, trace.tb_lineno))
        trace = trace.tb_next
    for entry in reversed(kept):
        trace = TracebackType(trace, *entry)
    return trace


def _notebook(cells: list[str], path: str) -> int:
    """Run the cells in IPython, in the notebook's folder, until one fails."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    os.chdir(os.path.dirname(path))
    os.environ.setdefault("MPLBACKEND", "Agg")
    with tempfile.TemporaryDirectory() as folder:
        config = Config(HistoryManager={"enabled": False})
        shell = InteractiveShell.instance(config=config, ipython_dir=folder)
        shell.run_line_magic("colors", "nocolor")
        # There is no window for `%matplotlib` to open.
        shell.enable_gui = lambda gui=None: None  # type: ignore[method-assign]
        shell._showtraceback = lambda kind, error, lines: print(  # type: ignore[method-assign, assignment]
            *lines, sep="\n", file=sys.stderr
        )
        ran = (shell.run_cell(cell, store_history=True).success for cell in cells)
        return 0 if all(ran) else 1


def _prepare(path: str) -> Callable[[], int]:
    """Read a file, and give what runs it. A ValueError says why it cannot run."""
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        raise ValueError(error.strerror) from error
    if not path.endswith(".ipynb"):
        if b"\0" in source:
            raise ValueError("it is neither a Python script nor a notebook")
        return partial(_script, source, path)
    try:
        notebook = json.loads(source)
        code = (cell for cell in notebook["cells"] if cell["cell_type"] == "code")
        cells = ["".join(cell["source"]) for cell in code]
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language")
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError("it is not a Jupyter notebook of format 4") from error
    if (language or "python").lower() != "python":
        raise ValueError(f"it is a notebook in {language}, not in Python")
    if find_spec("IPython") is None:
        raise ValueError(
            "a notebook needs IPython. Install it, or the extra: "
            "pip install 'sklearn-splitdiag[notebook]'"
        )
    return partial(_notebook, cells, path)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    command = options.script[options.script[0] == "--" :]
    path = os.path.abspath(command[0])
    # The script may change the working directory and the streams.
    page, record = (name and name.absolute() for name in (options.html, options.json))
    stdout, stderr = sys.stdout, sys.stderr
    for name in filter(None, (page, record)):
        if name.is_dir() or not name.parent.is_dir() or name == Path(path):
            parser.error(f"cannot write the report to {name}.")
    try:
        work = _prepare(path)
    except ValueError as error:
        parser.error(f"cannot run {command[0]}: {error}.")
    sys.argv = command
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    with Run(options.accept or [], path) as run:
        status = work()

    with suppress(OSError, ValueError):
        stdout.flush()
    # Compiled code in a replay may print, and the standard output is the script's.
    output = os.dup(1)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    with redirect_stderr(stderr):
        audit = run.audit(verbose=True)
    os.dup2(output, 1)
    os.close(output)
    print(f"\n{audit}", file=stderr)
    if page:
        audit.to_html(page)
    if record:
        record.write_text(json.dumps(audit.to_dict(), indent=2) + "\n", "utf-8")
    return status or (int(not audit.sound) if audit._figures else 2)


if __name__ == "__main__":
    sys.exit(main())
