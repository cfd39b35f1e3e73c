"""Notes are cut into passages and searched."""

import pytest

from hookledger.engine.retrieval.notes import NoteIndex, split_note
from hookledger.events import limits
from hookledger.events.rules import Passage

DATABASE = """\
---
owner: platform
---
Read this first.

# Database

## Migrations
Never edit an applied migration. Run the tests afterwards.

```sh
# not a heading
alembic upgrade head
```

Backups
-------
A dump is taken nightly and kept for 30 days. Restore it with pg_restore.
"""
GIT = "# Commits\nWrite the subject in the imperative.\n# Pushing\nNever force push to main; open a pull request.\n"
PASSAGES = split_note("notes/db.md", DATABASE) + split_note("notes/git.md", GIT)


def headings(passages):
    return [passage.heading for passage in passages]


def test_a_note_is_cut_at_its_headings():
    opening, migrations, backups = split_note("db.md", DATABASE)

    assert opening == Passage(source="db.md", heading="", text="Read this first.")
    assert headings([migrations, backups]) == ["Database > Migrations", "Database > Backups"]
    assert migrations.text.endswith("# not a heading\nalembic upgrade head\n```")


@pytest.mark.parametrize("saved", ["\ufeff" + DATABASE, DATABASE.replace("\n", "\r\n"), f"\n\n{DATABASE}\n\n"])
def test_how_a_note_was_saved_makes_no_difference(saved):
    assert split_note("db.md", saved) == split_note("db.md", DATABASE)


@pytest.mark.parametrize("body", ["One sentence of a paragraph.\n\n" * 200, "word " * 2000, "x" * 5000])
def test_a_long_section_is_bounded_and_loses_nothing(body):
    passages = split_note("long.md", f"# Long\n{body}")

    assert max(len(passage.text) for passage in passages) <= limits.PASSAGE
    assert "".join("".join(passage.text.split()) for passage in passages) == "".join(body.split())
    assert set(headings(passages)) == {"Long"}


@pytest.mark.parametrize("others", [0, 1000])
def test_a_prompt_is_answered_only_when_the_match_is_strong(others):
    crowd = [
        Passage(source=f"{n}.md", heading=f"Gadget{n}", text=f"Run the tests of gadget{n}.") for n in range(others)
    ]
    index = NoteIndex(crowd + PASSAGES)

    assert headings(index.search("how do I restore a backup?", confident=True)) == ["Database > Backups"]
    assert headings(index.search("add a migration for the users table", confident=True)) == ["Database > Migrations"]
    assert index.search("edit the main function", confident=True) == ()
    assert index.search("write a haiku about autumn", confident=True) == ()


def test_a_rules_query_settles_for_a_fair_match():
    index = NoteIndex(PASSAGES)

    assert headings(index.search("tests")) == ["Database > Migrations"]
    assert index.search("tests", confident=True) == ()
    assert index.search("kubernetes ingress") == index.search("") == NoteIndex([]).search("tests") == ()


def test_the_limit_keeps_the_best():
    index = NoteIndex(PASSAGES)
    query = "nightly backups and applied migrations, with alembic"

    assert headings(index.search(query)) == ["Database > Migrations", "Database > Backups"]
    assert headings(index.search(query, limit=1)) == ["Database > Migrations"]
