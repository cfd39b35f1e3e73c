"""`decide`, as tables: given a state and a call, these decisions follow, and the state is unchanged."""

import pytest

from hookledger.events import calls
from hookledger.events.calls import SessionStarted, ToolCompleted, ToolFailed
from hookledger.events.decisions import ReplyLost, SkillClaimed, SkillWithheld, ToolGuarded, ViolationFound
from hookledger.events.rules import Check, Counter
from tests.made_up import MadeUpProject, read, rule, run, write

LOST = object()  # In place of a call: the reply to the one before did not arrive.
COMPACT = SessionStarted(source="compact")
ADVICE = rule(paths=("*.ts",))
ASK_ONCE = rule(commands=("^git push",), action="ask", once=True)
COUNTER = rule(counter=Counter(("*.tsx",), 2))
CHECKED = rule(paths=("*.ts",), checks=(Check("eval"),))
EDIT = write("a.tsx", "x", ToolCompleted)
BAD, GOOD = write("a.ts", "eval(x)\n", ToolCompleted), write("a.ts", "x\n", ToolCompleted)


def push(use, side=calls.ToolRequested, **fields):
    return run("git push", side, tool_use_id=use, **fields)


def outcomes(decisions):
    for decision in decisions:
        match decision:
            case SkillClaimed():
                yield decision.skill
            case SkillWithheld():
                yield f"{decision.skill}:{decision.reason}"
            case ToolGuarded():
                yield f"{decision.skill}:{decision.verdict}"
            case ViolationFound():
                yield f"line {decision.line}"


STORIES = {
    "advice comes once for each context": (
        [ADVICE],
        [
            (read("a.ts"), "r"),
            (read("b.ts"), "r:already_claimed"),
            (read("a.ts", agent_id="a1"), "r"),
            (COMPACT, ""),
            (read("a.ts"), "r"),
        ],
    ),
    "lost advice comes again": ([ADVICE], [(read("a.ts"), "r"), (LOST, ""), (read("a.ts"), "r")]),
    "the cap keeps the highest priorities": (
        [rule(name, paths=("*.ts",), priority=priority) for priority, name in enumerate("abcd")],
        [(read("a.ts"), "d c b a:over_cap")],
    ),
    "a deny silences an ask and advice": (
        [rule("no", paths=("*.ts",), action="deny"), rule("q", paths=("*.ts",), action="ask"), ADVICE],
        [(read("a.ts"), "no:deny q:denied r:denied")],
    ),
    "a deny that cannot be checked asks": (
        [rule(commands=("^rm",), action="deny")],
        [(run("ls", cut=("command",)), "r:ask"), (run("", fault="KeyError"), "r:ask"), (run("ls"), "")],
    ),
    "ask once asks until the call has run": (
        [ASK_ONCE],
        [
            (push("1"), "r:ask"),
            (run("ls", ToolCompleted, tool_use_id="other"), ""),
            (push("2"), "r:ask"),
            (push("2", ToolCompleted), ""),
            (push("3"), "r:already_claimed"),
            (push("4", agent_id="a1"), "r:ask"),
            (COMPACT, ""),
            (push("5"), "r:ask"),
        ],
    ),
    "a call that failed has run": (
        [ASK_ONCE],
        [(push("1"), "r:ask"), (push("1", ToolFailed), ""), (push("2"), "r:already_claimed")],
    ),
    "of two asks that are open, either may be the one that runs": (
        [ASK_ONCE],
        [(push("1"), "r:ask"), (push("2"), "r:ask"), (push("1", ToolCompleted), ""), (push("3"), "r:already_claimed")],
    ),
    "a call whose ask was lost ran unasked": (
        [ASK_ONCE],
        [(push("1"), "r:ask"), (LOST, ""), (push("1", ToolCompleted), ""), (push("2"), "r:ask")],
    ),
    "agreeing to an unchecked call does not spend the guard": (
        [ASK_ONCE],
        [
            (run("ls", cut=("command",), tool_use_id="1"), "r:ask"),
            (run("ls", ToolCompleted, tool_use_id="1"), ""),
            (push("2"), "r:ask"),
        ],
    ),
    "a counter counts writes by the shell": (
        [COUNTER],
        [
            (run("cat > a.tsx <<'EOF'\nx\nEOF", ToolCompleted), "r:counting"),
            (run("cat a.tsx", ToolCompleted), ""),
            (run("echo x > a.tsx", ToolFailed), ""),
            (run("sed -i s/a/b/ a.tsx", ToolCompleted), "r"),
            (run("echo x | tee a.tsx b.tsx", ToolCompleted), "r"),
        ],
    ),
    "a counter's lost review comes with the next call": (
        [COUNTER],
        [
            (EDIT, "r:counting"),
            (EDIT, "r"),
            (LOST, ""),
            (run("ls"), "r"),
            (LOST, ""),
            (run("ls"), "r"),
            (run("ls"), ""),
        ],
    ),
    "a counter's lost review outlasts a compaction": (
        [COUNTER],
        [(EDIT, "r:counting"), (EDIT, "r"), (LOST, ""), (COMPACT, "r"), (EDIT, "r:counting")],
    ),
    "a finding is reported again once it has been mended": (
        [CHECKED],
        [(BAD, "line 1"), (BAD, ""), (GOOD, ""), (BAD, "line 1")],
    ),
    "a lost finding is reported again": ([CHECKED], [(BAD, "line 1"), (LOST, ""), (BAD, "line 1")]),
    "a finding is reported again after its file was emptied": (
        [CHECKED],
        [(BAD, "line 1"), (write("a.ts", "", ToolCompleted), ""), (BAD, "line 1")],
    ),
    "a finding is reported again after its file was deleted": (
        [CHECKED],
        [(BAD, "line 1"), (run("rm a.ts", ToolCompleted), ""), (BAD, "line 1")],
    ),
    "a lost always-on rule comes with the next call": (
        [rule(moments=("session-start",))],
        [(SessionStarted(), "r"), (LOST, ""), (run("ls"), "r"), (run("ls"), "")],
    ),
}


