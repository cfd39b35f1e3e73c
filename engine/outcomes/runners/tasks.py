"""The runners of named tasks and scripts. The name gives the kind of check: see `checks.py`."""

from hookledger.engine.outcomes.runners.base import Runner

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
