import json
from pathlib import Path

import pytest

from hookledger.engine.outcomes.judge import FinishedLine
from hookledger.engine.shell.script import parse_shell
from hookledger.events.redaction.calls import clip
from hookledger.testing import Session

RUNS = [
    json.loads(line) for line in (Path(__file__).parents[2] / "data/outcomes.jsonl").read_text("utf-8").splitlines()
]
PASS = "..\n2 passed in 0.01s\n"
FAIL = "FAILED a.py::test_a\n1 failed, 1 passed in 0.01s\n"
JEST = "Test Suites: 1 passed, 1 total\nTests:       2 passed, 2 total\nSnapshots:   0 total\nTime:        1 s\n"
CARGO = "test result: ok. 2 passed; 0 failed\n"


def results(line, output="", status="succeeded"):
    script = parse_shell(line, "/project", "/home/user", lambda: False)
    return list(map(FinishedLine(script, status, output).result, script.commands))


def outcomes(line, output="", status="succeeded"):
    return " ".join(result.outcome for result in results(line, output, status) if result.check)


def assert_sound(judged):
    """Checks the outcomes of the recorded runs: none is wrong, and nine in ten clear passes count."""
    pairs = list(zip(RUNS, judged, strict=True))
    assert [run["command"] for run, outcome in pairs if outcome not in (run["truth"], "unknown")] == []
    clear = [outcome for run, outcome in pairs if run["truth"] == "passed" and run["decidable"]]
    assert clear.count("passed") >= 0.9 * len(clear)


@pytest.mark.slow
def test_recorded_runs_are_judged_soundly():
    assert_sound([outcomes(run["command"], run["output"], "failed" if run["exit"] else "succeeded") for run in RUNS])


@pytest.mark.slow
def test_recorded_runs_are_judged_soundly_in_a_session(tmp_path):
    judged = []
    with Session(tmp_path) as session:
        for outcome in ("passed", "failed"):
            session.add_rule(outcome, "Noted.", when={"check": ["test", "lint", "types"], "outcome": outcome})
        for number, run in enumerate(RUNS):
            session.id = f"run-{number}"
            call = {"tool_name": "Bash", "tool_input": {"command": run["command"]}}
            if run["exit"]:
                result = session.call("PostToolUseFailure", **call, error=f"Exit code {run['exit']}\n{run['output']}")
            else:
                result = session.call("PostToolUse", **call, tool_response={"stdout": run["output"].strip()})
            judged.append(" ".join(result.claimed) or "unknown")
    assert_sound(judged)


@pytest.mark.parametrize(
    ("line", "output", "status", "expected"),
    [
        ("ruff check && pytest", "", "succeeded", "passed passed"),
        ("ruff check && pytest", "", "failed", "unknown unknown"),
        ("ruff check && pytest", "All checks passed!\n" + FAIL, "failed", "passed failed"),
        ("ruff check && pytest", "All checks passed!\n" + PASS, "failed", "passed unknown"),
        ("cd web && pytest", "", "failed", "failed"),
        ("cd web && pytest", "bash: cd: web: No such file or directory", "failed", "unknown"),
        ("test -f ok || pytest", "", "succeeded", "unknown"),
        ("pytest &", "", "succeeded", "unknown"),
        ("pytest", PASS, "background", "unknown"),
        ("pytest", PASS, "unknown", "passed"),
        ("pytest | tail && grep -c TODO a", PASS + "0\n", "failed", "passed"),
        ("set -o pipefail; pytest | tail -1", "2 passed in 0.01s\n", "failed", "unknown"),
        ("pytest -s | tail", FAIL + PASS, "succeeded", "passed"),
        ("pytest a | tail; pytest b | tail", PASS, "succeeded", "unknown unknown"),
        ("mypy . | tail; pytest | tail", "Killed\n" + PASS, "succeeded", "unknown passed"),
        ("npm run lint; npm test", FAIL, "failed", "unknown failed"),
        ("npm test 2>&1 | tail -20", JEST, "succeeded", "passed"),
        ("npm test 2>&1 | tail -20", JEST + "size over budget\n", "succeeded", "unknown"),
        ("npm test 2>&1 | grep -iE 'pass|fail|error'", JEST, "succeeded", "unknown"),
        ("make test 2>&1 | tail", "All checks passed!\n", "succeeded", "unknown"),
        ("npm run typecheck 2>&1 | tail", "\n> a@1.0.0 typecheck\n> tsc --noEmit\n\n", "succeeded", "passed"),
        ("tsc && echo fine || echo broken", "fine\n", "succeeded", "passed"),
        ("tsc && echo fine || echo broken", "broken\n", "succeeded", "unknown"),
        ("timeout 5 tsc | tail", "", "succeeded", "unknown"),
        ("timeout 5 cargo test 2>&1 | tail", CARGO, "succeeded", "unknown"),
        ("pytest > log 2>&1; tail -3 log", PASS, "succeeded", "passed"),
        ("make && pytest > log 2>&1; tail -3 log", PASS, "succeeded", "unknown unknown"),
        ("pytest | sed -n 1,60p", PASS, "succeeded", "passed"),
        ("pytest | awk '/passed/'", PASS, "succeeded", "unknown"),
        ("pytest | grep '(['", PASS, "succeeded", "unknown"),
    ],
)
def test_the_first_evidence_that_fits_decides(line, output, status, expected):
    assert outcomes(line, output, status) == expected


