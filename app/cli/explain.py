"""The `explain` command, which shows the rules that a file, a command or a prompt would bring up."""

import os
import re
import sys
from contextlib import closing
from pathlib import Path

import msgspec

from hookledger.cli.options import Json, Project, Rules, environment, project_root
from hookledger.cli.terminal import print_json, print_table, say, tell, tell_problems
from hookledger.events import limits
from hookledger.events.display import count
from hookledger.events.errors import BadInput
from hookledger.handlers.hosts import host_named
from hookledger.handlers.reading import decode_json
from hookledger.projections.describe import describe_trigger
from hookledger.rulebook.explain import Explainer, Explanation, Question, RuleMatch
from hookledger.sources.home import find_home

_STYLES = {"full": "green", "summary": "yellow", "name": "yellow", "deny": "red", "ask": "red", "recorded": "dim"}
_SHELL_SYNTAX = re.compile(r"""[|&;<>$=`"]|\s['-]|^\S*/""")
_PROSE = re.compile(r"(?i)\b(?:the|an?|this|that|my|our|for|to|of|with|please|how|why|what|is|are)\s|\?$")
_ROLES = {
    "opens": "this opens the obligation, so what it needs is then due.",
    "meets": "this counts towards what it needs.",
    "unknown": "this would not count towards what it needs, unless its output shows how it ended.",
    "held": "this is held back until what the rule needs is done.",
}


def _guess_question(target: str, root: str) -> Question:
    """Decides whether a bare argument is a path or a command.

    Several words are a command, unless a file has that name. So is one word that names a program and no file.
    """
    from shutil import which

    if os.path.exists(os.path.join(root, target)):
        return Question(file_path=target)
    if re.search(r"\s", target) or ("/" not in target and which(target)):
        return Question(command=target)
    return Question(file_path=target)


def _explain_words(explainer: Explainer, question: Question) -> tuple[Question, Explanation]:
    """Explains words that were taken for a command. If no rule knows that command, they may be a prompt."""
    found, words = explainer.explain(question), question.command or ""
    if found.matches or found.obligations or " " not in words or _SHELL_SYNTAX.search(words):
        return question, found
    if not _PROSE.search(words):
        tell("This was read as a command. If it is a prompt, use --prompt.")
        return question, found
    tell("This was read as a prompt. If it is a command, use --command.")
    return Question(prompt=words), explainer.explain(Question(prompt=words))


def _read_content(path: Path) -> str:
    """Reads the --content file as text, up to the size of a hook's payload."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.PAYLOAD_BYTES + 1)
    except OSError as error:
        raise BadInput(f"--content {path}: {error.strerror}.") from None
    if len(data) > limits.PAYLOAD_BYTES:
        raise BadInput(f"--content {path} is larger than {limits.PAYLOAD_BYTES // limits.MB} MB.")
    return data.decode("utf-8-sig", "replace")


def _answer_batch(explainer: Explainer) -> int:
    """Answers each JSON line on stdin with one on stdout. Returns 2 if any line was bad, and else 0."""
    status = 0
    for number, line in enumerate(iter(lambda: sys.stdin.buffer.readline(limits.PAYLOAD_BYTES), b""), 1):
        if line.strip(b" \t\r\n\xef\xbb\xbf"):
            try:
                question = msgspec.convert(decode_json(line), Question)
                if (question.file_path or question.command) is None and question.prompt is None:
                    raise ValueError("it needs file_path, command or prompt")
            except (ValueError, RecursionError) as error:
                print_json({"error": f"line {number}: {error}"})
                tell(f"line {number}: {error}")
                status = 2
            else:
                print_json(explainer.explain(question))
            sys.stdout.flush()
    return status


def _reasons(match: RuleMatch) -> list[str]:
    """Lists what brought a rule up, what changed its priority, and the reason for its outcome."""
    boosts = [f"{amount:+g} {cause}" for cause, amount in match.boosts]
    return [reason for reason in (describe_trigger(match.trigger), *boosts, match.reason) if reason]


def _show_explanation(question: Question, found: Explanation) -> None:
    """Prints the question, a row for each rule that matched, and how much of the budget was used."""
    kind, target = next((name, value) for name, value in msgspec.structs.asdict(question).items() if value is not None)
    say((f"{kind.removeprefix('file_')} ", "dim"), (target, "bold"))
    for one in found.obligations:
        say((one.rule, "bold"), f": {_ROLES[one.role]}")
    if found.obligations and not found.matches:
        return
    if not found.matches:
        say(
            f"None of {count(found.rules, 'rule')} matched."
            if found.rules
            else "No rules found. `hookledger rules new` starts one."
        )
        return
    rows = [
        (
            (match.outcome if match.outcome in _STYLES else "withheld", _STYLES.get(match.outcome, "dim")),
            match.rule,
            f"{match.effective_priority:g}",
            f"{match.size:,}" if match.size else "",
            "; ".join(_reasons(match)),
        )
        for match in found.matches
    ]
    print_table(("OUTCOME", "RULE", "SCORE" if kind == "prompt" else "PRIORITY", "BYTES", "WHY"), rows)
    for violation in found.violations:
        say((f"line {violation.line}: {violation.severity}", "yellow"), f" {violation.rule}: {violation.message}")
    for names in found.collisions:
        say((f"Equal priority, so ordered by name: {', '.join(names)}", "dim"))
    say(
        f"{len(found.selected)} of {count(found.rules, 'rule')} delivered, {found.bytes:,} bytes, within {found.limit}."
    )


def explain(
    target: str | None = None,
    /,
    *,
    path: str | None = None,
    command: str | None = None,
    prompt: str | None = None,
    content: Path | None = None,
    batch: bool = False,
    budget: int | None = None,
    likely_skills: str | None = None,
    host: str = "claude",
    rules: Rules = None,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Show what a fresh context would get for a file, a command or a prompt. Nothing is recorded.

    Example: `hookledger explain app/page.tsx`

    Parameters
    ----------
    target
        A path from the project's root, a command, or a prompt.
    path
        A file that is read or, with --content, written.
    command
        A shell command. It is not run.
    prompt
        A user's prompt.
    content
        A file with the text that is written.
    batch
        Answer JSON lines on stdin, each with file_path and perhaps content, or command, or prompt.
    budget
        The bytes that one reply may have.
    likely_skills
        Rules to boost as if the project showed evidence for them, with commas between.
    host
        The host whose limits apply.
    """
    if sum(given is not None for given in (target, path, command, prompt)) + batch != 1:
        raise BadInput("Give exactly one of TARGET, --path, --command, --prompt and --batch.")
    if budget is not None and budget < 0:
        raise BadInput("--budget cannot be negative.")
    root = project_root(project)
    env = environment(rules, injection_budget=budget, prompt_injection_budget=budget, likely_skills=likely_skills)
    with closing(Explainer(find_home(), root, env, host_named(host))) as explainer:
        tell_problems(explainer.problems)
        if batch:
            return _answer_batch(explainer)
        question = Question(path, None, command, prompt) if target is None else _guess_question(target, root)
        if content:
            if not (path or target):
                raise BadInput("--content needs a path.")
            question = Question(path or target, _read_content(content))
        if target and question.command:
            question, found = _explain_words(explainer, question)
        else:
            found = explainer.explain(question)
    if as_json:
        print_json(found)
    else:
        _show_explanation(question, found)
    return 0
