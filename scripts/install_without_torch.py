"""Install otbrun without torch, torchvision and transformers, into the Python that runs this script.

Arguments name extras, such as dev. pip has no option to skip a dependency, so this script installs the other
dependencies first, and then otbrun with --no-deps.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
wanted = [each for each in project["dependencies"] if not each.startswith(("torch", "transformers"))]
for extra in sys.argv[1:]:
    wanted += project["optional-dependencies"][extra]
for arguments in (wanted, ["--no-deps", ROOT]):
    if status := subprocess.call([sys.executable, "-m", "pip", "install", "--no-warn-conflicts", *arguments]):
        sys.exit(status)
