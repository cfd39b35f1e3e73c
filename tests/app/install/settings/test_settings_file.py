"""Installing into, and uninstalling from, settings files as people keep them."""

import copy
import itertools
import json
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.events import limits
from hookledger.events.errors import BadInput, Failure
from hookledger.install.settings.editing import add_entries, remove_entries
from hookledger.install.settings.settings_file import WantedEntries, hook_objects, read_settings

SAMPLES = Path(__file__).parents[3] / "data" / "settings"
OURS = {"type": "command", "command": "hookledger hook", "timeout": 5}
NEWER = {"type": "command", "command": "hookledger hook --notes 'é \"x\"'"}
THEIRS = {"type": "command", "command": "tools/my-hookledger-notes.sh"}
SERVER = {"command": "hookledger", "args": ["mcp"]}
EVENTS = ["SessionStart", "PreToolUse", "PostToolUse", "Stop"]


def owns(entry):
    return str(entry.get("command")).split(" ")[0] == "hookledger"


class Settings:
    def __init__(self, folder, comments=False):
        self.path = folder / 'my "project"' / ".host" / "settings.json"
        self.receipts = folder / "receipts"
        self.comments = comments

    def save(self, content):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(content if isinstance(content, bytes) else json.dumps(content, indent=2).encode())
        return self.path.read_bytes()

    def install(self, events=EVENTS, hook=OURS, dry_run=False, owns=owns, **more):
        wanted = WantedEntries(dict.fromkeys(events, hook), **more)
        return add_entries(self.path, wanted, owns, receipts=self.receipts, comments=self.comments, dry_run=dry_run)

    def uninstall(self, dry_run=False, owns=owns):
        return remove_entries(self.path, owns, receipts=self.receipts, comments=self.comments, dry_run=dry_run)

    def read(self):
        return read_settings(self.path, comments=self.comments)


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path)


def with_ours(original, hook=OURS, grouped=True):
    expected = copy.deepcopy(original)
    hooks = expected["hooks"] = expected.get("hooks") or {}
    for event in EVENTS:
        hooks[event] = [*(hooks.get(event) or []), {"hooks": [hook]} if grouped else hook]
    return expected


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("ok-*")), ids=lambda path: path.stem)
def test_a_sound_file_comes_back_byte_for_byte(settings, sample):
    original = settings.save(sample.read_bytes())

    assert settings.install().added == tuple(EVENTS)
    assert json.loads(settings.path.read_bytes()) == with_ours(json.loads(original or "{}"))
    assert not settings.install().changed
    assert sorted(settings.uninstall().removed) == sorted(EVENTS)
    assert settings.path.read_bytes() == original
    assert not list(settings.receipts.glob("*.json"))


@pytest.mark.parametrize(
    ("content", "line"),
    [
        *((path.read_bytes(), path.stem.rpartition("line")[2]) for path in sorted(SAMPLES.glob("bad-*"))),
        (b"\n[]", 2),
        (b'{\n"hooks": []}', 2),
        (b'{"hooks": {\n\n"Stop": {}}}', 3),
        (b'{\n"a": "caf\xe9"}', 2),
        ("{}".encode("utf-16"), 1),
    ],
)
def test_a_malformed_file_is_refused_at_its_line(settings, content, line):
    settings.save(content)

    for action in (settings.install, settings.uninstall, settings.read):
        with pytest.raises(BadInput, match=rf"settings\.json:{line}:\d+: .+\. Nothing was changed\. "):
            action()
    assert settings.path.read_bytes() == content
    assert not settings.receipts.exists()


def test_a_huge_file_and_a_pipe_are_refused(settings):
    settings.save(b" " * (limits.SETTINGS_BYTES + 1))
    with pytest.raises(BadInput, match="larger than"):
        settings.install()

    settings.path.unlink()
    os.mkfifo(settings.path)
    with pytest.raises(BadInput, match="not a regular file"):
        settings.install()


