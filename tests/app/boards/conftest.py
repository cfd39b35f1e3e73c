"""A board to listen to, and the context that records it."""

import pytest

from hookledger.boards.device_context import find_device_context
from tests.devices.boards import Board


@pytest.fixture
def context(tmp_path):
    """The same home and project as those of the `session` fixture."""
    (project := tmp_path.resolve() / "project").mkdir(exist_ok=True)
    return find_device_context(str(project), {"HOME": str(tmp_path), "HOOKLEDGER_HOME": str(tmp_path / "home")})


@pytest.fixture
def board(tmp_path):
    with Board(tmp_path) as board:
        yield board
