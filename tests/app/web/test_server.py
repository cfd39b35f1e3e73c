"""The server, as a process on a loopback port."""

import re
import signal
import socket
from http.client import HTTPConnection

import pytest

from hookledger.events import CompactionStarted, limits
from hookledger.history.stores import open_local
from hookledger.ledger.store import TRANSCRIPT, find_stream
from hookledger.sources.home import Home
from hookledger.testing import Session
from hookledger.web import server as serving
from hookledger.web.contents import search
from hookledger.web.listing import list_sessions
from hookledger.web.rows import Pager
from hookledger.web.titles import Titles
from tests.app.web import stories
from tests.app.web.serving import Server, forget
from tests.cluster import running_cluster

ROUTES = ("sessions", "timeline", "search", "call", "why", "state", "report", "rules", "hits", "progress")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    with Session(tmp_path_factory.mktemp("web")) as session:
        stories.board(session.home)
        stories.checkout(session)
        yield session


@pytest.fixture(scope="module")
def server(story):
    with Server(story.home) as server:
        yield server


def row_with(server, session_id, text):
    return next(row for row in server.ask("timeline", session=session_id)["rows"] if text in row["summary"])


def test_nothing_recorded_is_given_without_the_token(server, story):
    wrong = ({}, {"Authorization": "Bearer "}, {"Authorization": "Bearer é"}, {"Cookie": f"token={server.token}"})
    for path in ("/", *(f"/api/{route}" for route in ROUTES)):
        for headers in (*wrong, {"Authorization": f"Bearer {server.token[:-1]}"}):
            response = server.request(f"{path}?session=last", **headers)
            assert response.status == 401
            assert story.id.encode() not in response.body


def test_the_printed_address_opens_the_page_and_sets_no_cookie(server):
    response = server.request(f"/?token={server.token}")

    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", server.url)
    assert (response.status, response.getheader("set-cookie")) == (200, None)
    for path in re.findall(r'(?:src|href)="([^"]+)"', response.body.decode()):
        assert server.request(path).status == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "example.com"}, 403),
        ({"Host": "localhost.example.com"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9001"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # Through a forwarded port.
    ],
)
def test_only_its_own_page_is_answered_even_with_the_token(server, headers, status):
    assert server.request("/api/sessions", Authorization=f"Bearer {server.token}", **headers).status == status


def test_every_answer_carries_the_policy_and_none_writes(server):
    answers = [server.request(path) for path in ("/", "/static/main.js", "/static/../routes.py", "/api/sessions")]
    answers.append(server.request("/api/sessions", "POST", Authorization=f"Bearer {server.token}"))

    assert [answer.status for answer in answers] == [401, 200, 404, 401, 405]
    for answer in answers:
        assert answer.getheader("content-security-policy").startswith("default-src 'none'; script-src 'self';")
        assert answer.getheader("cache-control") == "no-store"


def test_the_timeline_has_lanes_marks_and_costs(server, story):
    page = server.ask("timeline", session=story.id[:8])
    marks = [mark for row in page["rows"] for mark in row.get("marks", [])]
    claimed = [record.event.size for record in story.records() if record.event.type == "skill.claimed"]

    assert {row.get("agent_type") for row in page["rows"]} == {None, "Explore", "test-writer", "reviewer"}
    assert {mark["kind"] for mark in marks} == {"claim", "withheld", "guard", "violation", "compaction"}
    assert [mark["size"] for mark in marks if mark["kind"] == "claim"] == claimed
    assert server.ask("timeline", stream=page["session"]["key"], **{"from": page["next"]})["rows"] == []


def test_a_call_has_its_fields_and_its_why(server, story):
    row = row_with(server, story.id, "--force origin")
    parts = server.ask("call", session=story.id, index=row["index"])
    (guard, *_), (other,) = (server.ask("why", session=story.id, at=row["position"], rule=r) for r in ("", "testing"))

    assert ["command", "git push --force origin discounts"] in parts[0]["fields"]
    assert parts[-1]["type"] == "tool.guarded"
    assert (guard["rule"], guard["outcome"]) == ("no-force-push", "guarded")
    assert (other["rule"], other["outcome"]) == ("testing", "no_match")


