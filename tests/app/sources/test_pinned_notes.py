"""Notes whose frontmatter says `pinned: true`."""

import pytest

from hookledger.events import limits
from hookledger.testing import Session
from tests.inline import Inline

BODY = "# Kubernetes ingress\n\nThe kubernetes ingress certificate is renewed by hand.\n\n# Friday\n\nNo deploys."


@pytest.fixture
def session(tmp_path):
    with Session(tmp_path, env={"HOOKLEDGER_NOTES": "notes"}) as session:
        (session.project / "notes").mkdir()
        yield session


def save(session, name, text):
    (session.project / "notes" / name).write_bytes(text.encode())


@pytest.mark.parametrize("head", ["---\npinned: true\n---\n", "\ufeff---\r\ntags: [a]\r\nPinned: Yes\r\n---\r\n\r\n"])
def test_a_pinned_note_loads_whole_at_a_start_and_once_for_each_context(session, head):
    save(session, "ops.md", head + BODY)
    save(session, "other.md", "---\npinned: false\n---\nThe cafeteria closes early.")

    text = session.start().text

    assert BODY in text
    assert "cafeteria" not in text
    assert session.prompt("How is the kubernetes ingress certificate renewed?").text == ""
    assert BODY in session.compact().text
    assert session.replays_exactly()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("---\npinned: maybe\n---\nHi", "maybe"), ("---\npinned: true\n---\n" + "a " * limits.PINNED_NOTE, "6,000")],
    ids=["unclear", "long"],
)
def test_a_note_that_cannot_be_pinned_is_a_problem_that_names_the_cause(session, text, cause):
    save(session, "ops.md", text)

    assert "note:notes/ops.md" not in session.start().claimed
    (loaded,) = (record.event for record in session.records() if record.event.type == "rules.loaded")
    assert cause in loaded.rules.problems[0].message


def test_stats_count_how_often_each_note_was_used(session):
    save(session, "ops.md", f"---\npinned: true\n---\n{BODY}")
    save(session, "backup.md", "# Postgres snapshots\n\nPostgres snapshots are restored with pgbackrest.")
    session.start()
    session.compact()
    session.prompt("How do I restore postgres snapshots?")

    cli = Inline(session.home)

    delivered = {rule["name"]: rule["delivered"] for rule in cli.json("rules", "stats", session.id)["rules"]}
    assert delivered == {"note:notes/ops.md": 2, "note:backup.md#Postgres snapshots": 1}
    assert "NOTES USED" in cli.run("rules", "stats", session.id)
