"""Settings, and noticing that their files have changed."""

import json

import pytest

from hookledger.sources.cache import SourceCache
from hookledger.sources.home import Home
from hookledger.sources.project_config import read_project


def project(tmp_path, text, **env):
    (tmp_path / "config.toml").write_bytes(text.encode())
    return SourceCache().get("", lambda reads: read_project(reads, Home(tmp_path), str(tmp_path / "shop"), env))


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    found = project(tmp_path, '\ufeff\r\nMax-Skills = 5\r\n\r\nlog_level = "DEBUG"\r\nmute = "a, b"\r\n')

    assert (found.config.max_skills, found.config.log_level, found.config.mute) == (5, "debug", ("a", "b"))
    assert found.problems == ()


def test_variables_outrank_files_and_ours_outrank_the_plugins(tmp_path):
    env = {"VERCEL_PLUGIN_CHAIN_CAP": "7", "VERCEL_PLUGIN_INJECTION_BUDGET": "1", "HOOKLEDGER_INJECTION_BUDGET": "2"}

    config = project(tmp_path, "chain_cap = 1", **env).config

    assert (config.chain_cap, config.injection_budget) == (7, 2)


def test_tables_are_read_in_any_letter_case(tmp_path):
    found = project(tmp_path, f'[Projects."{tmp_path}/shop"]\nBriefings.Explore = {{Delivery = "NAME"}}')

    assert (found.config.briefings["Explore"].delivery, found.problems) == ("name", ())
    assert "unknown key budgit" in project(tmp_path, "briefings.Explore.budgit = 1").problems[0].message


def test_the_user_can_configure_one_project(tmp_path):
    text = f'[projects."{tmp_path}/shop"]\nmax_skills = 1\n[projects."{tmp_path}/blog"]\nchain_cap = 9'

    config = project(tmp_path, text).config

    assert (config.max_skills, config.chain_cap) == (1, 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [("max_skils = 1", "did you mean max_skills?"), ("max_skills = -1", ">= 0"), ("max_skills = = 1", "not TOML")],
)
def test_a_bad_line_is_named_and_spares_the_rest(tmp_path, line, message):
    found = project(tmp_path, f'dedup = false\n{line}\nexclude = ["{tmp_path}"]')

    assert [(problem.line, message in problem.message) for problem in found.problems] == [(2, True)]
    assert found.excluded


def test_a_bad_line_spares_the_tables_for_single_projects_too(tmp_path):
    text = f'max_skills = 1\noops\n[projects."{tmp_path}/shop"]\n  mute = [\n"a"]\n  x = =\n  disable = true\n'

    found = project(tmp_path, text + "[broken\nchain_cap = 9")

    assert (found.excluded, found.config.mute, found.config.max_skills, found.config.chain_cap) == (True, ("a",), 1, 2)


def test_an_excluded_project_leaves_no_trace(session):
    session.home.mkdir()
    (session.home / "config.toml").write_text('exclude = ["~/project"]')
    session.add_rule("a", "Text.", pathPatterns=["*"])

    assert session.read("a.txt").text == ""
    assert [path.name for path in session.home.iterdir()] == ["config.toml"]


def test_the_plugins_audit_log_is_written_on_request(session):
    session.env["VERCEL_PLUGIN_AUDIT_LOG_FILE"] = "logs/audit.jsonl"
    session.add_rule("a", "Text.", bashPatterns=["^ls"])

    session.run("ls -l")

    line = json.loads((session.project / "logs/audit.jsonl").read_text())
    assert (line["event"], line["toolTarget"], line["injectedSkills"]) == ("skill-injection", "ls -l", ["a"])


@pytest.mark.parametrize("watching", [True, False])
def test_a_cached_value_lasts_until_its_file_changes(tmp_path, watching):
    cache, file, computed = SourceCache(watching=watching), tmp_path / "a/b/file", []

    def look():
        cache.refresh()
        cache.get("key", lambda reads: computed.append(reads.exists(str(file)) and reads.content(str(file), 9)))

    look()
    (tmp_path / "other").write_text("x")
    look()
    file.parent.mkdir(parents=True)
    file.write_text("one")
    look()
    file.write_text("three")
    look()
    look()
    cache.close()

    assert computed == [False, b"one", b"three"]


def test_an_accent_in_another_encoding_spares_the_other_lines(tmp_path):
    (tmp_path / "config.toml").write_bytes("redact = ['ACME-1']\n# société\n".encode("cp1252"))

    found = SourceCache().get("", lambda reads: read_project(reads, Home(tmp_path), str(tmp_path / "shop"), {}))

    assert found.config.redact == ("ACME-1",)
    assert [(problem.line, problem.message) for problem in found.problems] == [(2, "it is not UTF-8; save it as UTF-8")]