def test_search_reads_output_and_decisions_but_not_field_names_or_the_projects_path(server, story):
    def found(words):
        return server.ask("search", session=story.id, q=words)["indexes"]

    passed = [record.index for record in story.records() if getattr(record.event, "output", "") == "41 passed"]

    assert found("PASSED") == passed != []
    assert found("denied push") == [row_with(server, story.id, "--force origin")["index"]]
    assert found("tool_use_id") == found(story.project.parent.name) == []
    assert found(str(story.project / "app/cart")) == found("app/cart") != []


def test_search_takes_a_pasted_path_anywhere_in_a_word_and_no_events_type(session):
    session.run(f"eslint --config={session.project}/a.js")
    with open_local(Home(session.home)) as store:

        def found(word):
            return len(search(store, find_stream(store, session.id), [word.casefold()], 0).indexes)

        assert found(f"--config={session.project}/a.js") == found(f"--config={session.project.parent}") == 2
        assert found("request") == 0


def test_a_session_goes_by_its_first_prompt_and_its_latest_branch(session):
    titles = Titles()
    session.checkout("main")
    session.start()
    with open_local(Home(session.home)) as store:
        assert list_sessions(store, [], titles).sessions[0].branch == "main"
        session.prompt("Fix the\n  totals " + "at length " * 2000)
        session.checkout("totals-fix")
        session.prompt("And the rest")
        (listed,) = list_sessions(store, ["totals-fix", "length"], titles).sessions

    assert (listed.title[:17], len(listed.title), listed.branch) == (
        "Fix the totals at",
        limits.WEB_TITLE,
        "totals-fix",
    )


def test_a_session_that_carries_out_a_plan_goes_by_the_plans_heading(session):
    session.prompt("Implement the following plan:\n\n# Round the totals\n\n## Context")
    with open_local(Home(session.home)) as store:
        assert list_sessions(store, [], Titles()).sessions[0].title == "Round the totals"


def test_a_devices_rows_carry_what_is_plotted(server):
    rows = server.ask("timeline", session="/dev/ttyUSB0")["rows"]

    assert rows[2]["readings"] == {"frames": 98, "rssi": -52, "score": pytest.approx(0.6), "rejected": 0}
    assert rows[2]["values"] == {"heap_kb": 210}
    assert [mark["kind"] for row in rows for mark in row.get("marks", [])] == ["panic", "reset"]
    assert [one["summary"]["host"] for one in server.ask("sessions", q="TTYusb")["sessions"]] == ["device"]


@pytest.mark.parametrize(
    ("route", "query", "status"),
    [
        ("timeline", {"session": "nothing"}, 404),
        ("timeline", {"stream": "other.1"}, 404),
        ("timeline", {"session": "last", "from": "-1"}, 400),
        ("call", {"session": "last", "index": "9" * 30}, 400),
        ("call", {"session": "last", "index": "99999"}, 400),
        ("why", {"session": "last", "at": "0"}, 400),
        ("search", {"session": "last", "q": "x" * (limits.WEB_QUERY + 1)}, 400),
        ("timeline", {"session": "a\0"}, 400),
        ("timeline", {"session": "/dev/ttyUSB", "exact": "1"}, 404),
        ("rules", {"session": "last", "scope": "other"}, 400),
        ("hits", {}, 400),
    ],
)
def test_a_bad_request_gets_a_reason(server, route, query, status):
    assert server.ask(route, status, **query)["error"]


