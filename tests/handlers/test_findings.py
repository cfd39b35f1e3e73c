"""What `validate` says of a file that had findings before the agent touched it."""

import pytest

from hookledger.events.decisions import FindingsReported


@pytest.fixture
def legacy(session):
    checks = [{"pattern": r"console\.log", "message": "Use the logger.", "severity": "warn"}]
    session.add_rule("logs", "Log well.", pathPatterns=["*.js"], validate=checks)
    (session.project / "a.js").write_text("let v = 0;\n" + "console.log(v);\n" * 60 + "// end\n")
    session.read("a.js")
    return session


def lines(result):
    return [violation.line for violation in result.violations]


def test_old_findings_are_counted_once_and_a_new_one_is_listed(legacy):
    first, *others = [legacy.edit("a.js", f"v = {n}", f"v = {n + 1}") for n in range(3)]
    adding = legacy.edit("a.js", "// end", "console.log(v);\n// end")

    assert "a.js: 60 other findings" in first.text
    assert lines(first) == []
    assert [result.text for result in others] == ["", ""]
    assert lines(adding) == [62]
    assert "other finding" not in adding.text
    assert [one.size for one in adding.decisions if isinstance(one, FindingsReported)] == [len(adding.text) + 1]
    assert legacy.replays_exactly()


def test_a_first_edit_that_adds_a_finding_lists_it_before_the_count(legacy):
    result = legacy.edit("a.js", "// end", "console.log(1);")

    assert lines(result) == [62]
    assert result.text.index("a.js:62") < result.text.index("60 other findings")


def test_old_findings_that_move_are_not_new(legacy):
    legacy.edit("a.js", "v = 0", "v = 1")

    assert legacy.edit("a.js", "let v", "// a\n// b\nlet v").text == ""


def test_a_new_context_gets_the_count_again(legacy):
    legacy.edit("a.js", "v = 0", "v = 1")
    legacy.compact()

    assert "60 other findings" in legacy.edit("a.js", "v = 1", "v = 2").text


def test_a_line_that_the_shell_appends_is_listed_alone(legacy):
    with (legacy.project / "a.js").open("a") as file:
        file.write("console.log(2);\n")

    assert lines(legacy.run("cat >> a.js <<'EOF'\nconsole.log(2);\nEOF")) == [63]


def test_a_shell_edit_of_unknown_lines_does_not_list_the_old_findings(legacy):
    result = legacy.run("sed -i 's/v = 0/v = 1/' a.js")

    assert lines(result) == []
    assert "60 other findings" in result.text


def test_a_few_findings_in_a_file_that_a_program_wrote_are_listed(legacy):
    (legacy.project / "b.js").write_text("console.log(1);\n")

    assert lines(legacy.run("node generate.mjs > b.js")) == [1]
