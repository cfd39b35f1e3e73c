"""Reads a Markdown document as a flat run of headings, paragraphs, list items, tables and code."""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import EnvType

from hookledger.engine.claimcheck.sentences import Sentence, sentences
from hookledger.events import limits

Cell = list[Sentence]

_PARSER = MarkdownIt("js-default", {"html": True}).disable("inline")
_PARSER_WITHOUT_FENCES = MarkdownIt("js-default", {"html": True}).disable(["inline", "fence"])
_FRONTMATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:)(?:.+\n){1,200}?---[ \t]*$", re.M)
_UNREAD_HTML = re.compile(r"<!--.*?(?:-->|\Z)|<(pre|script|style|code)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.S | re.I)


class Block(msgspec.Struct):
    """One block of a document. A table has `rows`, and the others have `sentences`.

    `depth` counts the lists around the block.
    """

    kind: Literal["heading", "paragraph", "item", "table", "code"]
    depth: int = 0
    sentences: list[Sentence] = []
    rows: list[list[Cell]] = []


def blocks(markdown: str) -> list[Block]:
    """Splits a Markdown document into its blocks, in order, leaving out the frontmatter."""
    text = re.sub(r"\r\n?", "\n", markdown.removeprefix("\ufeff"))
    return list(_read_blocks(_FRONTMATTER.sub(_blank_out, text) + "\n", 1, limits.CLAIM_OPEN_FENCES))


def _blank_out(hidden: re.Match[str]) -> str:
    """Replaces matched text by as many line ends as it held, so that later line numbers stay right."""
    return " " + "\n" * hidden[0].count("\n")


def _read_blocks(text: str, first_line: int, open_fences: int) -> Iterator[Block]:
    """Yields the blocks of a text. `open_fences` is how many more unclosed code fences may be read as prose."""
    env: EnvType = {}
    tokens = (_PARSER if open_fences else _PARSER_WITHOUT_FENCES).parse(text, env)
    depth = 0
    table = Block("table")
    for index, token in enumerate(tokens):
        line = first_line + (token.map[0] if token.map else 0)
        match token.type:
            case "list_item_open" | "list_item_close":
                depth += token.nesting
            case "tr_open":
                table.rows.append([])
            case "table_close":
                table.depth = depth
                yield table
                table = Block("table")
            case "inline" if table.rows:
                table.rows[-1].append(sentences(token.content, line, env))
            case "inline":
                yield Block(_inline_kind(tokens, index), depth, sentences(token.content, line, env))
            case "html_block":
                yield Block("paragraph", depth, sentences(_UNREAD_HTML.sub(_blank_out, token.content), line, env))
            case "fence" if _never_closes(token):
                # Otherwise one stray fence would switch the check off for the rest of the document.
                yield from _read_blocks(token.content, line + 1, open_fences - 1)
            case "fence" | "code_block":
                yield Block("code", depth)


def _inline_kind(tokens: list[Token], index: int) -> Literal["heading", "paragraph", "item"]:
    """The kind of block that the inline text at `index` belongs to."""
    if tokens[index - 1].type == "heading_open":
        return "heading"
    if index > 1 and tokens[index - 2].type == "list_item_open":
        return "item"
    return "paragraph"


def _never_closes(fence: Token) -> bool:
    """Whether a code fence runs to the end of its container without a closing line."""
    start, end = fence.map or (0, 0)
    return fence.content.count("\n") == end - start - 1
