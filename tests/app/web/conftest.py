"""Chromium, a server, and a page that is watched for faults."""

import shutil

import pytest

from tests.app.web.serving import Server

FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    assert shutil.which("chromium"), "install Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def server(session):
    with Server(session.home) as server:
        yield server


@pytest.fixture
def page(browser, server):
    """Fails the test on a script error, a breach of the policy, or a request to anywhere but the server."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        context.on("request", lambda sent: f"//127.0.0.1:{server.port}/" in sent.url or faults.append(sent.url))
        yield context.new_page()
    assert faults == []
