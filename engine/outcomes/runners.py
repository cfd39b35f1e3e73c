"""The known runners: how each is started, and what its summaries look like. A new runner is one entry here."""

from typing import Literal

from msgspec import Struct

CheckKind = Literal["test", "lint", "types", "build"]

MORE = "..."  # In a sample, any number of lines from tests that passed.
STDERR = "2>"  # In a sample, the start of a line on standard error.


class Runner(Struct, frozen=True, eq=False):
    """A program that checks a project. Its patterns are searched in output without colours, `^` at each line.

    `samples` has one ending for each way in which a run can fail. A pass is believed only if the line's filters,
    tried on each sample, leave something that `failed` or `trouble` finds.
    """

    kind: CheckKind | None
    commands: str  # With commas between. Each is a program, globs for its first operands, and options that it needs.
    passed: str = ""  # At least one test ran, or the check is clean.
    failed: str = ""  # A summary that shows a failure. It outweighs the exit status.
    empty: str = ""  # No tests ran, unless `passed` or `progress` is found too.
    progress: str = ""  # A test ran.
    trouble: str = ""  # Not proof of a failure, but enough to doubt a summary.
    samples: tuple[str, ...] = ()
    samples_with: dict[str, str] = {}  # More samples, each for a command or an output that has this text.
    in_parts: bool = False  # It prints a summary for each package, and some of those may have no tests.
    last_counts: bool = False  # One run prints one summary, so any before the last were printed by tests.
    is_silent: bool = False  # It prints nothing when it passes.
    quiet_options: tuple[str, ...] = ()  # With one of these, it is silent.
    is_script: bool = False  # It runs other runners, whose summaries speak for it.
    # How it shows that it has started a task. Only for one that always ends a failed task with a line of its own.
    banner: str = ""
    echoes: bool = False  # Such a one, whose only banner is the command that it starts.


_N = r"[1-9]\d*"
_PYTEST_END = r"[\w ,]* in \d[\d.]*(?:s| seconds)\b"
_CARGO_FAILED = r"^error: (?:could not compile|test failed|doctest failed|test run failed|\d+ targets? failed)"
_CARGO_BUILT = r"^ +Finished .*target\(s\)"
_CARGO_BROKEN = "2>error: could not compile `a` (lib) due to 1 previous error"
_JEST_END = "\n2>Snapshots:   0 total\n2>Time:        1 s\n2>Ran all test suites."
_JEST_PASS = "\n2>Test Suites: 1 passed, 1 total\n2>Tests:       2 passed, 2 total" + _JEST_END
_VITEST_END = "\n   Start at  10:00:00\n   Duration  1s\n"
_NODE_END = "\n# skipped 0\n# todo 0\n# duration_ms 1"

