"""Fixtures for every test."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from hookledger.testing import Session
from tests.cluster import running_cluster
from tests.rig import Rig

# Properties get a few examples in `make test`, and all of them in .ci/run.
settings.register_profile("thorough", derandomize=True, deadline=None, database=None, max_examples=100)
settings.register_profile("quick", settings.get_profile("thorough"), max_examples=15)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_collection_finish():
    """Spares the garbage collector from walking every module and test again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def corpus():
    """Third-party data, which this repository does not carry."""
    folder = Path(os.environ.get("HOOKLEDGER_CORPUS", ""))
    assert (folder / "vercel").is_dir(), "set HOOKLEDGER_CORPUS to the folder that holds vercel/ and devices/"
    return folder


@pytest.fixture(scope="session")
def cluster():
    """A PostgreSQL server, for tests marked `postgres`."""
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def session(tmp_path):
    """A session on the pipeline itself, without processes."""
    with Session(tmp_path) as session:
        yield session


@pytest.fixture
def rig(tmp_path):
    """Real commands and hooks in a scratch home. Its service is stopped afterwards."""
    rig = Rig(tmp_path)
    yield rig
    rig.close()