def test_several_installs_and_one_uninstall_leave_no_file_or_folder(settings, tmp_path):
    settings.install(["Stop"], grouped=False, top_level={"version": 1})
    settings.install(hook=NEWER, grouped=False, servers={"ledger": SERVER})

    assert settings.read() == with_ours({"version": 1, "mcpServers": {"ledger": SERVER}}, NEWER, grouped=False)
    assert settings.uninstall().after is None
    assert list(tmp_path.iterdir()) == [settings.receipts]


def test_a_file_that_we_created_goes_even_after_reformatting_but_a_used_folder_stays(settings):
    settings.install(top_level={"version": 1})
    settings.save(json.dumps(settings.read()).encode())
    settings.path.with_name("notes.md").touch()
    settings.uninstall()

    assert os.listdir(settings.path.parent) == ["notes.md"]


def test_a_receipt_for_a_file_that_was_replaced_is_forgotten(settings):
    settings.install()
    settings.save(b"{}\n")
    settings.install()

    assert settings.uninstall().after == b"{}\n"


def test_later_edits_and_neighbours_stay(settings):
    settings.install()
    edited = settings.read() | {"model": "opus"}
    edited["hooks"]["Stop"][0]["hooks"].append(THEIRS)
    edited["hooks"]["PreToolUse"][0]["matcher"] = "Bash"
    edited["hooks"]["Notification"] = []
    settings.save(edited)
    settings.uninstall()

    expected = {"hooks": {"Stop": [{"hooks": [THEIRS]}], "Notification": []}, "model": "opus"}
    assert settings.path.read_text() == json.dumps(expected, indent=2)


def test_a_comment_beside_our_entry_keeps_its_container(tmp_path):
    settings = Settings(tmp_path, comments=True)
    settings.save(b'{"hooks": {"Stop": [{/* mine */ "hooks": [{"command": "hookledger"}]}]}}')

    assert settings.uninstall().after == b'{"hooks": {"Stop": [{/* mine */ "hooks": []}]}}'


def test_a_rerun_updates_ours_in_place_and_drops_doubles(settings):
    settings.save({"hooks": {"Stop": [{"matcher": "x", "hooks": [OURS]}, {"hooks": [OURS, THEIRS, OURS]}, OURS]}})
    edit = settings.install(["Stop"], NEWER)

    assert (edit.added, edit.removed) == (("Stop",), ("Stop",))
    group = {"hooks": [NEWER, THEIRS]}
    assert list(hook_objects(settings.read())) == [("Stop", NEWER, group), ("Stop", THEIRS, group)]
    settings.uninstall()
    assert settings.read() == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


def test_somebody_elses_server_is_not_replaced(settings):
    settings.save({"mcpServers": {"ledger": {"command": "accounts"}}})

    with pytest.raises(BadInput, match=':3:5: another server is named "ledger"'):
        settings.install(servers={"ledger": SERVER})


def test_removing_only_the_server_leaves_the_hooks(settings):
    settings.install(servers={"ledger": SERVER})

    assert settings.uninstall(owns=SERVER.__eq__).removed == ("mcpServers.ledger",)
    assert settings.read() == with_ours({})


def test_the_receipt_is_private_holds_no_settings_and_may_be_damaged(settings):
    original = settings.save({"env": {"TOKEN": "private-value"}})
    settings.install()
    (receipt,) = settings.receipts.glob("*.json")

    assert (settings.receipts.stat().st_mode & 0o777, receipt.stat().st_mode & 0o777) == (0o700, 0o600)
    assert "private-value" not in receipt.read_text()
    receipt.write_text("{")
    assert settings.uninstall().after == original


@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_and_a_mode_survive(settings, tmp_path, dangling):
    target = tmp_path / "dotfile.json"
    if not dangling:
        target.write_text("{ }")
        target.chmod(0o660)
    settings.path.parent.mkdir(parents=True)
    settings.path.symlink_to(target)

    settings.install()
    assert json.loads(target.read_text()) == with_ours({})
    settings.uninstall()
    assert settings.path.is_symlink()
    if dangling:
        assert not target.exists()
    else:
        assert (target.read_text(), target.stat().st_mode & 0o777) == ("{ }", 0o660)


