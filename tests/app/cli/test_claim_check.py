"""`claim-check`."""

import pytest

from hookledger.events import limits
from hookledger.history.citations import check_text

REPORT = "# Report\n\nRecall is 0.91 (MEASURED, `make eval`).\n\nThe new parser is\n3x faster.\n"


def test_a_finding_has_its_place_and_a_suggestion(rig):
    (rig.project / "report.md").write_bytes(b"\xef\xbb\xbf" + REPORT.replace("\n", "\r\n").encode())

    shown = rig.run("claim-check", "--file", "report.md", status=1).stdout
    result = rig.json("claim-check", "--file", "-", stdin=REPORT, status=1)

    assert shown.startswith("report.md:6: medium: States a result")
    assert "Tag it MEASURED" in shown
    assert (result["ok"], [finding["line"] for finding in result["findings"]]) == (False, [6])


def test_clean_text_passes_and_creates_nothing(rig):
    result = rig.json("claim-check", "--text", "- Recall is 0.91 (CLAIMED).")

    assert (result["ok"], result["findings"]) == (True, [])
    assert not rig.home.folder.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "exactly one"),
        (("--text", "Fine.", "--file", "empty.md"), "exactly one"),
        (("--text", ""), "blank"),
        (("--file", "empty.md"), "blank"),
        (("--file", "missing.md"), "No such file"),
        (("--file", "wide.md"), "not UTF-8"),
        (("--file", "huge.md"), "Split it"),
    ],
)
def test_input_that_cannot_be_checked_is_no_pass(rig, arguments, message):
    rig.save("empty.md", " \n")
    (rig.project / "wide.md").write_bytes(REPORT.encode("utf-16-le"))
    with (rig.project / "huge.md").open("wb") as huge:
        huge.truncate(5 * limits.CLAIM_TEXT)

    assert message in rig.run("claim-check", *arguments, status=2).stderr


@pytest.mark.slow
def test_a_cited_position_must_exist_and_not_be_forgotten(rig):
    def objections(position):
        found = check_text(rig.home, f"It boots in 310 ms (MEASURED, ledger position {position}).").findings
        return " ".join(finding.reason for finding in found)

    assert "no such event" in objections(1)
    first, kept, last = (rig.json("emit", "boot", "--session", name)["position"] for name in ("old", "kept", "old"))
    assert objections(first) == ""
    assert f"ends at position {last}" in objections(10**29)

    rig.run("forget", "old", "--yes")

    assert ["forgotten" in objections(position) for position in (first, kept, last)] == [True, False, True]
