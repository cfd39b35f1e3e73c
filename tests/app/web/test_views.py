"""The report, the rules and the hits in Chromium, against what the commands print."""

import json
import re
import uuid
from contextlib import closing

import pytest

from hookledger.events.display import show_size
from hookledger.service.pipeline import Pipeline, Request
from hookledger.sources.home import Home
from hookledger.testing import Session
from tests.app.web import stories
from tests.app.web.browsing import CHOSEN, expect
from tests.app.web.serving import Server, forget
from tests.cluster import running_cluster
from tests.handlers.hosts.shapes import around, fixture
from tests.handlers.hosts.test_transcript_tail import exited
from tests.inline import Inline

pytestmark = pytest.mark.browser

RECORDINGS = {  # With the number of subagents in each.
    "claude/basic": 0,
    "claude/compaction": 0,
    "claude/subagents": 4,
    "codex/basic": 0,
    "cursor/basic": 1,
    "gemini/basic": 0,
}


def play(session, name):
    """Plays a recording in the session's project, under an id of its own."""
    with closing(Pipeline(Home(session.home))) as pipeline:
        for payload in fixture(name):
            payload |= {
                key: name for key in ("session_id", "conversation_id", "parent_conversation_id") if key in payload
            }
            text = json.dumps(payload).replace('"/project', f'"{session.project}')
            pipeline.handle(Request(name.split("/")[0], uuid.uuid4().hex[:16], text.encode(), session.env))


def tallies(page):
    buttons = page.locator("#shows button:has(.tally)").all()
    return {
        one.get_attribute("data-key").removeprefix("show-"): int(one.locator(".tally").inner_text()) for one in buttons
    }


def test_recorded_sessions_have_the_counts_and_sizes_of_the_commands(page, server, session):
    session.add_rule("start", "Start well. " * 170, moments=["session-start", "after-compaction"])
    session.add_rule("also-at-start", "And so. " * 30, moments=["session-start"])
    session.add_rule("files", "Mind the files. " * 90, pathPatterns=["**"])
    session.add_rule("shell", "Not in a shell.", action="ask", bashPatterns=["."])
    session.add_rule("tested", "Run the tests.", action="deny", after={"write": "**"}, need={"check": "test"})
    commands, seen = Inline(session.home), set()

    for name, subagents in RECORDINGS.items():
        play(session, name)
        stats, report = commands.json("rules", "stats", name), commands.run("report", name).splitlines()
        rules = stats["rules"]
        page.goto(f"{server.url}&session={name}")

        expect(page.locator("#spend-total")).to_have_text(show_size(sum(rule["bytes"] for rule in rules)))
        expect(page.locator("#facts")).to_contain_text(f"{stats['calls']} calls")
        expect(page.locator(".caption[class*=lane-]")).to_have_count(1 + subagents)
        assert ("subagent" in page.inner_text("#facts").removesuffix(name)) == bool(subagents)
        shown = tallies(page)
        seen |= set(shown)
        for kind, field in {"claim": "delivered", "guard": "guarded", "held": "held", "objected": "objected"}.items():
            assert shown.get(kind, 0) == sum(rule[field] for rule in rules), (name, kind)

        page.keyboard.type("r")
        expect(page.locator(".verdicts p")).to_contain_text(report[:2])
        page.keyboard.type("u")
        for rule in rules:
            kept = ["–" if rule[field] is None else str(rule[field]) for field in ("followed", "broken", "delivered")]
            cells = page.locator(f'tr[data-rule="{rule["name"]}"] td')
            expect(cells).to_have_text([*kept, re.compile(".*"), show_size(rule["bytes"])])
    assert seen >= {"claim", "guard", "opened", "held", "compaction"}


def test_an_obligation_shows_on_the_timeline_and_the_report_follows_it(page, server, session):
    stories.held_to_tests(session)
    page.goto(f"{server.url}&view=report")
    expect(page.locator(".verdicts")).to_contain_text("1 obligation met")
    page.locator("#report button", has_text="denied").click()
    expect(page.locator(".reason.guard")).to_contain_text(re.compile(r"denied.*rules/no-force-push\.md"))

    session.write("src/late.py")
    expect(page.locator(".verdicts")).to_contain_text("1 obligation still open")
    page.keyboard.type("r")
    expect(page.locator(".chip .outcome")).to_have_text(["open", "not met", "sent back", "met", "denied", "open"])

    (session.project / ".hookledger/rules/no-force-push.md").unlink()
    session.run("ls")
    page.locator(".row:has(.chip.changed)").click()
    expect(page.locator(".reason.changed")).to_contain_text("no-force-pushremoved")


