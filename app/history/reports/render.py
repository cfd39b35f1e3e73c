"""A report as lines for a terminal or a model, and as Markdown for a pull request comment."""

import re
from collections.abc import Iterator
from datetime import datetime

from hookledger.events import limits
from hookledger.events.display import count, cut, safe, short_id
from hookledger.history.origins import project_name
from hookledger.history.reports.report import Report
from hookledger.history.reports.sections import Row, Section, Tone, caveats, checks_verdict, rules_verdict, sections

Line = list[tuple[str, str]]  # Pieces of text, each with its style.

_STYLES: dict[Tone, str] = {"bad": "red", "doubt": "yellow", "good": "green", "plain": ""}
_MARKS: dict[Tone, str] = {"bad": "❌ ", "doubt": "⚠️ ", "good": "✅ ", "plain": ""}
_REQUEST_WIDTH = 160
_NAMES = 4  # Of sessions, projects, branches or models in the heading.


def _one_line(text: str) -> str:
    return cut(safe(" ".join(text.split())), limits.REPORT_TEXT)


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - _NAMES:,} more" if len(names) > _NAMES else ""
    return ", ".join(names[:_NAMES]) + rest


def _about(report: Report) -> list[tuple[str, str]]:
    """Returns the labels and values that say which sessions these are, and what they used."""
    times = (datetime.fromisoformat(time).astimezone() for time in (report.started, report.updated))
    pairs = {
        "Session" if len(report.sessions) == 1 else count(len(report.sessions), "session"): _some(
            [short_id(session) for session in report.sessions]
        ),
        "Person": _some(sorted({origin["person"] for origin in report.origins})),
        "Machine": _some(sorted({origin["machine"] for origin in report.origins})),
        "Ledger": _some(sorted({origin["ledger_id"][:8] for origin in report.origins})),
        "Host": _some(report.hosts),
        "Project": _some(list(dict.fromkeys(map(project_name, report.projects)))),
        "Branch": _some(report.branches),
        "Time": " to ".join(dict.fromkeys(f"{time:%Y-%m-%d %H:%M}" for time in times)),
        "Model": _some(report.models),
    }
    if tokens := report.tokens:
        written = "output not fully counted by the host" if tokens.partial else f"{tokens.output:,} out"
        pairs["Tokens"] = f"{tokens.input:,} in ({tokens.cache_read:,} from a cache), {written}"
    return [(label, _one_line(value)) for label, value in pairs.items() if value]


def _remarks(section: Section, rows: int) -> list[str]:
    more = f"And {len(section.rows) - rows:,} more, which --json has." if len(section.rows) > rows else ""
    return list(filter(None, (more, section.remark)))


def text_lines(report: Report, rows: int = limits.REPORT_ROWS) -> Iterator[Line]:
    """Yields the report's lines, with at most `rows` rows in a section. Each row opens with its position."""
    for verdict in (rules_verdict(report), checks_verdict(report)):
        yield [(verdict.text, f"bold {_STYLES[verdict.tone]}".strip())]
    for section in sections(report):
        yield []
        yield [(section.title, "bold")]
        for row in section.rows[:rows]:
            label = f"{row.label:<8}" if row.label else ""
            note = f"  ({row.note})" if row.note else ""
            subject = _one_line(row.subject) if row.label else cut(_one_line(row.subject), _REQUEST_WIDTH)
            yield [(f"{row.position or '':>7}  ", "dim"), (label, _STYLES[row.tone]), (subject, ""), (note, "dim")]
            if row.detail:
                yield [(" " * 17 + _one_line(row.detail), "dim")]
        yield from ([(" " * 9 + remark, "dim")] for remark in _remarks(section, rows))
    yield []
    yield from ([(f"{label:<12} ", "dim"), (value, "")] for label, value in _about(report))
    yield []
    yield from ([(caveat, "dim")] for caveat in caveats(report))


def _code(text: str) -> str:
    """Puts recorded text in a code span, in which GitHub sees no markup, link, mention or reference.

    The fence is longer than any run of backticks in the text. Rows are list items, so a `|` has no meaning.
    """
    text = _one_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def _item(row: Row) -> str:
    label = f"**{row.label}**" if row.label and row.tone != "plain" else row.label
    words = (_MARKS[row.tone] + label, _code(row.subject), row.note and f"({row.note})", _code(row.detail))
    return "- " + " ".join(filter(None, words))


def _markdown(report: Report, rows: int) -> str:
    rules, checks = rules_verdict(report), checks_verdict(report)
    blocks = [f"### {_MARKS[rules.tone]}{rules.text}", f"{_MARKS[checks.tone]}{checks.text}"]
    for section in sections(report):
        if section.is_private:
            blocks.append(f"{section.title}: {count(len(section.rows), 'file')}.")
        else:
            blocks += [f"#### {section.title}", "\n".join(map(_item, section.rows[:rows])), *_remarks(section, rows)]
    blocks += ["#### About", "\n".join(f"- {label}: {_code(value)}" for label, value in _about(report))]
    return "\n\n".join([*blocks, " ".join(caveats(report))])


def markdown(report: Report) -> str:
    """Writes the report for a pull request comment, with fewer rows in each section until it fits."""
    rows = limits.REPORT_ROWS
    while len((text := _markdown(report, rows)).encode()) > limits.REPORT_MARKDOWN and rows > 1:
        rows //= 2
    return text
