"""Sessions and devices for the page to show."""

import math
from contextlib import closing

from msgspec import structs

from hookledger import events
from hookledger.events.decisions import Trigger
from hookledger.events.devices import Sample
from hookledger.ledger.sqlite import Ledger

PAGE = (
    "export default async function Page() {\n  const cart = await getCart();\n  return <Checkout cart={cart} />;\n}\n"
)
ROUTE = "export async function POST(request) {\n  const order = await request.json();\n  console.log(order);\n}\n"


def add_rules(session):
    advice = "Keep each change small, and say in the commit why it was made. "
    session.add_rule("conventions", advice * 12, moments=["session-start", "after-compaction"])
    session.add_rule("server-components", advice * 30, pathPatterns=["app/**/*.tsx"])
    session.add_rule("migrations", advice * 16, pathPatterns=["migrations/*.sql"])
    session.add_rule("testing", advice * 20, pathPatterns=["tests/**"], bashPatterns=[r"^pnpm test\b"])
    session.add_rule("payments", advice * 38, promptSignals={"phrases": ["discount codes"]})
    check = {"pattern": r"console\.log", "message": "Orders hold personal data. Use the logger.", "severity": "error"}
    session.add_rule("api-routes", advice * 22, pathPatterns=["app/api/**"], validate=[check])
    session.add_rule("no-force-push", "Ask first.", action="deny", bashPatterns=[r"^git push\b.* (--force|-f)( |$)"])


def checkout(session):
    """A feature's worth of work: three subagents, a violation, a compaction and a guard."""
    add_rules(session)
    session.start()
    session.prompt("Add discount codes to the checkout, with tests")
    session.read("app/checkout/page.tsx")
    explorer, _ = session.subagent("Explore", "Find where totals are computed")
    tester, _ = session.subagent("test-writer", "Cover expired and stacked codes")
    explorer.run("rg -n 'computeTotal' lib app", "lib/cart.ts:41: export function computeTotal")
    tester.read("tests/checkout.test.ts")
    explorer.read("app/cart/summary.tsx")
    explorer.call("SubagentStop", last_assistant_message="Totals come from lib/cart.ts.")
    session.write("app/api/discounts/route.ts", ROUTE)
    tester.write("tests/discounts.test.ts", "test.todo('expired');\n")
    tester.call("SubagentStop", last_assistant_message="Four tests added.")
    session.edit("app/api/discounts/route.ts", "console.log", "logger.debug")
    session.compact()
    session.write("app/checkout/page.tsx", PAGE)
    session.write("migrations/2026/discounts.sql", "create table discounts (code text primary key);\n")
    session.run("git push --force origin discounts")
    reviewer, _ = session.subagent("reviewer", "Review the branch")
    reviewer.run("pnpm test", "41 passed")
    reviewer.read("app/api/discounts/route.ts")
    reviewer.call("SubagentStop", last_assistant_message="Nothing blocking.")
    session.run("git push --force-with-lease origin discounts")
    session.call("Stop", last_assistant_message="Discount codes are in.")


def held_to_tests(session):
    """The agent tries to stop with failing tests, is sent back, and mends them."""
    advice = "Keep each change small, and say in the commit why it was made. "
    need = {"check": "test", "outcome": "passed"}
    session.add_rule(
        "tests-pass", "Run the tests before you stop.", action="deny", after={"write": "src/**"}, need=need
    )
    session.add_rule("money", advice * 20, pathPatterns=["src/pricing/**"])
    session.add_rule("no-force-push", "Ask first.", action="deny", bashPatterns=[r"^git push\b.* (--force|-f)( |$)"])
    session.checkout("discount-codes")
    session.start()
    session.prompt("Add discount codes to the checkout")
    explorer, _ = session.subagent("Explore", "Find the totals")
    explorer.run("rg -n compute_total src", "src/pricing/cart.py:41: def compute_total")
    explorer.stop("Totals come from src/pricing/cart.py.")
    session.write("src/pricing/discounts.py", "def apply(code, total):\n    return total - code.amount\n")
    session.write("tests/test_discounts.py", "def test_never_below_zero(): ...\n")
    session.run(
        "pytest -q", "FAILED tests/test_discounts.py::test_never_below_zero\n1 failed, 41 passed in 2.1s", exit=1
    )
    session.stop("Discount codes are in.")
    session.edit("src/pricing/discounts.py", "total - code.amount", "max(0, total - code.amount)")
    session.run("pytest -q", "42 passed in 2.0s")
    session.run("git push --force origin discount-codes")
    session.run("git push origin discount-codes")
    session.stop("Discount codes are in, and the tests pass.")


