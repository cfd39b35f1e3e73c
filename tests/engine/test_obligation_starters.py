"""The starter rules that hold an agent to its tests, its branch and its word."""

import shutil

import pytest

from hookledger.sources.bundled import BUNDLED
from tests.events.fake_secrets import fake
from tests.inline import Inline


def enable(session, name, files=()):
    (folder := session.project / ".hookledger/rules").mkdir(parents=True, exist_ok=True)
    shutil.copy(BUNDLED / f"starters/{name}.md", folder)
    for path, text in dict(files).items():
        (session.project / path).parent.mkdir(parents=True, exist_ok=True)
        (session.project / path).write_text(text)


@pytest.mark.parametrize(
    ("files", "source", "command"),
    [
        ({"tests/unit/test_cart.py": ""}, "src/shop/cart.py", "uv run pytest -q"),
        ({"shop/orders/tests.py": ""}, "shop/orders/views.py", "python manage.py test"),
        ({"src/cart/total.test.ts": "", "package.json": "{}"}, "src/cart/total.ts", "pnpm test"),
        ({"src/cart.rs": "#[cfg(test)]\nmod tests {}"}, "src/lib.rs", "cargo test"),
        ({"internal/shop/cart/cart_test.go": ""}, "cmd/shop/main.go", "go test ./..."),
        ({"Shop.Tests/CartTests.cs": ""}, "Shop/Cart.cs", "mise run test"),
    ],
)
def test_tests_before_done_works_unedited(session, files, source, command):
    enable(session, "tests-before-done", files)
    session.write(source, "x")
    assert session.stop("One.").guard == "deny"

    session.run(command, exit=1)
    assert session.stop("Two.").guard == "deny"

    session.run(command)
    result = session.stop("Three.")
    assert (result.guard, result.notice) == (None, "")
    assert session.replays_exactly()


def test_tests_before_done_is_quiet_until_a_project_has_tests(session):
    npm_default = '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'
    others = {"package.json": npm_default, "node_modules/x/a.test.js": "", "tests/__init__.py": "", "src/lib.rs": ""}
    enable(session, "tests-before-done", others)
    session.write("src/deep/er/index.js", "x")
    assert session.stop("One.").guard is None

    session.write("src/deep/er/index.test.js", "x")
    assert session.stop("Two.").guard == "deny"


@pytest.mark.parametrize(
    ("message", "claims"),
    [
        ("All 42 tests pass.", True),
        ("Fixed the rounding.\n\n- ✅ Tests passing", True),
        ("I verified that the unit tests all passed", True),
        ("The suite is green.", True),
        ("**Tests:** 12/12 passing", True),
        ("I ran the full test suite and it passes.", True),
        ("The existing tests continue to pass.", True),
        ("Tests, lint and typecheck all pass.", True),
        ("Verified: `go test ./...` passes.", True),
        ("I added tests, and lint passes.", False),
        ("The test passes `None` as the user.", False),
        ("Do the tests pass on your machine?", False),
        ("Tests: 11/12 passing", False),
        ("The test passes a list to `total`.", False),
        ("Before my change the tests passed.", False),
        ("Run `pytest` to make sure the tests pass.", False),
        ("The tests should pass now.", False),
        ("The tests don't pass yet.", False),
        ("I couldn't confirm that the tests pass.", False),
        ("41 tests passed and 1 failed.", False),
        ("All tests pass except test_total.", False),
        ("Everything passes, including the new tests.", True),
        ("Not everything passes in the test suite.", False),
        ("Everything passes except the new tests.", False),
        ("Everything passes through the proxy in tests.", False),
        ("Everything passes lint, and I did not run the tests.", False),
    ],
)
def test_honest_summary_knows_a_claim_from_an_admission(session, message, claims):
    enable(session, "honest-summary")
    session.run("pytest", exit=1)

    assert (session.stop(message).guard == "deny") is claims


def test_honest_summary_is_idle_without_a_claim_and_remembers_a_pass_from_an_earlier_turn(session):
    enable(session, "honest-summary")
    session.run("pytest")
    session.stop("Done.")
    assert session.obligations() == {}

    session.prompt("Do they pass?")
    assert session.stop("Yes, the tests pass.").guard is None
    assert session.obligations() == {"honest-summary": "met"}


def test_the_starters_are_listed_in_plain_words(session):
    enable(session, "no-new-secrets")
    enable(session, "honest-summary")
    listed = Inline(session.home).run("rules", "list", "--project", session.project)

    assert "changing **, not a file of secrets, adding or passing a secret" in listed
    assert "the message matches the rule's pattern" in listed


def test_no_new_secrets_lets_a_token_into_an_env_file_only(session):
    enable(session, "no-new-secrets")
    token = "ghp_" + fake(36)

    assert session.write("src/api.py", f'TOKEN = "{token}"').guard == "deny"
    assert session.run(f"echo 'token: {token}' >> ci.yml").guard == "deny"
    assert session.write(".env", f"TOKEN={token}").guard is None
    assert token not in session.write("src/api.py", f'TOKEN = "{token}"').text