@pytest.mark.parametrize(("rules", "steps"), STORIES.values(), ids=STORIES)
def test_story(rules, steps):
    project, answers, last = MadeUpProject(*rules), [], 0
    for call, _ in steps:
        if call is LOST:
            project.append(ReplyLost(call=last))
            answers.append("")
        else:
            last = project.state.length
            answers.append(" ".join(outcomes(project.decide(call))))

    assert answers == [expected for _, expected in steps]


@pytest.mark.parametrize(("count", "size"), [(12, 1_900), (40, 400), (3, 7_000), (100, 20)])
@pytest.mark.parametrize("agent", [None, "a1"])
def test_always_on_rules_that_do_not_fit_follow_whole_with_the_next_calls(count, size, agent):
    names = [f"r{number:03}" for number in range(count)]
    project = MadeUpProject(
        *(rule(name, text="x" * size, moments=("session-start", "subagent-start")) for name in names)
    )
    start = calls.SubagentStarted(agent_id=agent) if agent else SessionStarted()

    decisions = [one for call in [start, *[run("ls", agent_id=agent)] * 35] for one in project.decide(call)]

    claims = [(one.skill, one.delivery) for one in decisions if isinstance(one, SkillClaimed)]
    assert claims == [(name, "full") for name in names]


def test_subagents_end_with_their_session():
    project = MadeUpProject()
    for call in [SessionStarted(), calls.SubagentStarted(agent_id="a1"), read("a", agent_id="a2")]:
        project.decide(call)
    running = project.state.contexts["a1"].status

    project.decide(calls.SessionEnded())

    assert project.state.contexts["a1"].status == project.state.contexts["a2"].status != running
