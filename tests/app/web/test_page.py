"""The page, in Chromium."""

import re

import pytest

from tests.app.web import stories
from tests.app.web.browsing import CHOSEN, expect
from tests.app.web.serving import forget

pytestmark = pytest.mark.browser


@pytest.fixture
def story(page, server, session):
    stories.checkout(session)
    page.goto(server.url)
    expect(page.locator("#facts")).to_contain_text("3 subagents")
    return page


def test_a_session_shows_its_lanes_marks_and_costs(story, session):
    claims = [record.event for record in session.records() if record.event.type == "skill.claimed"]
    dearest = sum(claim.size for claim in claims if claim.skill == "server-components")

    expect(story.locator(".caption")).to_have_text(
        [
            "main",
            "Find where totals are computed (Explore)",
            "Cover expired and stacked codes (test-writer)",
            "Review the branch (reviewer)",
        ]
    )
    for kind in ("claim", "guard", "violation", "compaction"):
        expect(story.locator(f"#overview .marks.{kind}")).to_be_visible()
    expect(story.locator("#spend button").first).to_have_attribute(
        "title", re.compile(f"^{dearest:,} bytes in 3 deliveries")
    )

    story.locator("#spend button").first.click()
    expect(story.locator(".row")).to_have_count(3)
    story.get_by_role("button", name="Guards").click()
    expect(story.locator(".row")).to_have_text([re.compile("git push --force origin.*no-force-push")])


def test_the_keyboard_reaches_a_call_its_why_and_a_why_not(story):
    story.keyboard.type("gj")
    expect(story.locator(CHOSEN)).to_contain_text("Add discount codes")
    story.keyboard.type("Gppp")
    expect(story.locator("#reasons")).to_contain_text("denied the call")
    expect(story.locator("#list")).to_have_attribute("aria-activedescendant", story.locator(CHOSEN).get_attribute("id"))

    story.keyboard.type("wmigration\n")
    expect(story.locator("#answer")).to_contain_text("Did you mean migrations?")
    for _ in range(2):
        story.keyboard.press("Escape")
    expect(story.locator("#details")).to_be_hidden()

    story.keyboard.type("/computetotal\n")
    expect(story.locator("#found")).to_have_text("2 matches in this session.")
    expect(story.locator("#list")).to_be_focused()
    story.keyboard.type("?")
    expect(story.get_by_role("dialog")).to_contain_text("Next mark")


def test_a_held_key_goes_on_moving_after_the_browser_would_refuse_new_addresses(story):
    story.evaluate(
        """() => {
            for (const key of "g" + "jk".repeat(150) + "j")
                document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        }"""
    )
    expect(story.locator(CHOSEN)).to_contain_text("Add discount codes")
    position = re.search(r"Position (\d+)", story.inner_text("#details-facts"))[1]
    expect(story).to_have_url(re.compile(f"&at={position}$"))


def test_a_link_brings_back_the_call_and_the_search_and_has_no_token(story, server, browser):
    story.fill("#search", "--force")
    expect(story.locator(".row")).to_have_count(3)
    story.locator(".row").first.click()
    link = story.url
    assert server.token not in link
    assert story.context.cookies() == []

    tab = story.context.new_page()
    tab.goto(link)
    expect(tab.locator(CHOSEN)).to_contain_text("git push --force origin")
    expect(tab.locator("#search")).to_have_value("--force")
    expect(tab.locator("#subject mark")).to_have_text("--force")

    with browser.new_context() as stranger:
        locked = stranger.new_page()
        locked.goto(link)
        expect(locked.locator("#notice")).to_contain_text("needs its token")
        stranger.new_page().goto(server.url)
        expect(locked.locator(CHOSEN)).to_contain_text("git push --force origin")


def test_an_old_address_does_not_lock_the_page(story, server):
    story.goto(server.url.replace(server.token, "stale"))

    expect(story.locator("#facts")).to_contain_text("3 subagents")


