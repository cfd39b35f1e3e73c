"""Reads what runners' summaries in a line's output say of one check."""

import re
from functools import cache
from typing import Literal

from hookledger.engine.outcomes.checks import RUNNERS, Check, check_in
from hookledger.engine.outcomes.filters import View
from hookledger.engine.outcomes.runners.base import MORE, Runner
from hookledger.engine.outcomes.runners.tasks import CLOSING_LINES, SCRIPT, SCRIPT_RUNNERS, TASK_RUNNERS, TURBO
from hookledger.events.lazy_patterns import lazy_pattern

# "maybe empty": the part that is seen had no tests. "doubtful": it shows a pass, which cannot be relied on.
Summary = Literal["failed", "maybe empty", "passed", "doubtful", "none"]

_BANNER = lazy_pattern(r"^[>$] (.*)$", re.M)  # How npm and its kin name the script, and then its command.
_FRAME = lazy_pattern(r"\s*|yarn run v\S+|Done in [\d.]+s\.|npm notice.*")  # What else they print around any script.
_HUSHING = ("-s", "--silent", "-q", "--quiet", "--if-present", "--loglevel", "--reporter")  # They may hide a failure.


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiles a runner's pattern. The output's first line needs no indent, since a host may have trimmed it."""
    return re.compile(re.sub(r"(?<!\[)\^( +\+?)(?![*{ ])", r"^(?:\1|\\A)", pattern), re.M)


def _finds(pattern: str, text: str) -> list[re.Match[str]]:
    return list(_compiled(pattern).finditer(text)) if pattern else []


class Summaries:
    """The summaries in one line's output. `unechoed` is that output without what the line's own `echo` printed."""

    def __init__(self, output: str, unechoed: str) -> None:
        self._output, self._unechoed = output, unechoed
        self._seen = [
            runner
            for runner in (*RUNNERS, TURBO)
            if any(one and _compiled(one).search(output) for one in (runner.passed, runner.failed, runner.empty))
        ]

    def of(self, check: Check, view: View, others: list[Check], repeats: bool, finished: bool) -> Summary:
        """Reads the summaries for a check, among the line's `others`. If it surely `finished`, silence counts too."""
        speakers = self._speakers(check, others)
        rivals = [other for other in others if other.runner is check.runner and other.kinds == check.kinds]
        text = self._output
        if check.runner.last_counts and not repeats and not rivals:
            text = _from_last_run(check.runner, text)
        own = speakers if not _shares_wrapper(check, others) else speakers[1:]
        if any(_finds(runner.failed, text) for runner in own):
            return "failed"
        if empty := _emptiness(check, speakers, view, text):
            return empty
        passing = [runner for runner in speakers if _finds(runner.passed, text) and _passes_for(runner, check)]
        suspects = [check.runner, *self._seen] if check.runner.is_script else [check.runner]
        is_suspect = any(_shows_failure(runner, text) for runner in suspects)
        if finished and not is_suspect and self._ended_without_complaint(check, view, repeats, bool(passing)):
            return "passed"
        if not passing:
            return "passed" if finished and self._passed_in_silence(check, view) else "none"
        if is_suspect:
            return "doubtful"
        passes = [found for runner in passing for found in _finds(runner.passed, text)]
        if check.may_be_killed and any(runner.in_parts for runner in passing):
            return "doubtful"
        # Two runners may use the same words, as ruff and ty do.
        rivals += [other for other in others if other not in rivals and _finds(other.runner.passed, passes[0][0])]
        repeats |= check.repeats and check.runner not in passing  # A task runner's own pass covers all its packages.
        if len(passes) <= len(rivals) or not _keeps_failures(check, passing, view, repeats, text):
            return "doubtful"
        if check.runner in SCRIPT_RUNNERS and check.runner.is_script and not self._ends_with_pass(passing, view):
            return "doubtful"
        return "passed"

    def _ended_without_complaint(self, check: Check, view: View, repeats: bool, has_pass: bool) -> bool:
        """Tells whether a task ran, and the line with which its runner ends each failure would have shown.

        Tests need a summary too, since there may have been none.
        """
        runner = check.runner
        if any(word.partition("=")[0] in _HUSHING for word in check.words):
            return False
        is_announced = _echoes(self._unechoed, check) if runner.echoes else bool(_finds(runner.banner, self._unechoed))
        has_run = is_announced and (has_pass or (bool(check.kinds) and "test" not in check.kinds))
        return has_run and _keeps_failures(check, [], view, repeats or check.repeats)

    def _ends_with_pass(self, passing: list[Runner], view: View) -> bool:
        """Tells whether a script printed nothing after its last pass, so that no later step can have complained."""
        if view.has("other") or any(each.kind == "grep" and not each.inverts for each in view.stdout + view.stderr):
            return False
        ends = [found.end() for runner in (*passing, *self._seen) for found in _finds(runner.passed, self._unechoed)]
        later = self._unechoed[max(ends, default=0) :].split("\n")[1:]
        return all(re.match(CLOSING_LINES, line) for line in later)

    def _speakers(self, check: Check, others: list[Check]) -> list[Runner]:
        """Lists the runners whose summaries speak for a check, its own first."""
        if not check.runner.is_script:
            return [check.runner]
        direct = {other.runner for other in others}
        if any(other.runner.is_script for other in others):
            direct.add(TURBO)  # Its summary does not say which script it is about.
        claimed = {kind for other in others for kind in other.kinds}
        return [
            check.runner,
            *(
                runner
                for runner in self._seen
                if runner not in direct and (runner.kind in check.kinds or runner.kind not in claimed)
            ),
        ]

    def _passed_in_silence(self, check: Check, view: View) -> bool:
        """Tells whether a runner that is silent when it passes printed nothing, where nothing could be hidden."""
        runner, text = check.runner, self._unechoed
        if runner is SCRIPT and (banners := _BANNER.findall(text)) and not view.stdout and not view.stderr:
            inner = check_in(banners[-1].split() or [""])
            printed = [line for line in _BANNER.sub("", text).split("\n") if not _FRAME.fullmatch(line)]
            return bool(inner and inner.runner.is_silent) and not printed
        is_silent = runner.is_silent or any(option in check.words for option in runner.quiet_options)
        if not is_silent or text.strip() or view.has("grep", "other"):
            return False
        return _keeps_failures(check, [runner], view, repeats=False)


