"""Check that both distributions are typed, and that the wheel is the package alone."""

import sys
import tarfile
import zipfile
from pathlib import Path

(wheel,), (sdist,) = (Path(sys.argv[1]).glob(kind) for kind in ("*.whl", "*.tar.gz"))
with zipfile.ZipFile(wheel) as zipped, tarfile.open(sdist) as tarred:
    in_wheel, in_sdist = zipped.namelist(), tarred.getnames()

for names in (in_wheel, in_sdist):
    assert any(name.endswith("sklearn_splitdiag/py.typed") for name in names), names
for name in in_wheel:
    is_code = name.startswith("sklearn_splitdiag/") and name.endswith((".py", ".typed"))
    assert is_code or ".dist-info/" in name, name
