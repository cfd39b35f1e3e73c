"""Redaction never changes what a command runs, nor a guard's verdict on it."""

import shlex
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.engine.shell.comparison import ShellComparison
from hookledger.engine.shell.script import parse_shell
from hookledger.events.redaction.redactor import Redactor
from hookledger.testing import Session
from tests.events.fake_secrets import fake

redactor = Redactor(shell=ShellComparison(time.thread_time))
SECRET = fake(14)
NEIGHBOURS = [
    """git commit -am "Don't log it" """,
    "grep -c 'password=' app.log",
    'grep -c "token: " app.log',
    "echo 'done'",
    'echo "it is 5\\" long"',
    "echo 'x://a:b'",
    "echo '@'",
    "echo the password is",
    "echo Cookie: a=b",
    "touch .env",
    "cp .env.example .env",
    "echo RAILS_ENV=production >> .env",
    f"export API_KEY='{SECRET} and; more'",
    f"mysql -p{SECRET} shop",
    f"curl -u me:{SECRET} localhost",
    f"echo '{SECRET}; more' | gh secret set NAME",
    f"echo ghp_{fake(36)}",
]
WRAPPERS = [
    lambda command: command,
    lambda command: f"bash -c {shlex.quote(command)}",
    lambda command: f"sudo sh -c {shlex.quote(command)}",
    lambda command: f"eval {shlex.quote(command)}",
    lambda command: f"( {command} )",
    lambda command: f"echo $( {command} )",
    lambda command: f"bash <<'END{len(command)}'\n{command}\nEND{len(command)}\ntrue",
]
PREFIXES = ["", "sudo ", f"TOKEN={SECRET} ", "TOKEN= ", f"env PASSWORD='a {SECRET}' ", "timeout 5 "]
VERDICTS = {
    "git push --force": "deny",
    "git 'push' \"--force\"": "deny",
    "terraform destroy": "ask",
    "'terraform' des\"troy\"": "ask",
    "git push": None,
    "terraform plan": None,
}


@st.composite
def lines(draw):
    """A command among others that hold secrets or look as if they did, and the verdict that it should get."""
    command = draw(st.sampled_from(sorted(VERDICTS)))
    neighbours = st.lists(st.sampled_from(NEIGHBOURS), max_size=3)
    parts = [*draw(neighbours), draw(st.sampled_from(PREFIXES)) + command, *draw(neighbours)]
    line = "".join(part + draw(st.sampled_from(["; ", ";", " && ", "\n"])) for part in parts) + "true"
    for wrap in draw(st.lists(st.sampled_from(WRAPPERS), max_size=2)):
        line = wrap(line)
    return line, VERDICTS[command]


def programs(command):
    script = parse_shell(command, "/project", "/home/user", lambda: False)
    return [[layer[0].value.partition("=")[0] for layer in each.layers] for each in script.commands]


@given(lines())
def test_redaction_never_removes_a_command(case):
    assert programs(redactor.command(case[0])) == programs(case[0])


@pytest.mark.slow
def test_no_secret_quoting_or_wrapper_changes_a_verdict(tmp_path):
    with Session(tmp_path) as session:
        session.add_rule("push", "No.", action="deny", bashPatterns=["^git push.* --force"])
        session.add_rule("destroy", "No.", action="ask", when={"run": "terraform destroy"})

        @given(lines())
        def check(case):
            assert session.call("PreToolUse", tool_name="Bash", tool_input={"command": case[0]}).guard == case[1]

        check()


def test_a_command_that_is_too_slow_to_parse_is_tried_once_and_loses_its_secrets():
    tried = []

    class TooSlow:
        def comparer(self, command):
            tried.append(command)
            raise TimeoutError

    redacted = Redactor(shell=TooSlow()).command("'a://a:b;@" * 300)  # Its secrets are found in two passes.

    assert len(tried) == 1
    assert redacted.count("[REDACTED:url-password];@") > 250


def stored_command(session, command):
    session.run(command)
    return [record.event.command for record in session.records() if record.event.type == "tool.completed"][-1]


@pytest.mark.parametrize(
    "command",
    [
        """git commit -am "Don't log it" && grep -c 'password=' app.log; git push --force; echo 'done'""",
        """echo "Don't"; psql -c "select 'password='; drop table users; select ''" """,
        "grep password: .env",
        "cp .env.example .env && RAILS_ENV=production rails db:drop",
        "touch .env; dd if=a of=/dev/sda",
    ],
)
def test_a_command_without_secrets_is_kept_as_it_is(session, command):
    assert stored_command(session, command) == command


@pytest.mark.parametrize(
    "command",
    [
        "echo MODE=@ >> .env && MODE=plum rails db:drop",
        "echo 'MOTTO=\"@\"' | sudo tee -a .env",
        "printf 'A=@\\nB=@\\n' > .env",
        "printf '%s\\n' @ > site.key",
        "{ echo A=@; echo B=@; } > .env",
        "cat > secrets.yaml <<EOF\nhost: @\ndsn: @\nEOF\nmake A=1",
        "cat <<'EOF' | tee prod.tfvars\ndsn = \"@\"\nEOF",
        "sed -i 's/^A=.*/A=@/' .env",
        "bash -c 'echo A=@ > .env'",
        "cd ~/.aws && echo 'id = @' >> credentials",
    ],
)
def test_only_what_is_written_to_a_file_of_secrets_is_removed(session, command):
    expected = command.replace("'s/^A=.*/A=@/'", "'@'").replace("@", "[REDACTED:secret-file]")

    assert stored_command(session, command.replace("@", "plum")) == expected
