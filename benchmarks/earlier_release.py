"""Release 0.1, installed beside this code, for the benchmarks that compare the two."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

COMMIT = "60a89c7"
REPOSITORY = Path(__file__).parent.parent


def release_0_1() -> Path:
    """Returns the interpreter of a virtual environment in which release 0.1 is installed.

    HOOKLEDGER_RELEASE_0_1 may name such an environment. Otherwise one is built from git history, once, under `build/`.
    """
    if named := os.environ.get("HOOKLEDGER_RELEASE_0_1"):
        if not (python := Path(named, "bin/python").absolute()).exists():
            raise SystemExit(f"HOOKLEDGER_RELEASE_0_1 must name a virtual environment, but there is no {python}")
        return python
    environment = REPOSITORY / "build/release-0.1"
    if not (environment / "bin/hookledger").exists():
        build_release(environment)
    return environment / "bin/python"


def build_release(environment: Path) -> None:
    """Installs release 0.1 from git history into a new virtual environment."""
    archive = subprocess.run(["git", "archive", COMMIT], cwd=REPOSITORY, stdout=subprocess.PIPE)
    if archive.returncode:
        raise SystemExit(f"Release 0.1 is commit {COMMIT}. Fetch the whole history, or set HOOKLEDGER_RELEASE_0_1.")
    with tempfile.TemporaryDirectory() as source:
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([environment / "bin/python", "-m", "pip", "install", "--quiet", source], check=True)


def install_this_release(python: Path) -> None:
    """Installs the checkout into an environment with pip. It builds from a copy, so that the checkout stays clean."""
    unwanted = shutil.ignore_patterns(".*", "build", "tests", "*.egg-info", "__pycache__", "hookledger-client")
    with tempfile.TemporaryDirectory() as source:
        shutil.copytree(REPOSITORY, source, symlinks=True, ignore=unwanted, dirs_exist_ok=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--upgrade", source], check=True)
