"""Print pip constraints that hold each dependency to the lowest version that is declared for it."""

import re
import tomllib
from pathlib import Path

EXTRAS = ("dask", "excel", "plot")  # those that users install

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
requirements = list(project["dependencies"])
for extra in EXTRAS:
    requirements += project["optional-dependencies"][extra]

for requirement in requirements:
    bound = re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)
    if not bound:
        raise SystemExit(f"{requirement} declares no lowest version.")
    print(f"{bound[1]}=={bound[2]}")
