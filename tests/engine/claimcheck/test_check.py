"""The claim check, from Markdown to findings."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.engine.claimcheck import check_claims
from hookledger.events import limits
from hookledger.events.errors import BadInput

ROOT = Path(__file__).parents[3]


def lines(markdown):
    return [finding.line for finding in check_claims(markdown)]


def test_it_agrees_with_the_model_labelled_cases():
    cases = [json.loads(line) for line in (ROOT / "tests/data/claims.jsonl").read_text("utf-8").splitlines()]

    wrong = [case["text"] for case in cases if bool(check_claims(case["text"])) != case["flag"]]

    assert len(cases) == 120
    assert wrong == []


@pytest.mark.parametrize(
    "text",
    [
        "RMSE dropped to 2.3 bpm.",
        "Queries run eight times faster.",
        "The service boots in under 2 seconds.",
        "One worker chews through 8,000 messages a second.",
        "The bundle went from 2.1 MB to 640 KB.",
        "The alarm is correct 19 times out of 20.",
        "Our goal was 90%, but we got 94% accuracy.",
        "At a threshold of 0.5, precision is 0.91.",
        "The data is synthetic. Real accuracy is 93%.",
        "Accuracy is 90%, not yet measured.",
        "Accuracy is 95% <!-- CLAIMED -->",
        "<p>Accuracy is <b>96%</b></p>",
        "Latency:\n\n- GPU: 4 ms",
        "| Build | Latency (ms) |\n|-|-|\n| new | 12 |",
        "| Metric | Target | Actual |\n|-|-|-|\n| Recall | 90% | 93% |",
        "We see about two false alarms per night.",
        "Only 0.3% of packets are lost.",
        "The index compresses the logs 14:1.",
        "Sub-millisecond latency on every lookup.",
        "All 500 test clips were classified correctly.",
        "Token usage is down 38%.",
        "The binary is now 3 MB instead of 11 MB.",
        "Presence detection: 98%",
        "The model gets 87% on the held-out set.",
        "It hallucinates in 2% of answers.",
        "Gzip gets it down to 12% of the original size.",
        "It is off by less than 5 cm.",
        "Int8 costs 0.4 points of accuracy.",
        "We added a node, which means that recall is now 0.9.",
        "| Model | Notes |\n|-|-|\n| new | It matched at least 30% of the prompts in the trial. |",
        "MEASURED: latency of 4 ms.\n\nTo install, run `pip install foo`.",
    ],
)
def test_a_result_without_evidence_is_one_medium_finding(text):
    assert [finding.severity for finding in check_claims(text)] == ["medium"]


@pytest.mark.parametrize(
    "text",
    [
        "Accuracy is 91%. This is UNVALIDATED.",
        "Recall is 0.9 (MEASURED). See results/run3.json.",
        "Latency is 4 ms, MEASURED with:\n\n```\nmake bench\n```",
        "These are SYNTHETIC:\n\n- F1 0.8\n- recall 0.7",
        "| Metric | Value | Status |\n|-|-|-|\n| F1 | 0.8 | CLAIMED |",
        "## Goals\n\n- 95% accuracy\n- latency under 10 ms",
        "The timeout is 30 seconds, and files over 10 MB are refused.",
        "A search that takes more than 50 ms is abandoned.",
        "The cache uses up to 64 MB of memory.",
        "Output is cut to 4 KB.",
        "The node sends 20 frames per second.",
        "The hook never fails the tool call.",
        "No detector is 100% accurate.",
        "| List | Has the rules that |\n|-|-|\n| Noisy | Fired, and matched at least 30% of the prompts. |",
        "A flaky test is one that passes less than 95% of the time.",
        "Slow means a latency over 200 ms.",
        "A score of 1.0 means an exact match.",
        "F1 ranges from 0 to 1.",
        "Next step: get recall to 95%.",
        "The earlier 97% accuracy number no longer stands.",
        "The fan spins at 60% speed.",
        "Add 2 seconds of silence to each clip.",
        "---\ndescription: 3x faster\n---\n\nHello.",
    ],
)
def test_evidence_limits_and_goals_pass(text):
    assert check_claims(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "100% accuracy (SYNTHETIC).",
        "It never misses.",
        "Not a single false alarm.",
        "It caught every fall.",
        "Recall 0.9, and 100% precision.",
    ],
)
def test_perfection_is_high_whatever_the_tag(text):
    assert [finding.severity for finding in check_claims(text)] == ["high"]


DOCUMENT = """\
# Results