def test_hits_are_those_of_the_command_and_lead_to_their_calls(page, server, session):
    first = session.id
    stories.checkout(session)
    session.id = "later"
    session.run("cat <b>discounts</b>", exit=1)
    texts = [hit["text"] for hit in Inline(session.home).json("search", "discounts", "--all")]
    page.goto(f"{server.url}&view=hits&q=discounts")

    expect(page.locator(".hit .subject")).to_have_text(texts)
    page.locator(".hit", has_text="denied").click()
    expect(page.locator(CHOSEN)).to_contain_text("git push --force origin")
    page.go_back()
    expect(page.locator(".hit .subject")).to_have_text(texts)

    page.fill("#when", "nonsense: 1")
    page.keyboard.press("Enter")
    expect(page.locator("#hit-list")).to_contain_text("nonsense")
    page.fill("#when", "write: '**/*.sql'")
    page.keyboard.press("Enter")
    expect(page.locator(".hit")).to_have_count(1)
    forget(session.home, first)
    expect(page.locator("#hit-list")).to_contain_text("No call matches")


def test_subagents_of_one_type_go_by_their_tasks_and_each_has_its_own_rules(page, server, session):
    stories.add_rules(session)
    agents = [session.subagent("worker", task)[0] for task in ("Fix the page", "Add a table")]
    agents[0].read("app/shop/page.tsx")
    agents[1].read("migrations/orders.sql")
    page.goto(server.url)

    page.get_by_label("Agent").select_option(label="Add a table (worker)")
    expect(page.locator(".row .summary")).to_have_text(["Add a table (worker)", "migrations/orders.sql"])
    page.locator(".row").last.click()
    expect(page.locator("#context")).to_contain_text("migrations")
    expect(page.locator("#context")).not_to_contain_text("server-components")
    expect(page.locator('#rule-names [value="payments"]')).to_have_count(1)  # It never fired.


def test_a_narrow_window_keeps_a_files_name_the_filters_and_what_came_of_an_ask(page, server, session):
    stories.checkout(session)
    for name in ("one", "two", "three"):
        session.add_rule(f"a-long-name-{name}", "Text.", action="ask", pathPatterns=["deep/**"])
    tool = {"tool_name": "Write", "tool_input": {"file_path": "deep/" * 30 + "the-name.ts"}, "tool_use_id": "t"}
    session.call("PreToolUse", **tool)
    page.set_viewport_size({"width": 900, "height": 800})
    page.goto(server.url)
    page.locator(".row").last.click()
    expect(page.locator("#reasons .asked .outcome").first).to_have_text("asked")
    session.call("PostToolUse", **tool)

    expect(page.locator("#reasons .asked .outcome").first).to_have_text("asked, then ran")
    expect(page.locator("#reasons .asked").first).to_contain_text("the-name.ts")
    expect(page.get_by_role("button", name="Guards")).to_be_in_viewport(ratio=1)
    name, room = page.locator(f"{CHOSEN} .file"), page.locator(f"{CHOSEN} .summary").bounding_box()
    assert name.evaluate("(node) => node.scrollWidth <= node.clientWidth")
    assert name.bounding_box()["x"] + name.bounding_box()["width"] <= room["x"] + room["width"] + 1


def test_a_slow_click_on_a_session_counts_while_another_is_live(page, server, session):
    session.checkout("fixes")
    session.prompt("The older one")
    session.id = "live"
    session.prompt("The live one")
    page.goto(server.url)
    expect(page.locator("#sessions a")).to_contain_text(["The live one" + "project · fixes", "The older one"])

    page.locator("#sessions a").last.hover()
    session.run("make")
    with page.expect_response(re.compile("/api/sessions")):
        page.mouse.down()
    page.wait_for_timeout(300)  # Time for a redrawing that must not come.
    page.mouse.up()
    expect(page.locator("#title")).to_have_text("The older one")


def test_a_mark_in_the_overview_is_reached_and_the_next_one_follows_it(page, server, session):
    stories.rare_marks(session.home)
    page.goto(server.url)
    expect(page.locator("#shows .tally")).to_have_text("3")
    marks = page.locator("#overview .marks.claim").bounding_box()

    page.mouse.click(marks["x"] + marks["width"] / 2 + 3, marks["y"] + marks["height"] / 2)
    expect(page.locator(CHOSEN)).to_contain_text("step-1500.")
    expect(page.locator(CHOSEN)).to_be_in_viewport()
    page.keyboard.type("g")
    page.locator(".area").click(position={"x": page.locator(".area").bounding_box()["width"] * 0.65, "y": 5})
    page.keyboard.type("n")
    expect(page.locator(CHOSEN)).to_contain_text("step-2500.")


