"""The modules that JavaScript, TypeScript or Python text imports. The text may be a fragment from an edit.

Places that look like an import are found first, which is quick. Comments and strings are then read only as far as
the last of them, which is usually near the top.
"""

import re
from collections.abc import Iterator

from hookledger.events.lazy_patterns import lazy_pattern

_JAVASCRIPT = frozenset(["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"])
_COMPONENTS = frozenset(["vue", "svelte", "astro", "html"])
_PYTHON = frozenset(["py", "pyi", "pyw"])
_LOOK_BACK = 200  # Characters before a keyword that are read to tell a statement from prose.

_GAP = r"(?>(?:\s|/\*[^*]{0,200}+\*/|//[^\n]{0,200}+\n){0,64})"
_NAME = r"""(?P<quote>['"`])(?P<name>[^'"`\n{]++)(?P=quote)"""
_ENDS = r"(?=[ \t]*+(?:[;\r\n]|/[/*]|with\b|assert\b|\Z))"
_CALL = rf"\({_GAP}{_NAME}(?={_GAP}[,)])"
# Separate patterns, because a search that starts with a literal is many times quicker.
_JS_FROM = lazy_pattern(rf"from{_GAP}{_NAME}{_ENDS}")
_JS_OTHERS = (
    lazy_pattern(rf"import(?<![\w$.]import){_GAP}{_NAME}{_ENDS}"),
    lazy_pattern(rf"import(?<![\w$.]import){_GAP}{_CALL}"),
    lazy_pattern(rf"require(?<![\w$]require)(?<![\w$)\]]\.require){_GAP}{_CALL}"),
)
_JS_CLAUSE = lazy_pattern(r"(?:[}*]|\*/|\b(?:import|type|as|defer)\s++[\w$]++\s|\A)\s*+\Z")
_JS_NON_CODE = (
    r"//[^\n]*+|/\*(?>(?:[^*]++|\*(?!/))*)(?:\*/)?"
    r"""|'(?>(?:[^'\\\n]++|\\.)*)'?|"(?>(?:[^"\\\n]++|\\.)*)"?"""
    r"|/(?:(?<=[(,=:\[!&|?;]/)|(?<=[(,=:\[!&|?;>] /)|(?<=return /))"  # A regex, where a division cannot stand.
    r"(?>(?:[^/\\\[\n]|\\.|\[(?>(?:[^\]\\\n]|\\.){0,80})\]){1,200})/"
)
_JS_TOKEN = lazy_pattern(_JS_NON_CODE + "|`", re.S)
_JS_TOKEN_IN_TEMPLATE = lazy_pattern(_JS_NON_CODE + r"|`|\{|\}", re.S)
_JS_TEMPLATE_TEXT = lazy_pattern(r"(?>(?:[^`\\$]++|\\.|\$(?!\{))*)(`|\$\{)?", re.S)
_JS_COMMENT_LINE = lazy_pattern(r"[ \t]*+\*(?![ \t]*+(?:as|from)\b|/)")  # An edit may start within a block comment.

_SCRIPT = lazy_pattern(r"<!--.*?(?:-->|\Z)|<script\b[^>]*+>?(.*?)(?:</script|\Z)", re.S | re.I)
_FRONTMATTER = lazy_pattern(r"\s*+---[ \t\r]*+\n(.*?)(?:^---|\Z)", re.S | re.M)
_MDX_BLOCK = lazy_pattern(
    r"^[ \t]*+(`{3,}+|~{3,}+).*?(?:^[ \t]*+\1|\Z)|\{/\*.*?(?:\*/|\Z)|^((?:import|export)\b.*?)(?:\n\r?\n|\Z)",
    re.S | re.M,
)

_PY_SPACE = r"(?:[ \t]|\\\r?\n)"
_PY_SPACES, _PY_GAP = f"(?>{_PY_SPACE}+)", f"(?>{_PY_SPACE}*)"
_PY_MODULE = rf"[\w.]++(?:{_PY_SPACES}as{_PY_SPACES}\w++)?{_PY_GAP}"
_PY_KEYWORD = lazy_pattern(r"import(?<!\wimport)\b")
_PY_MODULES = lazy_pattern(rf"{_PY_SPACES}({_PY_MODULE}(?>(?:,{_PY_GAP}{_PY_MODULE})*))(?:[;#\r\n]|\Z)")
_PY_MEMBERS = lazy_pattern(r"[ \t]*+(?:\((?P<several>[^)]{0,2000}+)|(?P<line>[^;\n]{0,2000}+))")
_PY_MEMBER = lazy_pattern(r"#[^\n]*+|\bas\s++\w++|(\w++)")
_PY_LEAD = lazy_pattern(rf"(?:^|[;:])[ \t]*+(?:from{_PY_GAP}([\w.]++){_PY_SPACES})?\Z", re.M)
_PY_TOKEN = lazy_pattern(
    r"#[^\n]*+"
    r"""|'''(?>(?:[^'\\]++|\\.|'(?!''))*)(?:''')?|'(?>(?:[^'\\\n]++|\\.)*)'?"""
    r'''|"""(?>(?:[^"\\]++|\\.|"(?!""))*)(?:""")?|"(?>(?:[^"\\\n]++|\\.)*)"?''',
    re.S,
)


