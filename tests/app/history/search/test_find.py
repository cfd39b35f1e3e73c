"""Searching by words and by conditions, as the command line does it."""

import pytest

from tests.app.web.stories import lose_replies
from tests.inline import Inline


@pytest.fixture
def cli(session):
    return Inline(session.home)


def found(cli, *arguments):
    return [(hit["text"], hit["result"]) for hit in cli.json("search", *arguments)]


def test_each_tool_call_comes_once_and_newest_first_with_its_result(session, cli):
    session.add_rule("no-push", "No.", action="deny", when={"run": "git push"})
    session.prompt("Ship it with git")
    session.run("git status", "clean")
    session.run("git commit", "nothing to commit", exit=1)
    session.run("git push")
    session.call("PreToolUse", tool_name="Bash", tool_input={"command": "git log"}, tool_use_id="last")

    assert found(cli, "git") == [
        ("git log", "not_run"),
        ("git push", "denied"),
        ("git commit", "failed"),
        ("git status", "ran"),
        ("prompt: Ship it with git", None),
    ]
    assert len(found(cli, "git", "--limit", 2)) == 2
    assert "newest 2" in cli.errors
    assert found(cli, "git", "--since", "2999-01-01") == []


@pytest.mark.parametrize(
    ("word", "holds", "lacks"),
    [
        ("--config=/PROJECT/a.js", "jest --config=/PROJECT/a.js", "config PROJECT a js"),
        (".env", "cat .env", "env . env"),
        ('"hi', 'say "hi"', "say hi"),
        ("it's", "it's late", "it s late"),
        ("*", "ls *", "ls"),
        ("AND", "this and that", "android"),
        ("NEAR(", "near(a)", "near a"),
        ("cafe", "CAFÉ", "cafeteria"),
        ("Café", "cafe\u0301", "caf"),
        ("ошибка", "ОШИБКА 5", "ошибкам"),
        ("数据", "修复数据库连接", "数 and 据"),
        ("ログ", "エラーログを見る", "ロク"),
        ("error", "\x1b[31merror\x1b[0m", "terror"),
        ("login", "test_login_page", "logins"),
        ("two words", "two\n  words", "words two"),
        ("request", "a pull request", "nothing"),
    ],
)
def test_a_word_is_the_users_text(session, cli, word, holds, lacks):
    session.run("first", holds)
    session.run("second", lacks)

    assert found(cli, word) == [("first", "ran")]


def test_words_are_found_in_paths_arguments_messages_and_long_output(session, cli):
    session.read("docs/walrus.md")
    session.call("PreToolUse", tool_name="Grep", tool_input={"pattern": "walrus"}, tool_use_id="g")
    session.run("make", "filler\n" * 200 + "the walrus is missing\n")
    session.stop("I looked for the walrus.")

    assert len(found(cli, "walrus")) == 4
    assert [hit["excerpt"] for hit in cli.json("search", "make", "walrus")] == ["the walrus is missing"]


def test_a_result_that_comes_after_its_request_was_indexed_joins_it(session, cli):
    use = {"tool_name": "Bash", "tool_input": {"command": "make slow"}, "tool_use_id": "one"}
    session.call("PreToolUse", **use)
    [before] = cli.json("search", "slow")
    session.call("PostToolUse", **use, tool_response="finished")

    assert cli.json("search", "slow") == [before | {"result": "ran"}]
    assert found(cli, "slow", "finished") == [("make slow", "ran")]


def test_a_project_is_searched_alone_unless_all_are_asked_for(session, cli, tmp_path, monkeypatch):
    (tmp_path / "other/.git").mkdir(parents=True)
    session.run("make here")
    with type(session)(tmp_path, project=tmp_path / "other") as other:
        other.run("make there")
    monkeypatch.chdir(session.project)

    assert found(cli, "make") == [("make here", "ran")]
    assert len(found(cli, "make", "--all")) == 2


def test_who_read_a_file_and_did_it_run(session, cli):
    session.run("cd app && cat ../.env")
    session.run("echo .env")
    session.add_rule("secrets", "No.", action="deny", when={"read": ".env"})
    session.run("head .env")

    for condition in ("read: .env", "{read: .env}", "when:\r\n  read: .env\r\n", "- read: .env"):
        assert found(cli, "--when", condition) == [("head .env", "denied"), ("cd app && cat ../.env", "ran")]
    assert found(cli, "head", "--when", "read: .env") == [("head .env", "denied")]


def test_an_outcome_is_asked_of_the_result(session, cli):
    session.run("pytest a", exit=1)
    session.run("pytest b")

    assert found(cli, "--when", "{run: pytest, outcome: failed}") == [("pytest a", "failed")]
    assert found(cli, "--when", "{run: pytest, not: {outcome: passed}}") == [("pytest a", "failed")]


def test_calls_that_cannot_be_judged_are_counted(session, cli):
    session.run("pytest | tail -1")

    assert found(cli, "--when", "{run: pytest, outcome: passed}") == []
    assert "1 call could not be judged" in cli.errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Say what to find"),
        ((" ",), "Say what to find"),
        (("--when", "raed: .env"), "did you mean read?"),
        (("--when", "{read: .env"), "cannot be read"),
        (("--when", ""), "is empty"),
        (("x", "--limit", "0"), "out of range"),
        (("x" * 9000,), "A search takes up to"),
    ],
)
def test_a_faulty_search_is_refused(cli, arguments, message):
    assert message in cli.refusal("search", *arguments)


def test_recorded_text_has_no_effect_on_the_terminal(session, cli):
    session.run("echo \x1b]0;title\x07 walrus")

    shown = cli.run("search", "walrus")
    assert "walrus" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(("told", "result"), [("", "not_run"), ("deny", "denied")])
def test_a_call_whose_denial_was_lost_has_the_result_that_show_gives(session, cli, told, result):
    session.add_rule("no-push", "No.", action="deny", when={"run": "git push"})
    session.run("git push")
    session.run("ls")
    lose_replies(session, "no-push", told=told)

    for question in (["push"], ["--when", "run: git push"]):
        (hit,) = cli.json("search", *question)
        assert hit["result"] == cli.json("show", hit["position"])["result"] == result


def test_an_excerpt_begins_with_a_whole_word(session, cli):
    session.run("make", "abcdefghijklmnopqrstuv " * 9 + "needle")

    assert cli.json("search", "needle")[0]["excerpt"].startswith("abc")