def test_an_empty_page_fills_follows_and_lets_go_of_what_is_forgotten(page, server, session):
    page.goto(server.url)
    expect(page.locator("#notice")).to_contain_text("hookledger install")

    for step in range(40):
        session.run(f"make private-{step}")
    expect(page.locator(".row", has_text="private-39")).to_be_in_viewport()

    page.keyboard.type("g")
    session.run("make private-last")
    expect(page.locator("#facts")).to_contain_text("82 calls")
    expect(page.locator(CHOSEN)).to_be_in_viewport()
    page.keyboard.type("f")
    expect(page.locator(".row", has_text="private-last")).to_be_in_viewport()

    forget(session.home, session.id)
    expect(page.locator("#notice")).to_contain_text("forgotten")
    assert "private" not in page.content()

    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_recorded_text_stays_text(page, server, session):
    markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
    hostile = f"{markup} \x1b[31m \u202egnp.exe \U000e0041"
    session.id = f"<b>&at=1#\u202e{markup}"
    session.add_rule("bold", "Text.", validate=[{"pattern": "img", "message": hostile}], pathPatterns=["**"])
    session.subagent(hostile, hostile)[0].write("<i>.html", hostile)
    session.run(hostile, hostile)
    page.goto(server.url)

    expect(page.locator(".row").last).to_contain_text(markup + r" \x1b[31m \u202egnp.exe \u{e0041}")
    for row in page.locator(".row").all():
        row.click()
        expect(page.locator("#recorded")).to_contain_text("Recorded")
        expect(page.locator("#reasons")).not_to_contain_text("Reading the session")
        assert page.locator("body img, body script, body i").count() == 1  # The logo.
        assert not re.search("[\x1b\u202e\U000e0041]", page.content())
    page.fill("#search", "<script> [31m")
    expect(page.locator("#subject mark")).to_have_text(["<script>", "[31m"])
    page.reload()
    expect(page.locator("#subject")).to_contain_text(markup)
    assert page.title() == "project · hookledger"


def test_fifty_thousand_events_keep_the_document_small(page, server, session):
    def nodes():
        return page.evaluate("document.querySelectorAll('*').length")

    steps = stories.long_session(session.home, 50_000)
    page.goto(server.url)
    expect(page.locator(".row").first).to_have_attribute("aria-setsize", str(steps))
    sizes = [nodes()]

    page.keyboard.type("G")
    expect(page.locator(CHOSEN)).to_contain_text(f"step-{steps - 1}.")
    sizes.append(nodes())
    page.reload()
    expect(page.locator(CHOSEN)).to_be_in_viewport()

    page.locator(".area").click()
    expect(page.locator(".row").first).to_contain_text(re.compile(r"step-22\d\d\d\."))
    sizes.append(nodes())
    page.fill("#search", "step-31415.")
    expect(page.locator("#found")).to_have_text("1 match in this session.")
    assert max(sizes) < 1500


def test_a_device_has_plots_with_its_panic_and_reset(page, server, session):
    stories.board(session.home)
    page.goto(server.url)

    expect(page.locator(".caption b")).to_have_text(["Events", "Deviation", "Signal, dBm", "CSI frames", "heap_kb"])
    expect(page.locator(".caption").nth(2)).to_contain_text("-55 to -49")
    for drawn in (".plot >> nth=0", ".marks.panic", ".marks.reset"):
        expect(page.locator(drawn)).to_be_visible()
    page.keyboard.type("n")
    expect(page.locator("#recorded")).to_contain_text("PC : 0x400d1f2a")


def test_a_phone_sized_window_fits_and_the_theme_is_the_systems_until_one_is_chosen(story):
    story.set_viewport_size({"width": 360, "height": 700})
    story.keyboard.type("n")
    for part in ("#details", CHOSEN, "#keys", "#follow"):
        expect(story.locator(part)).to_be_in_viewport(ratio=0.95)
    story.keyboard.type("u")
    expect(story.locator("#rules thead th").last).to_be_in_viewport(ratio=0.95)
    story.click("#menu")
    expect(story.locator("#sessions a")).to_be_in_viewport()

    story.emulate_media(color_scheme="dark")
    expect(story.locator("body")).to_have_css("background-color", "rgb(21, 23, 28)")
    story.keyboard.type("t")
    story.reload()
    expect(story.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_lost_reply_corrects_the_rows_that_are_shown_and_the_context_spent(page, server, session):
    stories.before_a_loss(session)
    page.goto(server.url)
    spent = f"^{stories.bytes_sent(session, 'api-routes'):,} bytes in 1 delivery, 1 finding"
    expect(page.locator('#spend [data-key="api-routes"]')).to_have_attribute("title", re.compile(spent))
    page.locator(".row", has=page.locator(".chip.claim")).first.click()
    expect(page.locator("#reasons .claim .outcome")).to_have_text("delivered")

    stories.lose_replies(session, "api-routes", "no-force-push")

    expect(page.locator("#reasons .lost .outcome")).to_have_text("reply lost")
    for _ in ("live", "after a reload"):
        expect(page.locator(".chip.lost .name")).to_have_text(["api-routes", "api-routes", "no-force-push"])
        expect(page.locator(".chip:is(.claim, .guard, .violation) .name")).to_have_text(["migrations"])
        expect(page.locator("#spend button .name")).to_have_text(["migrations"])
        expect(page.locator("#shows .tally")).to_have_text(["1", "1", "3"])  # Withheld, claims and lost.
        expect(page.locator('.row[data-type="reply.lost"]').last).to_contain_text("to Bash git push --force")
        expect(page.locator("#recorded summary").last).to_contain_text("skill.claimed: did not reach the host")
        page.reload()