@pytest.mark.slow
def test_a_ledger_appears_and_a_session_is_forgotten_while_it_runs(session):
    with Server(session.home) as server:
        assert server.ask("sessions")["sessions"] == []
        assert not (session.home / "ledger.db").exists()

        session.prompt("a private matter")
        (listed,) = server.ask("sessions")["sessions"]
        assert server.ask("timeline", stream=listed["key"])["rows"][0]["summary"] == "a private matter"

        forget(session.home, session.id)
        assert "forgotten" in server.ask("timeline", 404, stream=listed["key"])["error"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_ends_it_quietly_with_a_browser_connected(tmp_path, number):
    with Server(tmp_path / "home") as server:
        connection = HTTPConnection("127.0.0.1", server.port)
        connection.request("GET", "/")
        connection.getresponse().read()

        assert len(server.stop(number).splitlines()) == 1  # The advice that it starts with.
        assert server.process.returncode == 0
        connection.close()


def test_a_port_that_was_asked_for_and_cannot_be_had_is_an_error(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in rig.run("web", "--port", taken.getsockname()[1], status=1).stderr
    assert "is not a port" in rig.run("web", "--port", 70000, status=2).stderr


def test_the_usual_port_gives_way_to_a_free_one_on_loopback(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(serving, "USUAL_PORT", taken.getsockname()[1])
        with serving.listen(None) as listener:
            assert listener.getsockname()[0] == "127.0.0.1"
            assert listener.getsockname() != taken.getsockname()


def test_pages_add_up_to_the_whole_whether_or_not_the_server_remembers_the_last(story, monkeypatch):
    with open_local(Home(story.home)) as store:
        stream = find_stream(store, story.id)
        whole = Pager().page(store, stream, 0).rows
        monkeypatch.setattr(limits, "WEB_PAGE_EVENTS", 2)
        for pager in (Pager(), None):
            rows, start = [], 0
            while start < stream.length:
                page = (pager or Pager()).page(store, stream, start)
                rows, start = rows + page.rows, page.next
            assert rows == whole


def test_a_transcripts_compaction_is_marked_though_no_hook_ran(tmp_path):
    with open_local(Home(tmp_path), create=True) as ledger:
        with ledger.transaction():
            ledger.append(ledger.open_stream("claude", "old", TRANSCRIPT), [CompactionStarted(trigger="auto")], 1)
        (row,) = Pager().page(ledger, find_stream(ledger, "old"), 0).rows

    assert [mark.kind for mark in row.marks] == ["compaction"]


@pytest.mark.slow
def test_past_the_limits_the_newest_are_given(story, monkeypatch):
    monkeypatch.setattr(limits, "WEB_EVENTS", 10)
    monkeypatch.setattr(limits, "WEB_SESSIONS", 1)
    with open_local(Home(story.home)) as store:
        page, listing = Pager().page(store, find_stream(store, "/dev/ttyUSB0"), 0), list_sessions(store, [], Titles())

    assert [row.index for row in page.rows] == list(range(115, 125))
    assert (len(listing.sessions), listing.more) == (1, True)


@pytest.mark.postgres
def test_a_teams_store_keeps_apart_two_ledgers_with_the_same_session_id(tmp_path):
    from hookledger.history.transfer.sync import sync
    from hookledger.ledger.postgres.server import Address

    with running_cluster() as cluster:
        url = cluster.database()
        for name in ("one", "two"):
            with Session(tmp_path / name) as session:
                session.id = "same"
                session.add_rule(f"rule-{name}", "Text.", bashPatterns=["^make"])
                session.run(f"make {name}")
                sync(Home(session.home), Address(url))
        with Server(tmp_path / "home", "--port", "0", "--ledger", url) as server:
            listing = server.ask("sessions")
            keys = [one["key"] for one in listing["sessions"]]

            assert listing["ledgers"] == 2
            assert [server.ask("timeline", stream=key)["rows"][0]["summary"] for key in keys] == [
                "make two",
                "make one",
            ]
            assert [server.ask("why", stream=key, at=1)[0]["rule"] for key in keys] == ["rule-two", "rule-one"]
            assert [len(server.ask("search", stream=key, q="make two")["indexes"]) for key in keys] == [2, 0]

            one = listing["sessions"][0]
            assert [len(listing["choices"][name]) for name in ("person", "machine", "repository")] == [1, 2, 1]
            assert server.ask("sessions", person=one["person"], machine=one["machine"])["sessions"] == [one]
            assert server.ask("sessions", person="nobody")["sessions"] == []
            assert [hit["key"] for hit in server.ask("hits", q="make")["hits"]] == keys

            cluster.stop()
            assert server.ask("sessions", 503)["error"]
            cluster.start()
            assert server.ask("sessions") == listing
