"""Fuzzes the shell analysis and the redactor with atheris. `make fuzz` runs it, and takes libFuzzer's options.

An input is a command. It fails if anything raises, if redacting twice differs from redacting once, if redaction
changes which commands the analysis sees, or if it takes too long. The input is then saved in build/fuzz/.
"""

import sys
import time
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["hookledger"]):
    from hookledger.engine.shell.comparison import ShellComparison
    from hookledger.engine.shell.script import parse_shell
    from hookledger.events.calls import ToolCompleted
    from hookledger.events.redaction.calls import redact_call, without_secret_files
    from hookledger.events.redaction.memory import SessionMemory
    from hookledger.events.redaction.redactor import Redactor, storable

from tests.events.fake_secrets import LOOK_ALIKES, SECRETS
from tests.events.redaction.outputs import WITH_SECRETS

FOLDER = Path("build/fuzz")
SECONDS = 2  # Of CPU time for one input of at most 4 KB, with instrumented code.
SEEDS = [
    *(text for text, _ in SECRETS.values()),
    *LOOK_ALIKES,
    *(text.replace("@@", "aB3dE5gH7jK9") for case in WITH_SECRETS for text in case),
    """git commit -am "Don't log it" && grep -c 'password=' app.log; git push --force; echo 'done'""",
    "cat > .env <<EOF\nA=$(date)\nEOF\nsudo bash -c 'cd a && rm -rf \"$B\"' | tee log",
    "for f in a b; do { echo A=1; } >> .env; done; case $f in a) (eval `x`);; esac",
    "fd -H -e sql -E a '^b' db -x rm {} ';' | xargs cat; git clean -f \"build/$x\"",
]

redactor = Redactor(shell=ShellComparison(lambda: 0))  # Its clock stands still, so that a finding can be repeated.


def parse(command):
    return parse_shell(command, "/project", "/home/user", lambda: False)


def assert_same_commands(before, after):
    """Each command is still there under each of its names. Only a name that looks like a secret may be replaced."""
    old, new = ([layer[0].value for each in parse(text).commands for layer in each.layers] for text in (before, after))
    assert len(old) == len(new), (before, after)
    for name, kept in zip(old, new, strict=True):
        assert not (name.isalpha() and name.islower() and len(name) < 16) or name == kept, (before, after)


def check(data):
    text = storable(data.decode("utf-8", "replace")).decode()
    started = time.process_time()

    redacted, command = redactor.text(text), redactor.command(text)
    assert redactor.text(redacted) == redacted, text
    assert redactor.command(command) == command, text
    assert_same_commands(text, command)

    in_session = redactor.for_session(SessionMemory())
    call = redact_call(ToolCompleted(kind="shell", cwd="/project", command=text, output=text), in_session)
    assert_same_commands(text, without_secret_files(call, parse(call.command).touches, in_session).command)

    assert time.process_time() - started < SECONDS, text


def main():
    options = sys.argv[1:]
    if all(option.startswith("-") for option in options):  # Otherwise they name saved inputs to run again.
        corpus = FOLDER / "corpus"
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(SEEDS):
            (corpus / f"seed-{number}").write_text(seed, "utf-8")
        options = ["-max_total_time=60", "-max_len=4096", "-timeout=30", *options, str(corpus)]
    atheris.Setup([sys.argv[0], f"-artifact_prefix={FOLDER}/", *options], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
