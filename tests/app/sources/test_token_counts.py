"""A live session gets its tokens from the host's transcript when a turn ends."""

import os

import pytest

from hookledger import open_ledger
from hookledger.events import limits
from hookledger.testing import Session
from tests.app.history.transfer.test_transcript_details import answer, tokens_of
from tests.app.history.transfer.test_transcripts import Transcript
from tests.hosts.real import drive


@pytest.fixture
def transcript(session, tmp_path):
    session.id = "s1"
    return Transcript(tmp_path / "s1.jsonl")


def output_after(session, event, path):
    session.call(event, transcript_path=str(path))
    found = tokens_of(session.records())
    return found and found.output


def test_only_an_ending_reads_and_a_half_written_line_waits(session, transcript):
    answer(transcript, "m1", 5)
    answer(transcript, "m2", 20)
    whole = transcript.path.read_bytes()
    transcript.path.write_bytes(whole[:-30])

    assert output_after(session, "PreToolUse", transcript.path) is None
    assert output_after(session, "Stop", transcript.path) == 5
    transcript.path.write_bytes(whole)
    assert output_after(session, "SessionEnd", transcript.path) == 25
    assert session.replays_exactly()


def test_subagents_count_and_a_new_process_counts_nothing_twice(session, transcript, tmp_path):
    (folder := tmp_path / "s1/subagents").mkdir(parents=True)
    answer(transcript, "earlier", 900, sessionId="resumed-from")
    answer(transcript, "m1", 5)
    answer(Transcript(folder / "agent-a1.jsonl"), "m2", 20, agentId="a1")
    assert output_after(session, "Stop", transcript.path) == 25

    answer(transcript, "m3", 100)
    with Session(tmp_path) as later:
        later.id = "s1"
        assert output_after(later, "SessionEnd", transcript.path) == 125


def test_one_stop_reads_only_so_much_and_the_next_reads_on(session, transcript, monkeypatch):
    monkeypatch.setattr(limits, "TOKEN_READ_BYTES", 10)
    answer(transcript, "m1", 5)
    answer(transcript, "m2", 20)

    assert [output_after(session, "Stop", transcript.path) for _ in range(2)] == [5, 25]


def test_what_is_no_transcript_gives_no_tokens_and_the_call_is_kept(session, tmp_path):
    os.mkfifo(tmp_path / "pipe.jsonl")
    (tmp_path / "folder.jsonl").mkdir()
    (tmp_path / "junk.jsonl").write_bytes(b'"usage"\n{"type":"assistant","message":{"usage":[1]}}\n\xff"usage"\n')
    names = ("pipe.jsonl", "folder.jsonl", "junk.jsonl", "missing.jsonl", "nul\0.jsonl")

    assert {output_after(session, "Stop", f"{tmp_path}/{name}") for name in names} == {None}
    assert session.state().calls == len(names)


@pytest.mark.hosts
@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_a_real_host_s_requests_are_each_counted_once(rig, host):
    rig.run("install", "--host", host)
    tool = {"claude": "Bash", "gemini": "run_shell_command"}[host]
    requests = drive(rig, host, [{"prompt": "Look."}, {"tool": tool, "input": {"command": "ls"}}, {"say": "Seen."}])

    with open_ledger(rig.home.folder) as ledger:
        found = tokens_of(ledger.records("last"))

    assert found.input == 100 * sum(request["agent"] == "main" for request in requests) == 200
    assert len(found.models) == 1
