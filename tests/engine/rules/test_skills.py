"""The plugin's skills, manifests and templates."""

import json

import pytest

CHECK = {"pattern": "var ", "message": "Use let.", "severity": "error"}


@pytest.fixture
def plugin(rig):
    signals = {"phrases": ["router"]}
    rig.add_rule("web", "Stub.", "plugin/engine", pathPatterns=["app/**"], validate=[CHECK], promptSignals=signals)
    metadata = {"pathPatterns": "pages/**", "priority": 9, "promptSignals": {"phrases": ["layout"]}}
    rig.add_rule("SKILL", "The real text.", "plugin/skills/web", metadata=metadata, validate=[CHECK], colour="red")
    rig.add_rule("more", "A reference.", "plugin/skills/web/references", pathPatterns=["*"])
    return rig


@pytest.mark.parametrize(
    "folders", [("plugin/engine", "plugin/skills"), ("plugin/skills", "plugin/engine"), ("plugin",)]
)
def test_a_skill_fills_in_its_stub(plugin, load, folders):
    rules, problems = load(*folders)

    [web] = rules.values()
    assert (web.text, web.source, problems) == ("The real text.", "plugin/skills/web/SKILL.md", ())
    assert (web.paths, web.signals.phrases) == (("app/**", "pages/**"), ("router", "layout"))
    assert (len(web.checks), web.priority) == (1, 5)


def test_an_installed_skill_fills_in_the_users_stub_but_not_a_guard(session):
    (session.home / "rules").mkdir(parents=True)
    (session.home / "rules/web.md").write_text("---\npathPatterns: [app/**]\n---\n")
    (session.home / "rules/deploy.md").write_text("---\naction: deny\nbashPatterns: ^deploy\n---\nNo.")
    for name in ("web", "deploy"):
        session.write(f".claude/skills/{name}/SKILL.md", "---\nname: Other\n---\nInstalled text.")

    assert "Installed text." in session.read("app/a.ts").text
    denied = session.run("deploy")
    assert (denied.guard, "Installed text." in denied.text) == ("deny", False)


def test_a_checkout_gives_its_rules_once_and_nothing_else(plugin, load):
    plugin.run("rules", "build", "--rules", "plugin", "-o", "plugin/generated/skill-manifest.json")
    for name in ("README.md", "overview.md", "docs/guide.md", "engine/CHANGELOG.md"):
        plugin.save(f"plugin/{name}", "# Prose")
    plugin.add_rule("deploy", "A slash command.", "plugin/commands", description="Deploys")
    plugin.add_rule("fixture", "Text.", "plugin/tests", pathPatterns=["*"])
    plugin.save("plugin/package.json", '{"version": 2, "skills": ["web"]}')
    plugin.save("plugin/skills-lock.json", '{"version": 1, "skills": {"x": {"source": "y"}}}')
    plugin.save("plugin/data.json", "[1, 2")

    rules, problems = load("plugin")

    assert (list(rules), problems) == (["web"], ())
    assert load("plugin/generated/skill-manifest.json")[0]["web"].text == "The real text."


def test_a_manifest_entry_with_faults_is_named_by_line_and_spares_the_rest(rig, load):
    a = {"summary": "Short.", "bashPatterns": ["(", "^make"], "bodyPath": "gone.md", "docs": [{"https": "//x.test"}]}
    rig.save("m.json", json.dumps({"version": 3, "skills": {"a": a, "b": 1}}, indent=1))

    rules, problems = load("m.json")

    assert (rules["a"].commands, rules["a"].text, rules["a"].docs) == (("^make",), "Short.", ("https://x.test",))
    assert [(problem.line, problem.fatal) for problem in problems] == [(7, False), (10, False), (17, True)]


def test_a_manifest_of_another_version_is_refused(rig, load):
    rig.save("m.json", '{"skills": {},\n"version": 4}')

    assert [(problem.line, problem.message) for problem in load("m.json")[1]] == [
        (2, "a manifest's version must be 2 or 3")
    ]


GUIDE = "# Top\n## Setup\nWrong.\n## Use\n```\n## Setup\n```\nIntro.\n### Setup ##\nRight.\n## End\nBye."


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("use > SETUP", "Right."),
        ("Use", "```\n## Setup\n```\nIntro.\n### Setup ##\nRight."),
        ("frontmatter:metadata.docs", "a, b"),
        ("file:refs/x.md", "# X\nBye."),
        ("file:refs/x.md:x", "Bye."),
    ],
)
def test_a_template_includes_parts_of_a_skill(rig, load, target, text):
    rig.add_rule("SKILL", GUIDE, "r/skills/guide", metadata={"docs": ["a", "b"]})
    rig.save("r/skills/guide/refs/x.md", "# X\r\n{{include:skill:guide:End}}\r\n")
    rig.save("r/a.md.tmpl", f"{{{{include:skill:guide:{target}}}}}")
    rig.save("r/a.md", "Built long ago.")

    rules, problems = load("r")

    assert (rules["a"].text, problems) == (text, ())


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("b:One", "cycle: skill:b:One > skill:b:Two > skill:b:One"),
        ("b:Three", "no heading"),
        ("nobody:One", "no skill nobody"),
        ("b:file:../../package.json", "outside the folder"),
        ("b:file:.env", "secrets"),
        ("c:0", "at most"),
    ],
)
def test_a_marker_that_cannot_be_resolved_is_named_and_left_out(rig, load, target, cause):
    rig.add_rule("b", "# One\n{{include:skill:b:Two}}\n# Two\n{{include:skill:b:One}}")
    rig.add_rule("c", "".join(f"# {n}\n" + f"{{{{include:skill:c:{n + 1}}}}}" * 9 + "\n" for n in range(6)) + "# 6\nx")
    rig.save(".hookledger/rules/.env", "A=1")
    rig.add_rule("a", f"Kept.\n{{{{include:skill:{target}}}}}", pathPatterns=["*"])

    rules, problems = load()

    [problem] = [problem for problem in problems if problem.rule == "a"]
    assert (rules["a"].text, problem.line) == ("Kept.", 5)
    assert cause in problem.message


def test_the_users_rule_does_not_follow_a_projects_link_outside(rig, load):
    rig.add_rule("a", "{{include:skill:b:One}}", rig.home.rules)
    (rig.user_home / "private.md").write_text("# One\nPrivate.")
    (rig.project / ".claude/skills/b").mkdir(parents=True)
    (rig.project / ".claude/skills/b/SKILL.md").symlink_to(rig.user_home / "private.md")

    assert load()[0]["a"].text == ""


@pytest.mark.corpus
def test_the_plugins_manifest_matches_what_its_sources_match(rig, corpus):
    rig.save("package.json", "{}")
    cases = [json.loads(line) for line in (corpus / "vercel/cases.jsonl").read_text("utf-8").splitlines()]

    def answers(rules):
        stdin = "".join(json.dumps(case["input"]) + "\n" for case in cases)
        lines = rig.run("explain", "--batch", "--rules", corpus / "vercel" / rules, stdin=stdin).stdout.splitlines()
        # Retrieval also reads descriptions, which the manifest lacks, so prompts are compared by their signals.
        keys = [("scores",) if case["kind"] == "prompt" else ("ranked", "violations", "chained") for case in cases]
        return [[json.loads(line)[key] for key in wanted] for line, wanted in zip(lines, keys, strict=True)]

    assert answers("skill-rules.json") == answers("engine")
    assert len(rig.json("rules", "list", "--rules", corpus / "vercel")) == 47