RUNNERS = (
    Runner(
        "test",
        "pytest, py.test",
        passed=rf"^[= ]*{_N} passed{_PYTEST_END}|^\.[.sx]* +\[100%\]\s*\Z",
        failed=rf"^[= ]*(?:\d+ [a-z ]+, )*{_N} (?:failed|errors?)\b{_PYTEST_END}|^FAIL Required test coverage"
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
        passed=rf"^Ran {_N} tests? in \S+\s+^OK\b",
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
        passed=rf"^Tests: +(?:\d+ (?:skipped|todo), )*{_N} passed",
        failed=rf"^(?:Tests|Test Suites|Snapshots): +{_N} failed|^Jest: .*threshold",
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
        passed=rf"^ *Tests  +{_N} passed",
        failed=rf"^ *(?:Test Files|Tests)  +{_N} failed|^ *Errors  +{_N} error|^ERROR: Coverage for ",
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
        passed=rf"^ +{_N} passing \(",
        failed=rf"^ +{_N} failing$",
        empty=r"^ +0 passing \(|^Error: No test files found",
        samples=("  2 passing (5ms)\n  1 failing",),  # A tail that reaches the first line has the second.
    ),
    Runner(
        "test",
        "node --test, tsx --test",
        passed=rf"^[#\u2139] pass {_N}$",
        failed=rf"^[#\u2139] (?:fail|cancelled) {_N}$",
        empty=r"^[#\u2139] (?:tests 0|pass 0\n[#\u2139] fail 0)$",
        trouble=r"^not ok \d+ (?!.*# TODO)|^[#\u2139] Error: .*coverage",
        samples=(
            "not ok 1 - a\n...\n# pass 2\n# fail 1\n# cancelled 0" + _NODE_END,
            "not ok 1 - a\n...\n# pass 2\n# fail 0\n# cancelled 1" + _NODE_END,
        ),
        samples_with={
            "\u2139 pass": "\u2139 pass 2\n\u2139 fail 1",
        },
    ),
    Runner(
        "test",
        "bun test",
        passed=rf"^ +{_N} pass$",
        failed=rf"^ +{_N} (?:fail|errors?)$",
        empty=r"^No tests found!|^ +0 pass$",
        samples=("2> 2 pass\n2> 1 fail\n2> 3 expect() calls\n2>Ran 3 tests across 1 file.",),
    ),
    Runner(
        "test",
        "deno test",
        passed=rf"^ok \| {_N} passed",
        failed=r"^FAILED \| \d+ passed|^error: Test failed",
        empty=r"^ok \| 0 passed|^error: No test modules found",
        samples=("FAILED | 2 passed | 1 failed (5ms)\n\n2>error: Test failed",),
    ),
    Runner(
        "test",
        "playwright test",
        passed=rf"^  {_N} passed \(\d",
        failed=rf"^  {_N} (?:failed|interrupted)$|^  {_N} errors? (?:was|were) not a part of any test",
        empty=r"^Error: No tests found",
        trouble=r"^    \S.*:\d+:\d+ \u203a ",  # The summary names each test that failed or was flaky.
        samples=(
            "  1 failed\n...\n    a.spec.js:1:1 \u203a a\n  1 skipped\n  1 did not run\n  2 passed (1s)",
            "  2 passed (1s)\n  1 error was not a part of any test, see above for details",
        ),
    ),
    Runner(
        "test",
        "ava",
        passed=rf"^  {_N} tests? passed$",
        failed=rf"^  {_N} (?:(?:test|hook)s? (?:failed|remained pending)|unhandled rejection|uncaught exception)",
        trouble=r"^  ✘ ",
        samples=("  ✘ a.js exited due to process.exit()\n...\n  1 test passed",),
    ),
    Runner(
        "test",
        "jasmine",
        passed=rf"^{_N} specs?, 0 failures",
        failed=rf"^\d+ specs?, {_N} failures?|^Incomplete: (?:fit\(\)|No specs found)",
        samples=(
            "2 specs, 1 failure\nFinished in 1 second\nRandomized with seed 1",
            "Incomplete: fit() or fdescribe() was found\nRandomized with seed 1",
        ),
    ),
    Runner("test", "tape", rf"^# pass  {_N}\n\n# ok$", rf"^# fail  {_N}$", samples=("# pass  1\n# fail  1\n",)),
    Runner(
        "test",
        "bats",
        passed=rf"^1\.\.{_N}\nok 1 ",
        failed=r"^not ok \d+ .*\n# \((?:in test file|from function) ",
        trouble=r"^not ok \d+ (?!.*# TODO)|^# bats warning: Executed",
        samples=("not ok 2 a\n...",),
        in_parts=True,
    ),
    Runner("test", "prove", r"^Result: PASS$", r"^Result: FAIL$", r"^Result: NOTESTS$", samples=("Result: FAIL",)),
    Runner(
        "test",
        "behave",
        passed=rf"^{_N} features? passed, 0 failed, \d+ skipped$",
        failed=rf"^\d+ features? passed, (?:{_N} failed|0 failed, {_N} \w*error)",
        trouble=r"^HOOK-ERROR |^ABORTED",
        samples=("1 feature passed, 1 failed, 0 skipped",),
    ),
    Runner(
        "test",
        "meson test",
        passed=rf"^Ok: +{_N} *$",
        failed=rf"^(?:Fail|Timeout|Unexpected Pass):  +{_N} *$",
        empty=r"^No tests defined\.",
        samples=("Ok:  1\nFail:  1\n\nFull log", "Ok:  1\nFail:  0\nTimeout:  1\n\nFull log"),
    ),
    Runner(
        "test",
        "cargo test, cargo t",
        passed=rf"^test result: ok\. {_N} passed",
        failed=rf"^test result: FAILED|{_CARGO_FAILED}",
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
        passed=rf"^ +Summary \[.*\] \d+ tests? run: {_N} passed",
        failed=rf"^ +Summary \[.*\] .*\b{_N} (?:failed|timed out)|{_CARGO_FAILED}",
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
        failed=rf"^\d+% tests passed, {_N} tests? failed|^The following tests FAILED|^Errors while running CTest",
        empty=r"^No tests were found",
        samples=(
            "50% tests passed, 1 tests failed out of 2\n\nThe following tests FAILED:\n2>Errors while running CTest",
        ),
    ),
    Runner(
        "test",
        "ruby *_test.rb, ruby test_*.rb, ruby test/*.rb, rails test",
        passed=rf"^{_N} runs, \d+ assertions, 0 failures, 0 errors",
        failed=rf"^\d+ runs, \d+ assertions, (?:{_N} failures|\d+ failures, {_N} errors)",
        empty=r"^0 runs, 0 assertions",
        samples=("2 runs, 2 assertions, 1 failures, 0 errors, 0 skips",),
    ),
    Runner(
        "test",
        "rspec",
        passed=rf"^{_N} examples?, 0 failures",
        failed=rf"^\d+ examples?, (?:{_N} failures?|.*errors? occurred)",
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
        passed=rf"^OK \({_N} tests?,|^  Tests: +(?:\d+ (?:skipped|todos?), )*{_N} passed \(\d+ assertions?\)",
        failed=rf"^(?:FAILURES|ERRORS)!$|^  Tests: +(?:\d+ \w+, )*{_N} failed.* assertions?\)",
        empty=r"^No tests executed!|^ +INFO +No tests found",
        samples=("FAILURES!\nTests: 2, Assertions: 2, Failures: 1.",),
    ),
    Runner(
        "test",
        "mix test",
        passed=rf"^(?:\d+ \w+, )*{_N} (?:doc)?tests?, 0 failures(?!.*invalid)",
        failed=rf"^(?:\d+ \w+, )*\d+ (?:doc)?tests?, {_N} failures?",
        empty=r"^There are no tests to run",
        samples=("2 tests, 1 failure\n...",),  # An umbrella project has a summary for each application.
        in_parts=True,
    ),
    Runner(
        "test",
        "dart test, flutter test",
        passed=rf"^[\d:]+ \+{_N}(?: ~\d+)?: All tests passed!",
        failed=r"^[\d:]+ \+\d+.*: Some tests failed\.",
        samples=("00:01 +2 -1: Some tests failed.",),
    ),
    Runner(
        "lint",
        "ruff check, ruff ., ruff format --check",
        passed=r"^All checks passed!|^Found \d+ errors? \(\d+ fixed, 0 remaining\)|^\d+ files? already formatted",
        failed=rf"^Found \d+ errors?(?:\.$| \(\d+ fixed, {_N} remaining)|^\[\*\] \d+ fixable"
        r"|^\d+ files? would be reformatted",
        empty=r"^warning: No Python files found",
        trouble=r"^error: |^ruff failed|^No fixes available",
        samples=("Found 1 error.\n[*] 1 fixable with the `--fix` option.",),
        samples_with={"format": "1 file would be reformatted, 2 files already formatted"},
    ),
    Runner(
        "lint",
        "eslint",
        passed=r"^✖ \d+ problems? \(0 errors",
        failed=rf"^✖ \d+ problems? \({_N} error|^ESLint found too many warnings|^Oops! Something went wrong",
        samples=("  1:1  error  'b' is not defined  no-undef\n\n✖ 1 problem (1 error, 0 warnings)\n",),
        samples_with={"--max-warnings": "2>ESLint found too many warnings (maximum: 0)."},
        is_silent=True,
    ),
    Runner(
        "lint", "flake8, pyflakes", failed=r"^\S+\.py:\d+:\d+: [A-Z]\d+ ", samples=("a.py:1:1: F401 a",), is_silent=True
    ),
    Runner(
        "lint",
        "biome check, biome lint, biome ci",
        passed=rf"^Checked {_N} files? in \d",
        failed=r"^ +[\u00d7\u2716] (?:Some (?:errors|warnings) were emitted|No files were processed)",
        trouble=rf"^Found {_N} errors?\.",
        samples=("2>Found 1 error.\n2>check\n2>\n2>  \u00d7 Some errors were emitted while running checks.\n2>\n2>",),
        samples_with={"--error-on-warnings": "2>  \u00d7 Some warnings were emitted while running checks.\n2>\n2>"},
    ),
    Runner(
        "lint",
        "oxlint",
        passed=r"^Found 0 warnings and 0 errors",  # Whether a warning is a failure depends on its settings.
        failed=rf"^Found \d+ warnings? and {_N} errors?",
        samples=("Found 0 warnings and 1 error.\nFinished in 5ms",),
    ),
    Runner(
        "lint",
        "prettier --check, prettier -c",
        passed=r"^All matched files use Prettier code style!",
        failed=r"^\[warn\] Code style issues found|^Error occurred when checking code style",
        trouble=r"^\[error\] ",
        samples=("2>[warn] Code style issues found in the above file.",),
        samples_with={"--check": "2>[error] No files matching the pattern were found\nAll matched files use Prettier"},
    ),
    Runner(
        "lint",
        "black --check",
        passed=rf"^{_N} files? would be left unchanged\.$",
        failed=rf"^(?:\d+ files? would [a-z ]+, )*{_N} files? would (?:be reformatted|fail to reformat)",
        samples=("2>1 file would be reformatted, 2 files would be left unchanged.",),
    ),
    Runner(
        "lint",
        "golangci-lint run",
        passed=r"^0 issues\.$",
        failed=rf"^{_N} issues:$",
        trouble=r"^level=error |^\* [\w-]+: \d+$",
        samples=("1 issues:\n* unused: 1", "0 issues.\n2>level=error msg=Timeout exceeded"),
    ),
    Runner(
        "lint",
        "rubocop",
        passed=rf"^{_N} files? inspected, no offenses detected",
        trouble=rf"^\d+ files? inspected, {_N} offenses? detected",  # It may have corrected them.
        samples=("2 files inspected, 1 offense detected",),
    ),
    Runner(
        "lint",
        "pre-commit run",
        passed=r"\.\.\.Passed$",
        trouble=r"\.\.\.Failed$|^An (?:unexpected )?error has occurred",  # A `git commit` on the line prints these too.
        samples=("a...Failed\n...",),
        in_parts=True,
    ),
    Runner("lint", "cargo fmt --check", failed=r"^Diff in /", samples=("Diff in /a.rs:1:\n...",), is_silent=True),
    Runner("lint", "go vet", failed=r"^(?:vet: )?\S+\.go:\d+:\d+: ", samples=("2>a.go:1:1: a",), is_silent=True),
    Runner(
        "types",
        "mypy, dmypy run, dmypy check",
        passed=r"^Success: no issues found",
        failed=r"^Found \d+ errors? in \d+ files? \(",
        empty=r"^There are no \.py\[i\] files",
        samples=("a.py:1: error: a\nFound 1 error in 1 file (checked 1 source file)",),
        last_counts=True,
    ),
    Runner(
        "types",
        "pyright, basedpyright",
        passed=r"^0 errors, \d+ warnings?,",
        failed=rf"^{_N} errors?, \d+ warnings?,",
        samples=("1 error, 0 warnings, 0 informations",),
    ),
    Runner(
        "types",
        "ty check",
        passed=r"^All checks passed!",
        trouble=rf"^Found {_N} diagnostics?$",  # They may be only warnings.
        samples=("Found 1 diagnostic",),
    ),
    Runner(
        "types",
        "tsc, vue-tsc, tsgo",
        failed=r"\berror TS\d+:|^Found \d+ errors? in (?:the same file|\d+ files\.|\S+:\d+$)",
        samples=("a.ts(1,1): error TS2322: a",),
        samples_with={"--pretty": "a.ts:1:1 - error TS2322: a\n...\nFound 1 error in a.ts:1\n"},
        is_silent=True,
    ),
    Runner("lint", "cargo clippy", _CARGO_BUILT, _CARGO_FAILED, samples=(_CARGO_BROKEN,)),
    Runner("types", "cargo check, cargo c", _CARGO_BUILT, _CARGO_FAILED, samples=(_CARGO_BROKEN,)),
    Runner("build", "cargo build, cargo b", _CARGO_BUILT, _CARGO_FAILED, samples=(_CARGO_BROKEN,)),
    Runner("build", "go build", failed=r"^\S+\.go:\d+:\d+: ", samples=("2>a.go:1:1: a",), is_silent=True),
    Runner(
        "build",
        "vite build",
        passed=r"^✓ built in \d",
        failed=r"^error during build:|^[x✗] Build failed in \d",
        trouble=r"^ {4}at .*/vite/",
        samples=("2>error during build:\n...\n2>    at async build (node_modules/vite/cli.js)\n2>  errors: []\n2>}",),
    ),
    # Only the exit status speaks for these.
    Runner(
        "test",
        "tap, uvu, cucumber-js, karma start, cypress run, ng test, gotestsum, ginkgo, hatch test, cargo insta test, "
        "swift test, zig test, zig build test, bazel test, bazelisk test, sbt test, stack test, "
        "cabal test, lein test, pio test, forge test, dune test, dune runtest",
    ),
    Runner(
        "lint",
        "pylint, isort --check, stylelint, next lint, deno lint, staticcheck, shellcheck, swiftlint, ktlint, "
        "dart analyze, flutter analyze, mix credo, standardrb, phpcs, pint --test, markdownlint, "
        "clang-tidy, yamllint, hadolint, actionlint, tflint, buf lint, dotnet format --verify-no-changes",
    ),
    Runner("types", "pyrefly check, pyre check, flow check, deno check, svelte-check, phpstan, srb tc, mix dialyzer"),
    Runner(
        "build",
        "next build, nuxt build, astro build, ng build, webpack, dotnet build, cmake --build, ninja, "
        "swift build, zig build, bazel build, mix compile, uv build, poetry build, idf.py build, pio run",
    ),
)