def test_errors_clear_when_the_store_is_back(page, server, session):
    stories.checkout(session)
    page.goto(server.url)
    expect(page.locator(".row").last).to_be_visible()
    page.route("**/api/**", lambda route: route.fulfill(status=503, json={"error": "The database is away."}))
    page.keyboard.type("g/discount\n")
    for part in ("#trouble", "#reasons"):
        expect(page.locator(part)).to_contain_text("is away")

    page.unroute("**/api/**")
    expect(page.locator("#found")).to_contain_text("matches")
    expect(page.locator("body")).not_to_contain_text("is away")


def test_a_device_shows_true_ranges_and_each_threshold_and_is_not_taken_for_another(page, server, session):
    for port in ("/dev/ttyUSB10", "/dev/ttyUSB1"):
        stories.recalibrated(session.home, port)
    page.goto(server.url)
    expect(page.locator(".caption span")).to_have_text(["1", "threshold 1.5, 2.5", "101,325 to 101,339"])
    old, new = (line.bounding_box() for line in page.locator(".cut.violation").all())
    assert old["x"] + old["width"] < new["x"] and old["y"] > new["y"]

    forget(session.home, "/dev/ttyUSB1")
    for _ in ("live", "after a reload"):
        for _ in range(2):
            with page.expect_response(re.compile("/api/timeline")):
                pass
        expect(page.locator("#notice")).to_contain_text("not in the ledger")
        expect(page.locator("#session")).to_be_hidden()
        page.reload()


@pytest.mark.postgres
def test_a_teams_store_names_and_filters_whose_session_it_is_and_gives_positions_that_why_takes(browser, tmp_path):
    from hookledger.history.transfer.sync import sync
    from hookledger.ledger.postgres.server import Address

    with running_cluster() as cluster, browser.new_context(viewport={"width": 1400, "height": 800}) as context:
        url, page = cluster.database(), context.new_page()
        for name in ("shop", "blog"):
            (tmp_path / name / "work" / name / ".git").mkdir(parents=True)
            with Session(tmp_path / name, project=tmp_path / name / "work" / name) as session:
                session.add_rule(f"rule-{name}", "Text.", moments=["session-start"])
                session.start()
                sync(Home(session.home), Address(url))
        with Server(tmp_path / "home", "--port", "0", "--ledger", url) as server:
            (listed,) = server.ask("sessions", repository="shop")["sessions"]
            page.goto(server.url)
            page.get_by_label("repository", exact=True).select_option("shop")
            expect(page.locator("#sessions a")).to_contain_text(
                [f"{listed['person']} · {listed['machine'].split(':')[0]}"]
            )
            expect(page.locator("#sessions a")).to_have_count(1)
            page.click("#sessions a")
            page.locator(".row", has_text="rule-shop").click()
            position = re.search(r"Position (\S+)", page.inner_text("#details-facts"))[1]

        assert "delivered" in Inline(tmp_path / "home").run("why", "rule-shop", "--at", position, "--ledger", url)


def test_a_status_that_came_apart_shows_as_failed_and_an_ask_as_no_denial(page, server, session, tmp_path):
    session.add_rule("push", "Ask.", action="ask", when={"run": "git push"})
    (transcript := tmp_path / "rollout.jsonl").write_text(json.dumps(exited("u1", 2)) + "\n")
    with closing(Pipeline(Home(session.home))) as pipeline:
        for payload in around("codex", "Bash", {"command": "make all"}):
            payload |= {"session_id": "codex", "tool_use_id": "u1", "transcript_path": str(transcript)}
            pipeline.handle(Request("codex", uuid.uuid4().hex[:16], json.dumps(payload).encode(), session.env))
    session.run("git push")

    page.goto(f"{server.url}&session=codex")
    expect(page.locator(".row .side")).to_have_text(["failed"])
    page.fill("#search", '"make all"')
    expect(page.locator(".row mark").first).to_have_text("make all")
    page.goto(f"{server.url}&session={session.id}")
    expect(page.locator("#overview .marks")).to_have_class("marks guard asked")