def test_a_dry_run_shows_a_diff_and_writes_nothing(settings, tmp_path):
    diff = settings.install(dry_run=True).diff()

    assert diff.startswith(f"--- /dev/null\n+++ {settings.path}\n")
    assert '+    "Stop": [\n' in diff
    assert not list(tmp_path.iterdir())
    installed = settings.install().after
    assert '-    "Stop": [\n' in settings.uninstall(dry_run=True).diff()
    assert settings.path.read_bytes() == installed


def saving_meanwhile(settings, times):
    """An `owns` that plays a host which saves the file whenever an edit is being planned."""
    counter = itertools.count()

    def owns_and_saves(entry):
        if entry == THEIRS and (count := next(counter)) < times:
            settings.save({"saves": count, "hooks": {"Stop": [{"hooks": [THEIRS]}]}})
        return owns(entry)

    settings.save({"hooks": {"Stop": [{"hooks": [THEIRS]}]}})
    return owns_and_saves


def test_what_the_host_saves_meanwhile_is_kept(settings):
    settings.install(owns=saving_meanwhile(settings, 4))

    assert settings.read() == with_ours({"saves": 3, "hooks": {"Stop": [{"hooks": [THEIRS]}]}})


def test_a_file_that_never_rests_is_left_alone(settings):
    with pytest.raises(Failure, match="another program is changing it"):
        settings.install(owns=saving_meanwhile(settings, 1000))

    assert os.listdir(settings.path.parent) == ["settings.json"]


def test_installers_at_the_same_time_lose_nothing(settings):
    original = settings.save(b'{"hooks": null}')
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda event: settings.install([event]), EVENTS))

    assert settings.read() == with_ours({})
    assert settings.uninstall().after == original


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("hooks") | st.text(max_size=3), inner),
    max_leaves=4,
)
ITEMS = st.sampled_from([THEIRS, {"hooks": [THEIRS]}, {"matcher": "*", "hooks": []}, "text"])
HOOKS = st.dictionaries(st.sampled_from([*EVENTS, "Other"]), st.none() | st.lists(ITEMS, max_size=2))
DOCUMENTS = st.fixed_dictionaries({}, optional={"a": VALUES, "hooks": st.none() | HOOKS, "é": VALUES})
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w.+-]+|\S')
COMMENTS = ['/* remark "] */', "// remark, } \n"]


@st.composite
def spellings(draw, document, comments):
    indent = draw(st.sampled_from([None, 0, 2, 4, "\t"]))
    separators = draw(st.sampled_from([(",", ":"), (", ", ": "), (",", " : ")]))
    text = json.dumps(document, indent=indent, separators=separators, ensure_ascii=draw(st.booleans()))
    gaps = st.sampled_from(["", "", "", " ", "\n", "\n\t", *(COMMENTS if comments else [])])
    between = itertools.cycle(draw(st.lists(gaps, min_size=1, max_size=11)))
    text = draw(gaps) + TOKEN.sub(lambda token: token[0] + next(between), text)
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))).encode(
        draw(st.sampled_from(["utf-8", "utf-8-sig"]))
    )


def loads(content):
    text = content.decode("utf-8-sig").replace("\r\n", "\n")
    for comment in COMMENTS:
        text = text.replace(comment, " ")
    return json.loads(text)


@given(st.data(), DOCUMENTS, st.booleans(), st.booleans())
def test_any_settings_in_any_style_gain_only_ours_and_come_back(data, document, comments, grouped):
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(Path(folder), comments)
        original = settings.save(data.draw(spellings(document, comments)))

        settings.install(EVENTS[:2], grouped=grouped)
        installed = settings.install(hook=NEWER, grouped=grouped).after
        assert loads(installed) == with_ours(document, NEWER, grouped)
        assert installed.count(b"remark") == original.count(b"remark")
        assert not settings.install(hook=NEWER, grouped=grouped).changed
        assert settings.uninstall(dry_run=True).after == original

        shutil.rmtree(settings.receipts)
        settings.save(data.draw(spellings(loads(installed), comments)))
        left = loads(settings.uninstall().after)
        assert list(hook_objects(left)) == list(hook_objects(document))
        assert left | {"hooks": None} == document | {"hooks": None}
