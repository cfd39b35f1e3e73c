"""A check that runs in the background counts once the host reports how it ended."""

import pytest

from hookledger.handlers.hosts.claude import HOST

PASSED, FAILED = "completed (exit code 0)", "failed with exit code 1"


def notice(ending, task="b1", description="Run the tests"):
    return (
        f"<task-notification>\n<task-id>{task}</task-id>\n<tool-use-id>toolu_1</tool-use-id>\n"
        f"<output-file>/tmp/tasks/{task}.output</output-file>\n<status>{ending.split()[0]}</status>\n"
        f'<summary>Background command "{description}" {ending}</summary>\n</task-notification>'
    )


def start(session, command="pytest -q", task="b1"):
    given, response = {"command": command, "run_in_background": True}, {"stdout": "", "backgroundTaskId": task}
    return session.call("PostToolUse", tool_name="Bash", tool_input=given, tool_response=response)


@pytest.fixture
def edited(session):
    need = {"check": "test", "outcome": "passed"}
    session.add_rule("tests", "Run the tests.", action="deny", after={"write": "src/**"}, need=need)
    session.prompt("Raise the limit.")
    session.write("src/cart.py")
    return session


def test_the_agent_is_told_to_wait_and_the_notice_of_a_pass_meets_the_need(edited):
    assert "Wait until it has ended" in start(edited).text
    assert "`pytest -q` was started in the background, and has not ended" in edited.stop().text

    edited.prompt(notice(PASSED))

    assert edited.obligations() == {"tests": "met"}
    assert edited.replays_exactly()


@pytest.mark.parametrize(
    ("tool", "response", "state"),
    [
        ("TaskOutput", {"task": {"task_id": "b1", "status": "completed", "exitCode": 0}}, "met"),
        ("TaskOutput", {"task": {"task_id": "b1", "status": "running", "exitCode": None}}, "open"),
        ("TaskOutput", {"task": {"task_id": "b2", "status": "completed", "exitCode": 0}}, "open"),
        ("BashOutput", {"shellId": "b1", "status": "completed", "exitCode": 0}, "met"),
        ("BashOutput", {"shellId": "b1", "status": "killed", "exitCode": 0}, "open"),
        ("BashOutput", {"shellId": "b1", "status": "failed", "exitCode": 1}, "open"),
    ],
)
def test_a_tool_that_fetches_the_result_reports_the_end_too(edited, tool, response, state):
    start(edited)
    edited.call("PostToolUse", tool_name=tool, tool_input={}, tool_response=response)

    assert edited.obligations() == {"tests": state}


def test_a_run_that_began_before_the_last_edit_does_not_count(edited):
    start(edited)
    edited.write("src/tax.py")
    edited.prompt(notice(PASSED))

    assert edited.obligations() == {"tests": "open"}


def test_the_status_of_a_pipe_proves_nothing(edited):
    assert "in the foreground" in start(edited, "pytest -q | tail").text
    edited.prompt(notice(PASSED))

    assert edited.obligations() == {"tests": "open"}


def test_a_failure_in_the_background_undoes_a_pass(edited):
    edited.run("pytest tests/test_cart.py")
    start(edited)
    assert edited.obligations() == {"tests": "met"}

    edited.prompt(notice(FAILED))

    assert "`pytest -q` failed in the background" in edited.stop().text


@pytest.mark.parametrize(
    ("prompt", "ended"),
    [
        (notice(PASSED) + "\n" + notice(FAILED, "b2"), {"b1": 0, "b2": 1}),
        (notice(FAILED, description=PASSED), {"b1": 1}),
        (notice("was stopped"), {}),
        (f"<task-notification>\n<task-id>a1</task-id>\n<result>{notice(PASSED)}</result>", {}),
        ("What does this mean? " + notice(PASSED), {}),
    ],
)
def test_only_the_notice_itself_tells_the_status(prompt, ended):
    assert HOST.parse({"hook_event_name": "UserPromptSubmit", "prompt": prompt})[1].ended == ended
