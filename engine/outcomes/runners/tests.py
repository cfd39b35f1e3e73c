"""The runners of tests."""

from hookledger.engine.outcomes.runners.base import N, Runner
from hookledger.engine.outcomes.runners.static import CARGO_FAILED

_PYTEST_END = r"[\w ,]* in \d[\d.]*(?:s| seconds)\b"
_JEST_END = "\n2>Snapshots:   0 total\n2>Time:        1 s\n2>Ran all test suites."
_JEST_PASS = "\n2>Test Suites: 1 passed, 1 total\n2>Tests:       2 passed, 2 total" + _JEST_END
_VITEST_END = "\n   Start at  10:00:00\n   Duration  1s\n"
_NODE_FAILURES = tuple(
    f"# tests 3\n# suites 0\n# pass 2\n{counts}\n# skipped 0\n# todo 0\n# duration_ms 1"
    for counts in ("# fail 1\n# cancelled 0", "# fail 0\n# cancelled 1")
)

TEST_RUNNERS = (
    Runner(
        "test",
        "pytest, py.test",
        passed=rf"^[= ]*{N} passed{_PYTEST_END}|^\.[.sx]* +\[100%\]\s*\Z",
        failed=rf"^[= ]*(?:\d+ [a-z ]+, )*{N} (?:failed|errors?)\b{_PYTEST_END}|^FAIL Required test coverage"
        r"|^!+ (?:Interrupted|KeyboardInterrupt|_pytest.outcomes.Exit)",
        empty=r"^[= ]*(?:no tests ran|\d+ deselected(?:, \d+ warnings?)?) in \d",
        trouble=r"^(?:FAILED|ERROR) \S+\.py\b|^ERROR: (?:file or directory|usage|Coverage)|^INTERNALERROR",
        samples=("FAILED a.py::test_a\n1 failed, 2 passed in 0.1s", "ERROR a.py::test_a\n2 passed, 1 error in 0.1s"),
        samples_with={
            "--cov": "FAIL Required test coverage of 90% not reached. Total coverage: 50%\n2 passed in 0.1s",
        },
        last_counts=True,
    ),
    Runner(
        "test",
        "unittest, nose2, manage.py test, django-admin test, test_*.py, *_test.py",
        passed=rf"^Ran {N} tests? in \S+\s+^OK\b",
        failed=r"^FAILED \((?:failures|errors|skipped|expected failures|unexpected successes)=",
        empty=r"^Ran 0 tests in|^NO TESTS RAN",
        samples=("2>Ran 2 tests in 0.1s\n2>\n2>FAILED (failures=1)", "2>Ran 2 tests in 0.1s\n2>\n2>FAILED (errors=1)"),
    ),
    Runner(
        "test",
        "tox",
        passed=r"^ +congratulations :\)",
        failed=r"^ +evaluation failed :\(|^ +\S+: FAIL code \d",
        samples=("  unit: FAIL code 1\n...\n  evaluation failed :( (1 seconds)",),
        is_script=True,
    ),
    Runner(
        "test",
        "nox",
        passed=r"^nox > (?:Session \S+ was successful|\* \S+: success)",
        failed=r"^nox > (?:Session \S+ (?:failed|aborted)|\* \S+: failed)",
        samples=("2>nox > Session a failed.\n...\n2>nox > * a: failed",),
        samples_with={"nox > * ": "2>nox > Session a failed.\n...\n2>nox > * a: failed\n..."},  # Several sessions.
        is_script=True,
    ),
    Runner(
        "test",
        "jest, react-scripts test",
        passed=rf"^Tests: +(?:\d+ (?:skipped|todo), )*{N} passed",
        failed=rf"^(?:Tests|Test Suites|Snapshots): +{N} failed|^Jest: .*threshold",
        trouble=r"^FAIL +\S",
        empty=r"^No tests found|^Tests: +(?:(\d+) skipped, \1|0) total",
        samples=(
            "2>FAIL a.test.js\n...\n2>Test Suites: 1 failed, 1 passed, 2 total\n2>Tests:       2 passed" + _JEST_END,
        ),
        samples_with={"--coverage": '2>Jest: "global" coverage threshold for lines (90%) not met: 50%' + _JEST_PASS},
    ),
    Runner(
        "test",
        "vitest",
        passed=rf"^ *Tests  +{N} passed",
        failed=rf"^ *(?:Test Files|Tests)  +{N} failed|^ *Errors  +{N} error|^ERROR: Coverage for ",
        empty=r"^No test files found|^ *Tests  +no tests",
        samples=(
            " Test Files  1 failed | 1 passed (2)\n      Tests  2 passed (2)" + _VITEST_END,
            "      Tests  2 passed (2)\n     Errors  1 error" + _VITEST_END,
        ),
        samples_with={"--coverage": "2>ERROR: Coverage for lines (50%) does not meet global threshold (90%)"},
    ),
    Runner(
        "test",
        "mocha, _mocha",
        passed=rf"^ +{N} passing \(",
        failed=rf"^ +{N} failing$",
        empty=r"^ +0 passing \(|^Error: No test files found",
        samples=("  2 passing (5ms)\n  1 failing",),  # A tail that reaches the first line has the second.
    ),
    Runner(
        "test",
        "node --test, tsx --test",
        passed=rf"^[#\u2139] pass {N}$",
        failed=rf"^[#\u2139] (?:fail|cancelled) {N}$",
        empty=r"^[#\u2139] (?:tests 0|pass 0\n[#\u2139] fail 0)$",
        trouble=r"^not ok \d+ (?!.*# TODO)|^[#\u2139] Error: .*coverage"
        # Not all passed, and a filter hid how many were cancelled.
        r"|^. tests (\d+)\n(?:. suites \d+\n)?. pass (?!\1$)\d+\n. fail 0$(?!\n. cancelled)",
        samples_with={
            "# pass": tuple(f"not ok 1 - a\n...\n{sample}" for sample in _NODE_FAILURES),
            "\u2139 pass": tuple(sample.replace("#", "\u2139") for sample in _NODE_FAILURES),
            "--test-coverage-": ("# Error: 50% line coverage does not meet threshold of 90%.",),
        },
    ),
    Runner(
        "test",
        "bun test",
        passed=rf"^ +{N} pass$",
        failed=rf"^ +{N} (?:fail|errors?)$",
        empty=r"^No tests found!|^ +0 pass$",
        samples=("2> 2 pass\n2> 1 fail\n2> 3 expect() calls\n2>Ran 3 tests across 1 file.",),
    ),
    Runner(
        "test",
        "deno test",
        passed=rf"^ok \| {N} passed",
        failed=r"^FAILED \| \d+ passed|^error: Test failed",
        empty=r"^ok \| 0 passed|^error: No test modules found",
        samples=("FAILED | 2 passed | 1 failed (5ms)\n\n2>error: Test failed",),
    ),
    Runner(
        "test",
        "playwright test",
        passed=rf"^  {N} passed \(\d",
        failed=rf"^  {N} (?:failed|interrupted)$|^  {N} errors? (?:was|were) not a part of any test",
        empty=r"^Error: No tests found",
        trouble=r"^    [^\s✓-].*:\d+:\d+ \u203a ",  # The summary names each test that failed or was flaky.
        samples=(
            "  1 failed\n...\n    a.spec.js:1:1 \u203a a\n  1 skipped\n  1 did not run\n  2 passed (1s)",
            "  2 passed (1s)\n  1 error was not a part of any test, see above for details",
        ),
    ),
    Runner(
        "test",
        "ava",
        passed=rf"^  {N} tests? passed$",
        failed=rf"^  {N} (?:(?:test|hook)s? (?:failed|remained pending)|unhandled rejection|uncaught exception)",
        trouble=r"^  ✘ ",
        samples=("  ✘ a.js exited due to process.exit()\n...\n  1 test passed",),
    ),
    Runner(
        "test",
        "jasmine",
        passed=rf"^{N} specs?, 0 failures",
        failed=rf"^\d+ specs?, {N} failures?|^Incomplete: (?:fit\(\)|No specs found)",
        samples=(
            "2 specs, 1 failure\nFinished in 1 second\nRandomized with seed 1",
            "Incomplete: fit() or fdescribe() was found\nRandomized with seed 1",
        ),
    ),
    Runner("test", "tape", rf"^# pass  {N}\n\n# ok$", rf"^# fail  {N}$", samples=("# pass  1\n# fail  1\n",)),
    Runner(
        "test",
        "bats",
        passed=rf"^1\.\.{N}\nok 1 ",
        failed=r"^not ok \d+ .*\n# \((?:in test file|from function) ",
        trouble=r"^not ok \d+ (?!.*# TODO)|^# bats warning: Executed",
        samples=("not ok 2 a\n...",),
        in_parts=True,
    ),
    Runner("test", "prove", r"^Result: PASS$", r"^Result: FAIL$", r"^Result: NOTESTS$", samples=("Result: FAIL",)),
    Runner(
        "test",
        "behave",
        passed=rf"^{N} features? passed, 0 failed, \d+ skipped$",
        failed=rf"^\d+ features? passed, (?:{N} failed|0 failed, {N} \w*error)",
        trouble=r"^HOOK-ERROR |^ABORTED",
        samples=("1 feature passed, 1 failed, 0 skipped",),
    ),
    Runner(
        "test",
        "meson test",
        passed=rf"^Ok: +{N} *$",
        failed=rf"^(?:Fail|Timeout|Unexpected Pass):  +{N} *$",
        empty=r"^No tests defined\.",
        samples=("Ok:  1\nFail:  1\n\nFull log", "Ok:  1\nFail:  0\nTimeout:  1\n\nFull log"),
    ),
    Runner(
        "test",
        "cargo test, cargo t",
        passed=rf"^test result: ok\. {N} passed",
        failed=rf"^test result: FAILED|{CARGO_FAILED}",
        empty=r"^test result: ok\. 0 passed",
        progress=r"^test .* \.\.\. ok$",
        trouble=r"^error\[E\d+\]|^  process didn't exit successfully",
        samples=(
            "test a ... FAILED\ntest result: FAILED. 1 passed; 1 failed\n\n2>error: test failed, to rerun pass `--lib`",
            "2>error: test failed, to rerun pass `--lib`\n2>\n2>Caused by:\n2>  process didn't exit successfully: `a`",
        ),
        samples_with={
            "--no-fail-fast": "test result: FAILED. 0 passed; 1 failed\n...\n2>error: 1 target failed:\n2> a"
        },
        in_parts=True,
    ),
    Runner(
        "test",
        "cargo nextest run, cargo nextest r",
        passed=rf"^ +Summary \[.*\] \d+ tests? run: {N} passed",
        failed=rf"^ +Summary \[.*\] .*\b{N} (?:failed|timed out)|{CARGO_FAILED}",
        empty=r"^ +Summary \[.*\] 0 tests run",
        samples=("2>     Summary [ 1s] 3 tests run: 2 passed, 1 failed\n2>error: test run failed",),
    ),
    Runner(
        "test",
        "go test",
        passed=r"^ok +\t\S+\s+(?:\(cached\)|[\d.]+s)(?!.*\[no tests to run\])",
        failed=r"^FAIL(?:$|\t)",
        empty=r"\[no test files\]$|\[no tests to run\]$",
        progress=r"^--- PASS",
        trouble=r"^--- FAIL|^panic: ",
        samples=("--- FAIL: TestA (0.00s)\nFAIL\ta\t0.1s\n...\nFAIL", "FAIL\ta [build failed]\n...\nFAIL"),
        in_parts=True,
    ),
    Runner(
        "test",
        "ctest",
        passed=r"^100% tests passed",
        failed=rf"^\d+% tests passed, {N} tests? failed|^The following tests FAILED|^Errors while running CTest",
        empty=r"^No tests were found",
        samples=(
            "50% tests passed, 1 tests failed out of 2\n\nThe following tests FAILED:\n2>Errors while running CTest",
        ),
    ),
    Runner(
        "test",
        "ruby *_test.rb, ruby test_*.rb, ruby test/*.rb, rails test",
        passed=rf"^{N} runs, \d+ assertions, 0 failures, 0 errors",
        failed=rf"^\d+ runs, \d+ assertions, (?:{N} failures|\d+ failures, {N} errors)",
        empty=r"^0 runs, 0 assertions",
        samples=("2 runs, 2 assertions, 1 failures, 0 errors, 0 skips",),
    ),
    Runner(
        "test",
        "rspec",
        passed=rf"^{N} examples?, 0 failures",
        failed=rf"^\d+ examples?, (?:{N} failures?|.*errors? occurred)",
        empty=r"^0 examples, 0 failures",
        samples=("2 examples, 1 failure",),
    ),
    Runner(
        "test",
        "dotnet test",
        passed=r"^Passed! +- Failed: +0, Passed: +[1-9]|^Test summary: total: [1-9]\d*, failed: 0",
        failed=r"^Failed! +- Failed:|^Test Run Failed|^Test summary: total: \d+, failed: [1-9]",
        empty=r"^No test (?:is available|matches)",
        trouble=r": error \w+:",
        samples=("Failed!  - Failed:     1, Passed:     2\n...",),
        in_parts=True,
    ),
    Runner(
        "test",
        "phpunit, artisan test, pest",
        passed=rf"^OK \({N} tests?,|^  Tests: +(?:\d+ (?:skipped|todos?), )*{N} passed \(\d+ assertions?\)",
        failed=rf"^(?:FAILURES|ERRORS)!$|^  Tests: +(?:\d+ \w+, )*{N} failed.* assertions?\)",
        empty=r"^No tests executed!|^ +INFO +No tests found",
        samples=("FAILURES!\nTests: 2, Assertions: 2, Failures: 1.",),
    ),
    Runner(
        "test",
        "mix test",
        passed=rf"^(?:\d+ \w+, )*{N} (?:doc)?tests?, 0 failures(?!.*invalid)",
        failed=rf"^(?:\d+ \w+, )*\d+ (?:doc)?tests?, {N} failures?",
        empty=r"^There are no tests to run",
        samples=("2 tests, 1 failure\n...",),  # An umbrella project has a summary for each application.
        in_parts=True,
    ),
    Runner(
        "test",
        "dart test, flutter test",
        passed=rf"^[\d:]+ \+{N}(?: ~\d+)?: All tests passed!",
        failed=r"^[\d:]+ \+\d+.*: Some tests failed\.",
        samples=("00:01 +2 -1: Some tests failed.",),
    ),
    # Only the exit status shows a pass of these.
    Runner(  # It misses a coverage threshold without a word.
        "test", "cargo llvm-cov", failed=CARGO_FAILED, unless=("report", "clean", "show-env", "run", "--no-run")
    ),
    Runner(
        "test",
        "tap, uvu, cucumber-js, karma start, cypress run, ng test, gotestsum, ginkgo, hatch test, cargo insta test, "
        "swift test, zig test, zig build test, bazel test, bazelisk test, sbt test, stack test, "
        "cabal test, lein test, pio test, forge test, dune test, dune runtest",
    ),
)
