"""The runners that check code without running it: linters, type checkers and compilers."""

from hookledger.engine.outcomes.runners.base import N, Runner

CARGO_FAILED = r"^error: (?:could not compile|test failed|doctest failed|test run failed|\d+ targets? failed)"
_CARGO_BUILT = r"^ +Finished .*target\(s\)"
_CARGO_BROKEN = "2>error: could not compile `a` (lib) due to 1 previous error"
_QUIET = ("-q", "--quiet")

STATIC_RUNNERS = (
    Runner(
        "lint",
        "ruff check, ruff ., ruff format --check",
        passed=r"^All checks passed!|^Found \d+ errors? \(\d+ fixed, 0 remaining\)|^\d+ files? already formatted",
        failed=rf"^Found \d+ errors?(?:\.$| \(\d+ fixed, {N} remaining)|^\[\*\] \d+ fixable"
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
        failed=rf"^✖ \d+ problems? \({N} error|^ESLint found too many warnings|^Oops! Something went wrong",
        samples=("  1:1  error  'b' is not defined  no-undef\n\n✖ 1 problem (1 error, 0 warnings)\n",),
        samples_with={"--max-warnings": "2>ESLint found too many warnings (maximum: 0)."},
        is_silent=True,
    ),
    Runner(
        "lint", "flake8, pyflakes", failed=r"^\S+\.py:\d+:\d+: [A-Z]\d+ ", samples=("a.py:1:1: F401 a",), is_silent=True
    ),
    Runner(
        "lint",
        "pylint",
        passed=r"^Your code has been rated at 10\.00/10",
        failed=r"^Your code has been rated at .* below fail-under threshold",
        trouble=r"^\*{13} Module |^\S+\.pyi?:\d+:| \(duplicate-code\)$",  # In a large project, 10.00 may be rounded up.
        samples=("a.py:1:0: C0114: a (missing-module-docstring)\n\n---\nYour code has been rated at 10.00/10\n",),
    ),
    Runner(
        "lint",
        "biome check, biome lint, biome ci",
        passed=rf"^Checked {N} files? in \d",
        failed=r"^ +[\u00d7\u2716] (?:Some (?:errors|warnings) were emitted|No files were processed)",
        trouble=rf"^Found {N} errors?\.",
        samples=("2>Found 1 error.\n2>check\n2>\n2>  \u00d7 Some errors were emitted while running checks.\n2>\n2>",),
        samples_with={"--error-on-warnings": "2>  \u00d7 Some warnings were emitted while running checks.\n2>\n2>"},
    ),
    Runner(
        "lint",
        "oxlint",
        passed=r"^Found 0 warnings and 0 errors",  # Whether a warning is a failure depends on its settings.
        failed=rf"^Found \d+ warnings? and {N} errors?",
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
        passed=rf"^{N} files? would be left unchanged\.$",
        failed=rf"^(?:\d+ files? would [a-z ]+, )*{N} files? would (?:be reformatted|fail to reformat)",
        samples=("2>1 file would be reformatted, 2 files would be left unchanged.",),
    ),
    Runner(
        "lint",
        "golangci-lint run",
        passed=r"^0 issues\.$",
        failed=rf"^{N} issues:$",
        trouble=r"^level=error |^\* [\w-]+: \d+$",
        samples=("1 issues:\n* unused: 1", "0 issues.\n2>level=error msg=Timeout exceeded"),
    ),
    Runner(
        "lint",
        "rubocop",
        passed=rf"^{N} files? inspected, no offenses detected",
        trouble=rf"^\d+ files? inspected, {N} offenses? detected",  # It may have corrected them.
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
        failed=rf"^{N} errors?, \d+ warnings?,",
        samples=("1 error, 0 warnings, 0 informations",),
    ),
    Runner(
        "types",
        "ty check",
        passed=r"^All checks passed!",
        trouble=rf"^Found {N} diagnostics?$",  # They may be only warnings.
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
    Runner("lint", "cargo clippy", _CARGO_BUILT, CARGO_FAILED, samples=(_CARGO_BROKEN,), quiet_options=_QUIET),
    Runner("types", "cargo check, cargo c", _CARGO_BUILT, CARGO_FAILED, samples=(_CARGO_BROKEN,), quiet_options=_QUIET),
    Runner("build", "cargo build, cargo b", _CARGO_BUILT, CARGO_FAILED, samples=(_CARGO_BROKEN,), quiet_options=_QUIET),
    Runner("build", "go build", failed=r"^\S+\.go:\d+:\d+: ", samples=("2>a.go:1:1: a",), is_silent=True),
    Runner(
        "build",
        "vite build",
        passed=r"^✓ built in \d",
        failed=r"^error during build:|^[x✗] Build failed in \d",
        trouble=r"^ {4}at .*/vite/",
        samples=("2>error during build:\n...\n2>    at async build (node_modules/vite/cli.js)\n2>  errors: []\n2>}",),
    ),
    Runner(
        "build",
        "dotnet build",
        passed=r"^Build succeeded(?:\.$| in \d| with \d+ warning)",
        failed=rf"^Build FAILED\.$|^Build failed with \d|^ +{N} Error\(s\)$",
        trouble=r": error \w+:",
        samples=("Build FAILED.\n...\na.cs(1,1): error CS0103: a\n    0 Warning(s)\n    1 Error(s)\n\nTime Elapsed",),
    ),
    # Only the exit status speaks for these.
    Runner(
        "lint",
        "isort --check, stylelint, next lint, deno lint, staticcheck, shellcheck, swiftlint, ktlint, "
        "dart analyze, flutter analyze, mix credo, standardrb, phpcs, pint --test, markdownlint, "
        "clang-tidy, yamllint, hadolint, actionlint, tflint, buf lint, dotnet format --verify-no-changes",
    ),
    Runner("types", "pyrefly check, pyre check, flow check, deno check, svelte-check, phpstan, srb tc, mix dialyzer"),
    Runner(
        "build",
        "next build, nuxt build, astro build, ng build, webpack, cmake --build, ninja, "
        "swift build, zig build, bazel build, mix compile, uv build, poetry build, idf.py build, pio run",
    ),
)
