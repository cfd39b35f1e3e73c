"""Provided files are updated until the user edits them."""

import pytest

from hookledger.install.provided import provide, significant_lines
from hookledger.sources.home import Home

OLD = b"---\npaths: ['*.sql']\n---\n# Migrations\nGo slowly.\n"
NEW = OLD + b"Keep a way back.\n"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


def test_an_older_version_is_updated_in_a_teammates_checkout(home, tmp_path):
    rule = tmp_path / "rules/careful.md"
    assert [provide(home, rule, OLD), provide(home, rule, OLD)] == ["written", "skipped"]
    rule.write_bytes(b"\xef\xbb\xbf" + rule.read_bytes().replace(b"\n", b"\r\n"))
    teammate = Home(tmp_path / "elsewhere")

    assert [provide(teammate, rule, OLD), provide(teammate, rule, NEW)] == ["skipped", "written"]
    assert rule.read_bytes().endswith(b"Keep a way back.\n")


@pytest.mark.parametrize("edit", [lambda text: text + b"Mine.\n", lambda text: b"All mine.\n"])
def test_an_edited_file_is_replaced_only_by_force(home, tmp_path, edit):
    provide(home, rule := tmp_path / "careful.md", OLD)
    rule.write_bytes(mine := edit(rule.read_bytes()))

    assert provide(home, rule, NEW) == "conflict"
    assert provide(home, rule, NEW, force=True, dry_run=True) == "written"
    assert rule.read_bytes() == mine
    assert provide(home, rule, NEW, force=True) == "written"
    assert significant_lines(rule.read_bytes()) == significant_lines(NEW)


def test_a_dangling_link_is_not_followed(home, tmp_path):
    (rule := tmp_path / "careful.md").symlink_to(tmp_path / "somewhere")

    assert provide(home, rule, OLD) == "conflict"
    assert not (tmp_path / "somewhere").exists()


def test_a_heading_is_no_comment():
    assert significant_lines(OLD.replace(b"paths", b"# why\n\npaths") + b"\n<!-- ours -->\n") == significant_lines(OLD)
    assert significant_lines(OLD.replace(b"# Migrations", b"# Never mind")) != significant_lines(OLD)
