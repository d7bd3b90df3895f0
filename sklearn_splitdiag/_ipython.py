"""The IPython extension: `%load_ext sklearn_splitdiag`, and later `%audit`."""

import shlex
from typing import Any

from ._run import Run, RunAudit


def load_ipython_extension(shell: Any) -> None:
    """Watch every cell from now on, and add the magic."""
    unload_ipython_extension(shell)
    run = shell.meta["splitdiag"] = Run([], home="").__enter__()
    run.is_live = True

    def audit(line: str) -> RunAudit:
        """Audit the cells that have run: `%audit`, or `%audit --accept COLUMN ...`."""
        run.accept = [word for word in shlex.split(line) if word != "--accept"]
        return run.audit(verbose=True)

    shell.register_magic_function(audit)


def unload_ipython_extension(shell: Any) -> None:
    if run := shell.meta.pop("splitdiag", None):
        run.__exit__()