Call `a
b` and see [the
notes](#notes), where <b
>recall</b> reaches
0.9 in the den. It is also
3x faster.

- Precision 0.8 (CLAIMED)
- In the hall the
  precision is 0.7

> | Room | F1 |
> |---|---|
> | den | n/a |
> | hall | 0.6 |

```sh
echo 99% accuracy
```

```never closed

Latency is 4 ms.
"""


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_finding_names_the_line_of_its_figure(start, line_end):
    assert lines(start + DOCUMENT.replace("\n", line_end)) == [7, 8, 12, 17, 25]


def test_lines_stay_right_in_a_paragraph_that_is_parsed_in_pieces():
    assert lines("Some words here.\n" * 2000 + "Recall is 0.9.") == [2001]


def test_many_open_fences_hide_nothing():
    assert lines("```a\n" * 50 + "\nRecall is 0.9.") == [52]


@pytest.mark.parametrize(
    "citation", ["ledger position 123", "ledger:123", "ledger #123", "position 123", "`ledger:123`"]
)
def test_a_cited_position_is_checked(citation):
    text = f"Latency is 4 ms (MEASURED, {citation})."

    assert check_claims(text) == []
    assert check_claims(text, {123: None}.__getitem__) == []
    [finding] = check_claims(text, {123: "it was forgotten"}.__getitem__)
    assert "123" in finding.reason
    assert "it was forgotten" in finding.reason


def test_a_command_does_not_excuse_a_false_citation():
    assert check_claims("Recall 0.9, MEASURED with `make eval`. See ledger #9.", lambda position: "no such event")


def test_an_excerpt_is_short_shows_the_figure_and_cannot_drive_a_terminal():
    [finding] = check_claims("word " * 200 + "\x1b[2J recall is 0.9 " + "word " * 200)

    assert "recall is 0.9" in finding.excerpt
    assert len(finding.excerpt) < 170
    assert finding.excerpt.isprintable()


@pytest.mark.parametrize("text", ["", " \r\n\t", "\ufeff\n"])
def test_blank_text_is_refused(text):
    with pytest.raises(BadInput, match="blank"):
        check_claims(text)


def test_oversized_text_is_refused():
    with pytest.raises(BadInput, match="Split it"):
        check_claims("a" * (limits.CLAIM_TEXT + 1))


PIECES = [
    "\n",
    "\n\n",
    "```",
    "`",
    "- ",
    "> ",
    "|",
    "|-|-|\n",
    "# ",
    "<p>",
    "[",
    "](a)",
    "    ",
    "F1 ",
    "0.9",
    "3x faster",
    "MEASURED",
    ". ",
    ":",
]


@settings(max_examples=3 * settings().max_examples)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_markdown_gives_ordered_findings_on_lines_that_exist(pieces):
    text = "".join(pieces) + " end"

    found = lines(text)

    assert found == sorted(found)
    assert all(1 <= line <= text.count("\n") + 1 for line in found)


def test_its_own_manual_passes():
    assert check_claims((ROOT / "docs/claim-check.md").read_text("utf-8")) == []


def test_the_excerpt_of_a_cell_names_its_row_and_column():
    [finding] = check_claims("| Room | F1 |\n|-|-|\n| den | 0.8 |")

    assert finding.excerpt == "den, F1: 0.8"