@pytest.mark.parametrize(
    ("command", "banner", "complaint"),
    [
        ("bun run lint", "$ eslint .", 'error: script "lint" exited with code 1'),
        ("pnpm lint", "> a@1.0.0 lint /a\n> eslint .", " ELIFECYCLE  Command failed with exit code 1."),
        ("pnpm lint", "$ eslint .", "[ELIFECYCLE] Command failed with exit code 1."),
        ("mise run lint", "[lint] $ eslint .", "[lint] ERROR task failed"),
        ("just lint", "npx eslint .", "error: Recipe `lint` was terminated on line 2 by signal 9"),
        ("task lint", "task: [lint] eslint .", 'task: Failed to run task "lint": exit status 1'),
        ("make lint", "uv run flake8", "make: *** [Makefile:2: lint] Error 1"),
    ],
)
def test_a_task_that_started_and_drew_no_complaint_from_its_runner_passed(command, banner, complaint):
    piped = f"{command} 2>&1 | tail -5"

    assert outcomes(piped, f"{banner}\n") == "passed"
    assert outcomes(piped, f"{banner}\na.js: bad\n{complaint}\n") == "failed"
    assert outcomes(piped, f"bash: {command.split()[0]}: command not found\n") == "unknown"
    assert outcomes(f"timeout 5 {piped}", f"{banner}\n") == "unknown"
    assert outcomes(f"{command} 2>&1 | head -2", f"{banner}\na.js: bad\n") == "unknown"
    assert outcomes(piped.replace("lint", "test"), f"{banner}\n") == "unknown"  # There may have been no tests.


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("turbo run test 2>&1 | tail", " Tasks:    2 successful, 2 total\nCached:    0 cached, 2 total\n", "passed"),
        ("turbo run test 2>&1 | tail", " Tasks:    0 successful, 0 total\n", "failed"),
        ("mvn -q test 2>&1 | tail", "", "passed"),
        ("cargo clippy -q 2>&1 | tail", "", "passed"),
        ("cargo clippy -q 2>/dev/null | tail", "", "unknown"),
        ("mvn test | tail -30", "[INFO] No tests to run.\n[INFO] BUILD SUCCESS\n", "failed"),
        ("make -j4 lint 2>&1 | tail -1", "flake8\n", "unknown"),
        ("pnpm test 2>&1 | tail -20", f"> a@1.0.0 test /a\n> jest && size\n{JEST}size is fine\n", "passed"),
        ("npm --workspaces test 2>&1 | tail -4", JEST, "unknown"),
        ("mix test | tail", "1 doctest, 2 tests, 0 failures\n", "passed"),
        ("flutter test | tail -1", "00:01 +2 -1: Some tests failed.\n", "failed"),
        ("ruff check | tail; ty check | tail", "All checks passed!\n", "unknown unknown"),
        ("pytest | cut -c1-200", PASS, "passed"),
        ("pytest | cut -c1-5", "2 pas\n", "unknown"),
        ("playwright test | tail", "  2 passed (1s)\n  1 error was not a part of any test, see above\n", "failed"),
        ("playwright test | tail -3", "    a.spec.js:1:1 \u203a a\n  1 skipped\n  2 passed (1s)\n", "unknown"),
        ("nox 2>&1 | tail -1", "nox > Session tests was successful.\n", "passed"),
        ("nox 2>&1 | tail -1", "nox > * more: success\n", "unknown"),
        ("nox 2>&1 | grep Session | tail -1", "nox > Session more was successful.\n", "unknown"),
        ("pnpm -r test 2>&1 | tail -3", "a test: ok\na test: ok\na test: Done\n", "passed"),
        ("pnpm -r test 2>&1 | grep Done", "a test: Done\n", "unknown"),
        ("timeout 5 pnpm -r test 2>&1 | tail", "a test: Done\n", "unknown"),
        ("ava | tail -2", "  ─\n  1 test passed\n", "unknown"),
        ("jasmine | tail", "1 spec, 0 failures\nIncomplete: fit() or fdescribe() was found\n", "failed"),
        ("meson test | tail", "Ok:      1\nFail:    0\nTimeout:   1\n", "failed"),
        ("mocha | grep -E 'passing|failing'", "2 passing (3ms)", "passed"),  # The host trimmed the indent.
        ("mocha | grep failing", "1 failing", "failed"),
        ("cargo build 2>&1 | tail -1", "Finished `dev` profile target(s) in 1s", "passed"),
        ("go test ./... | grep -v ^ok", "?   \ta\t[no test files]\n", "unknown"),
        ("node --test | grep -E '^# (tests|pass|fail)'", "# tests 2\n# pass 2\n# fail 0\n", "passed"),
        ("node --test | grep -E '^# (tests|pass|fail)'", "# tests 3\n# pass 2\n# fail 0\n", "unknown"),
        ("node --test | grep -E '^\u2139'", "\u2139 pass 2\n\u2139 fail 0\n\u2139 cancelled 0\n", "passed"),
        ("node --test | grep -E '^\u2139 (pass|fail)'", "\u2139 pass 2\n\u2139 fail 0\n", "unknown"),
        ("npm run check 2>&1 | tail -20", JEST, "passed"),
        ("npm run check 2>&1 | tail -20", JEST + "size over budget\n", "unknown"),
        ("tsc && echo 'tsc OK'; pytest | tail", "tsc OK\n" + PASS, "passed passed"),
        ("tsc && echo OK; ./other", "OK\nmore\n", "unknown"),
        ("pylint a | tail -5", "\n---\nYour code has been rated at 10.00/10\n\n", "passed"),
        ("pylint a | tail -5", "a.py:1:0: C0114: a\n\n---\nYour code has been rated at 10.00/10\n\n", "unknown"),
        ("pylint a | tail -2", "Your code has been rated at 10.00/10\n\n", "unknown"),
        ("dotnet build | tail -5", "Build succeeded.\n    0 Warning(s)\n    0 Error(s)\n\nTime Elapsed\n", "passed"),
        ("dotnet build | tail -3", "    1 Error(s)\n\nTime Elapsed\n", "failed"),
        ("cargo llvm-cov --fail-under-lines 90 2>&1 | tail", CARGO, "unknown"),
        ("pre-commit run -a | tail -1", "second.....Passed\n", "unknown"),
    ],
)
def test_summaries_behind_a_pipe(line, output, expected):
    assert outcomes(line, output) == expected


def test_a_cut_may_hide_the_failure_of_an_earlier_run_but_not_of_the_only_one():
    noise = "a line of the log\n" * 300
    output = clip(noise + FAIL + noise + PASS, 4096)

    assert outcomes("for d in a b; do pytest $d; done", output) == "unknown"
    assert outcomes("pytest; echo done", output) == "passed"


def test_a_command_that_may_have_been_skipped_ran_only_if_its_summary_shows_it():
    assert [result.ran for result in results("./prepare && pytest", "", "failed")] == [True, False]
    assert [result.ran for result in results("./prepare && pytest", FAIL, "failed")] == [True, True]
    assert [result.ran for result in results("pytest a && pytest b", FAIL, "failed")] == [True, False]


def test_the_advice_names_the_command_and_the_cause():
    advice = results("uv run pytest -k 'a and b' 2>&1 | head -2", "one\ntwo\n")[0].advice

    assert advice == "Run `uv run pytest -k 'a and b'` without the pipe, which hides whether it passed."
