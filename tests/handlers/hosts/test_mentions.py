"""Files that a prompt mentions as `@path`."""

import pytest

from hookledger.handlers.hosts.mentions import mentioned_files


@pytest.mark.parametrize(
    ("prompt", "paths"),
    [
        ("Fix @app/page.tsx, then @app/page.tsx.", ["/p/app/page.tsx"]),
        ('@"my docs/a.md" and @my\\ docs/b.md', ["/p/my docs/a.md", "/p/my docs/b.md"]),
        ("See @a.py#L3-9 @/etc/b.conf @Makefile", ["/p/a.py", "/etc/b.conf", "/p/Makefile"]),
        ("Ask @reviewer or mail team@example.com", []),
        ("<task-notification>@a.py</task-notification>", []),
    ],
)
def test_mentions_are_found(prompt, paths):
    assert [touch.path for touch in mentioned_files(prompt, "/p")] == paths


def test_a_mention_brings_advice_once_and_no_verdict(wire):
    wire.rig.add_rule("pages", "Pages fetch their own data", pathPatterns=["app/**"])
    wire.rig.add_rule("locked", "That is private", pathPatterns=["app/**"], action="deny")
    prompt = {"session_id": "s", "cwd": "/project", "hook_event_name": "UserPromptSubmit", "prompt": "@app/page.tsx"}

    first, second = wire.send("claude", prompt), wire.send("claude", prompt)

    assert "Pages fetch their own data" in str(first) and "private" not in str(first)
    assert second is None and len(wire.calls()) == 2