def imported_names(path: str, text: str, with_members: bool = False) -> tuple[str, ...]:
    """Lists the modules that a text imports, each once, as written and in order.

    The extension of `path` names the language. With `with_members`, Python's `from a import b` gives `a.b` too.
    """
    extension = path.rpartition(".")[2].lower()
    text = text.removeprefix("\ufeff")
    if extension in _PYTHON:
        return tuple(dict.fromkeys(_python_imports(text, with_members)))
    return tuple(
        dict.fromkeys(name for script in _javascript_parts(extension, text) for name in _javascript_imports(script))
    )


def _javascript_parts(extension: str, text: str) -> list[str]:
    """The parts of a file that are JavaScript."""
    if extension in _JAVASCRIPT:
        return [text]
    if extension == "mdx":
        return [block[2] for block in _MDX_BLOCK.finditer(text) if block[2]]
    if extension not in _COMPONENTS:
        return []
    scripts = [block[1] for block in _SCRIPT.finditer(text) if block[1]]
    if extension == "astro" and (frontmatter := _FRONTMATTER.match(text)):
        return [frontmatter[1], *scripts]
    # Text that does not open with markup is an edit within a script.
    return scripts if text.lstrip().startswith("<") else [text.partition("</script")[0], *scripts]


def _javascript_imports(text: str) -> Iterator[str]:
    """Yields the module of each `import`, `export … from` and `require` outside comments and strings."""
    found = [each for pattern in _JS_OTHERS for each in pattern.finditer(text)]
    found += [each for each in _JS_FROM.finditer(text) if _JS_CLAUSE.search(_text_before(text, each.start())[-80:])]
    for each in _in_code(sorted(found, key=re.Match.start), _javascript_non_code(text)):
        if not _JS_COMMENT_LINE.match(_text_before(text, each.start()).rpartition("\n")[2]):
            yield each["name"]


def _javascript_non_code(text: str) -> Iterator[tuple[int, int]]:
    """The spans of comments, strings, regexes and the text of templates."""
    braces: list[bool] = []  # For each open brace within a template, whether its end resumes the template's text.
    position = 0
    while token := (_JS_TOKEN_IN_TEMPLATE if braces else _JS_TOKEN).search(text, position):
        start, position = token.span()
        first = text[start]
        if first == "{":
            braces.append(False)
        elif (first == "`" or (first == "}" and braces.pop())) and (rest := _JS_TEMPLATE_TEXT.match(text, position)):
            position = rest.end()
            if rest[1] == "${":
                braces.append(True)
        yield start, position


def _python_imports(text: str, with_members: bool) -> Iterator[str]:
    """Yields the modules of each `import` and `from … import` outside comments and strings."""
    for keyword in _in_code(list(_PY_KEYWORD.finditer(text)), map(re.Match.span, _PY_TOKEN.finditer(text))):
        before = _text_before(text, keyword.start()).replace("\\\r\n", " ").replace("\\\n", " ")
        lead = _PY_LEAD.search(before, before.rfind("\n") + 1)
        if lead and lead[1]:
            yield lead[1]
            if with_members and (members := _PY_MEMBERS.match(text, keyword.end())):
                names = filter(None, _PY_MEMBER.findall(members["several"] or members["line"] or ""))
                yield from (f"{lead[1].removesuffix('.')}.{name}" for name in names)
        elif lead and (modules := _PY_MODULES.match(text, keyword.end())):
            yield from (module.replace("\\", " ").split()[0] for module in modules[1].split(","))


def _in_code(found: list[re.Match[str]], non_code: Iterator[tuple[int, int]]) -> Iterator[re.Match[str]]:
    """Yields the matches that start outside every `non_code` span. Both must be in order."""
    start = end = 0
    for each in found:
        at = each.start()
        if end <= at:
            start, end = next((span for span in non_code if span[1] > at), (len(each.string), len(each.string)))
        if at < start:
            yield each


def _text_before(text: str, at: int) -> str:
    return text[max(0, at - _LOOK_BACK) : at]