def _echoes(output: str, check: Check) -> bool:
    """Tells whether a line of the output is the command of a known runner, such as `uv run flake8`, for this check."""
    lines = (line.split() for line in output.split("\n"))
    commands = (check_in(words[at:]) for words in lines for at in range(min(len(words), 3)))
    return any(one and one.runner.kind in check.kinds for one in commands)


def _shares_wrapper(check: Check, others: list[Check]) -> bool:
    """Tells whether a failure that make or npm reports might be that of another task on the line."""
    return check.runner.is_script and any(other.runner is check.runner for other in others)


def _speaks_of(runner: Runner, check: Check) -> bool:
    """Tells whether a runner's summary can be a check's: a clean lint is no pass of `make test`."""
    return runner in (check.runner, TURBO) or not check.kinds or runner.kind in check.kinds


def _passes_for(runner: Runner, check: Check) -> bool:
    """Tells whether a runner's pass counts for a check. A package's `check` script may end with any kind of runner."""
    is_catch_all = check.runner in SCRIPT_RUNNERS and check.kinds == ("lint",) and "check" in check.words
    return is_catch_all or _speaks_of(runner, check)


def _from_last_run(runner: Runner, text: str) -> str:
    """Drops the summaries that tests printed, if the runner's own, which is the last, shows a pass."""
    passes, failures = _finds(runner.passed, text), _finds(runner.failed, text)
    counts = [found for found in failures if found[0].lstrip("= ")[0].isdigit()]
    if passes and counts and counts[-1].end() < passes[-1].start():
        return text[counts[-1].end() :]
    return text


def _emptiness(check: Check, speakers: list[Runner], view: View, text: str) -> Summary | None:
    """Says whether no tests ran. For make and its kin, that is a fault only of a task that is meant to test."""
    is_for_tests = "test" in check.kinds and "build" not in check.kinds
    empty = [
        runner
        for runner in speakers
        if _finds(runner.empty, text) and _speaks_of(runner, check) and (runner not in TASK_RUNNERS or is_for_tests)
    ]
    witnesses = [runner.progress for runner in speakers] + [one.passed for one in speakers if one.kind == "test"]
    if not empty or any(_finds(witness, text) for witness in witnesses):
        return None
    if any(runner.in_parts for runner in empty):
        if view.has("head", "tail", "other") or any(each.inverts for each in view.stdout):
            return "maybe empty"
        if view.has("cut"):
            return None
    return "failed"


def _shows_failure(runner: Runner, text: str) -> bool:
    return bool(_finds(runner.failed, text) or _finds(runner.trouble, text))


def _keeps_failures(check: Check, passing: list[Runner], view: View, repeats: bool, output: str = "") -> bool:
    """Tells whether each way in which the check can fail would have shown through the filters."""
    if not view.stdout and not view.stderr:
        return True
    seen = " ".join([*check.words, output])
    for runner in {check.runner, *passing}:
        samples = list(runner.samples)
        for text, more in runner.samples_with.items():
            if text in seen:
                samples += [more] if isinstance(more, str) else more
        if repeats:  # One of the runs may have failed early, and with no test that passed.
            samples = [re.sub(r",? \d+ passed,?", "", sample) + f"\n{MORE}" for sample in samples]
        if not all(_shows_failure(runner, view.of(sample)) for sample in samples):
            return False
    return True
