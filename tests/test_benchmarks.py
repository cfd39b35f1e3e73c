"""The benchmarks are run by hand, so this notices when one can no longer start."""

import re
from importlib import import_module
from pathlib import Path

import pytest

MAIN = Path(__file__).parent.parent / "benchmarks/__main__.py"
NAMES = re.findall(r'^    "(\w+)",$', MAIN.read_text(), re.MULTILINE)


@pytest.mark.extras
def test_every_listed_benchmark_can_be_imported():
    assert len(NAMES) >= 12
    assert all(callable(import_module(f"benchmarks.{name}").run) for name in NAMES)