def before_a_loss(session):
    """A claim, a finding and a guard's verdict, each in a reply of its own, and then a claim that is to arrive."""
    add_rules(session)
    session.read("app/api/orders/route.ts")
    session.write("app/api/orders/route.ts", ROUTE)
    session.run("git push --force origin main")
    session.read("migrations/orders.sql")


def lose_replies(session, *rules, told=""):
    """Records that every reply so far which carried one of these rules was lost."""
    sent = (events.SkillClaimed, events.ToolGuarded, events.FindingsReported, events.StopHeld)
    calls = {one.event.call for one in session.records() if isinstance(one.event, sent) and one.event.skill in rules}
    with closing(Ledger(session.home / "ledger.db")) as ledger:
        ledger.record("claude", session.id, [events.ReplyLost(call=call, told=told) for call in sorted(calls)])


def bytes_sent(session, rule):
    sized = (events.SkillClaimed, events.FindingsReported, events.StopHeld)
    return sum(one.event.size for one in session.records() if isinstance(one.event, sized) and one.event.skill == rule)


def record(home, host, session_id, happenings, status="active", calls=0):
    with closing(Ledger(home / "ledger.db")) as ledger, ledger.transaction():
        stream = ledger.open_stream(host, session_id)
        stream = structs.replace(stream, project="/srv/shop", status=status, calls=stream.calls + calls)
        ledger.append(stream, happenings, 1_790_000_000_000_000)


def long_session(home, length):
    """`length` events: commands that are numbered from 0, in a hundred subagents, and a claim for one in ten."""
    happenings, step = [], 0
    while len(happenings) < length:
        agent = {"agent_id": f"a{step * 100 // length}-{step % 3}", "agent_type": "worker"} if step % 4 else {}
        happenings.append(events.ToolRequested(tool="Bash", kind="shell", command=f"make step-{step}.", **agent))
        if step % 10 == 0:
            claim = {"skill": f"rule-{step % 70}", "trigger": Trigger("command", "^make"), "size": 100}
            happenings.append(events.SkillClaimed(call=len(happenings) - 1, **claim))
        step += 1
    record(home, "claude", "long", happenings, "ended", step)
    return step


def board(home):
    """Two minutes of a board that somebody walks past, and which then crashes and restarts."""

    def read(second):
        score = 0.6 + 0.1 * math.sin(second) + 3 * math.exp(-(((second - 45) / 7) ** 2))
        rssi, values = round(-52 + 3 * math.sin(second / 5), 1), {"heap_kb": 210 - second % 80}
        return events.DeviceRead(frames=98 + second % 3, rssi=rssi, score=score, samples=1, values=values)

    happenings = [
        events.DeviceCalibrated(reads=30, frames=3000, threshold=1.5),
        events.DeviceConnected(project="/srv/shop", baud=115200),
        *map(read, range(80)),
        events.DeviceLogged(text="out of memory", level="E", tag="csi"),
        events.DevicePanicked(reason="LoadProhibited", backtrace="0x400d1f2a:0x3ffb1f60", report="PC : 0x400d1f2a"),
        events.DeviceReset(cause="SW_CPU_RESET"),
        *map(read, range(80, 120)),
    ]
    record(home, "device", "/dev/ttyUSB0", happenings, "streaming")


def rare_marks(home):
    """3,000 commands, of which only three brought a rule."""
    happenings = []
    for step in range(3000):
        happenings.append(events.ToolRequested(tool="Bash", kind="shell", command=f"make step-{step}."))
        if step % 1000 == 500:
            happenings.append(events.SkillClaimed(call=len(happenings) - 1, skill="make", trigger=Trigger("command")))
    record(home, "claude", "rare", happenings, "ended", 3000)


def recalibrated(home, port):
    """Two runs of a barometer, each under its own threshold."""
    happenings = []
    for threshold, pressures in ((1.5, (101_325, 101_329)), (2.5, (101_331, 101_339))):
        rows = tuple(Sample({"pa": pressure}) for pressure in pressures)
        read = events.DeviceRead(score=1, samples=2, values={"pa": sum(pressures) / 2}, rows=rows)
        happenings += [events.DeviceCalibrated(reads=1, frames=100, threshold=threshold)]
        happenings += [events.DeviceConnected(project="/srv/shop"), read, read]
    record(home, "device", port, happenings, "streaming")