# These run tasks by name, and the name gives the kind of check. See `checks.py`.
MAKE = Runner(
    None,
    "make, gmake",
    failed=r"^g?make(?:\[\d+\])?: (?:\*\*\* |Target .* not remade because of errors)",
    empty=r"^g?make: (?:Nothing to be done for .*|.* is up to date\.)\s*\Z",
    samples=("2>make: *** [Makefile:3: test] Error 1",),
    samples_with=dict.fromkeys((" -j", " --jobs"), "2>make: *** Waiting for unfinished jobs....\n..."),
    is_script=True,
    echoes=True,
)
JUST = Runner(
    None,
    "just",
    failed=r"^error: [Rr]ecipe .* (?:failed|was terminated|could not be run)",
    samples=("2>error: Recipe `test` failed on line 2 with exit code 1",),
    is_script=True,
    echoes=True,
)
TASK = Runner(
    None,
    "task",
    failed=r"^task: Failed to run task",
    trouble=r"^task: (?!\[|Task .* is up to date)",
    samples=('2>task: Failed to run task "test": exit status 1',),
    is_script=True,
    banner=r"^task: \[\S+\] \S",
)
RAKE = Runner(None, "rake, poe", failed=r"^rake aborted!", samples=("2>rake aborted!",), is_script=True)
GRADLE = Runner(
    None,
    "gradle, gradlew",
    passed=r"^BUILD SUCCESSFUL",
    failed=r"^BUILD FAILED",
    samples=("2>BUILD FAILED in 1s\n3 actionable tasks: 3 executed",),
    empty=r"^> Task \S*:test NO-SOURCE$",
    progress=r"^> Task \S*[tT]est(?: UP-TO-DATE| FROM-CACHE)?$",
    in_parts=True,
    quiet_options=("-q", "--quiet"),
)
XCODE = Runner(
    None,
    "xcodebuild",
    passed=r"^\*\* (?:BUILD|TEST) SUCCEEDED \*\*",
    failed=r"^\*\* (?:BUILD|TEST) FAILED \*\*",
    samples=("2>** TEST FAILED **",),
)
MAVEN = Runner(
    None,
    "mvn, mvnw",
    passed=r"^\[INFO\] BUILD SUCCESS",
    failed=r"^\[INFO\] BUILD FAILURE|^\[ERROR\] (?:Tests run:|Failed to execute goal |\[Help 1\] )",
    empty=r"^\[INFO\] (?:No tests to run|Tests are skipped|Tests run: 0, .*Skipped: 0$)",
    progress=r"^(?:\[\w+\] )?Tests run: [1-9]",
    samples=("[INFO] BUILD FAILURE",),
    in_parts=True,
    quiet_options=("-q", "--quiet"),
)
_PNPM_FAILED = r"^(?:Error:)?\W*(?:ELIFECYCLE|ERR_PNPM_\w+)\b"
_BUN_FAILED = r"^error: (?:script \".*\" (?:exited with code|was terminated)|Script not found)"
PNPM = Runner(
    None,
    "pnpm",
    passed=r"^\S+ \S+: Done\s*\Z",  # The end of a run in several packages.
    failed=_PNPM_FAILED,
    empty=r"^Error: no test specified|^No projects matched|^None of the (?:selected )?packages has",
    trouble=r"^Exit status [1-9]",
    samples=(" ELIFECYCLE  Command failed with exit code 1.\n WARN  Local package.json exists",),
    samples_with=dict.fromkeys(
        ("--filter", " -F", ": Done"), " ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL  a\nExit status 1\n WARN  a"
    ),
    in_parts=True,
    is_script=True,
    banner=r"^> \S+@\S* \S+ /|^\$ \S",
)
BUN = Runner(
    None,
    "bun",
    failed=_BUN_FAILED,
    empty=r"^Error: no test specified",
    trouble=r"Exited with code [1-9]|^error: \".*\" exited with code",
    samples=('2>error: script "test" exited with code 1',),
    is_script=True,
    banner=r"^\$ \S",
)
MISE = Runner(
    None,
    "mise",
    failed=r"^(?:\[\S+\]|mise) ERROR task failed$",
    trouble=r"^(?:\[\S+\]|mise) ERROR ",
    samples=("2>[test] ERROR task failed",),
    is_script=True,
    banner=r"^\[\S+\] (?:\$ |Finished in \d)",
)
TURBO = Runner(
    None,
    "turbo",
    passed=r"^ Tasks: +([1-9]\d*) successful, \1 total",
    failed=r"^Failed: +\S+#|^ ERROR +run failed",
    empty=r"^ Tasks: +0 successful, 0 total",
    trouble=r"^ Tasks: +(\d+) successful, (?!\1 )",
    samples=(" Tasks:    1 successful, 2 total\nCached:\n  Time:\nFailed:    a#test\n\n2> ERROR  run failed",),
)
# npm adds no line when a script fails, so a later step may fail in any words. See `CLOSING_LINES`.
SCRIPT = Runner(
    None,
    "npm, yarn, deno, composer, nx, lerna, pdm, hatch, pixi, devbox",
    failed=r"^npm (?:error|ERR!) (?:Lifecycle script|Missing script|Test failed)|^error Command failed with exit code"
    rf"|{_PNPM_FAILED}|{_BUN_FAILED}",
    empty=r"^Error: no test specified",
    is_script=True,
)
SCRIPT_RUNNERS = (SCRIPT, PNPM, BUN, MISE, TURBO)  # These take `run NAME`, and the others their tasks' bare names.
TASK_RUNNERS = (MAKE, JUST, TASK, RAKE, GRADLE, MAVEN, XCODE)
# What runners print after the line that shows a pass. In a script's output, any other line is from a later step.
CLOSING_LINES = (
    r"\s*$|[#\u2139>] |\s*(?:Snapshots:|Time:|Ran \w+ |Start at |Duration |Type Errors +no|Done in |% Coverage report)"
    r"|\s*\d+ (?:fail|skip|todo|pending|expect\(\) calls)|.*\|.*\||\? +\t|npm (?:notice|warn)|Force exiting Jest"
    r"|Finished in \d|Cached: |Randomized with seed "
)
