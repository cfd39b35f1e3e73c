"""Imports count in code, and not in comments, strings or prose."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.engine.imports import imported_names

seeded = settings(max_examples=2 * settings().max_examples)


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("a.ts", "import x from 'a'\nimport 'b';export * from \"c\"; export * as d from 'd'", "a b c d"),
        ("a.mjs", 'import{x}from"a";import y,{z}from"b"', "a b"),
        ("A.TSX", "\ufeffimport type X from 'a'\r\nimport {\r\n  y, // it's y\r\n} from 'b/c'\r\n", "a b/c"),
        (
            "a.cjs",
            "const x = require ( 'a' ), y = import(/* lazy */ `b`), z = import(`c/${d}`), w = require('e' + f)",
            "a b",
        ),
        ("a.ts", "import x from 'a' with { type: 'json' }", "a"),
        ("a.ts", "} from 'a'", "a"),
        ("a.ts", " * import x from 'a'\n */\nimport y from 'b'", "b"),
        ("a.ts", "// import 'a'\n/*\nimport 'b'\n*/ const s = \"require('c')\"", ""),
        ("a.ts", "const s = `\nimport 'a'\n${{ b: require('b') }}\nimport 'c'\n`\nimport 'd'", "b d"),
        ("a.ts", "const r = /[`'/*]/, half = n / 2\nimport 'a'", "a"),
        ("a.jsx", "<p>\n  It comes from 'a'\n  {b} from 'c' today</p>; Array.from('d'); my.require('e')", ""),
        ("a.vue", "<template>\nimport 'a'\n</template>\n<script setup>\nimport 'b'\n</script>", "b"),
        ("a.svelte", "  import x from 'a'\n", "a"),
        ("a.astro", "---\nimport 'a'\n---\n<p>\nimport 'b'\n</p>", "a"),
        ("a.mdx", "import {\n X\n} from 'a'\n\nUse require('b').\n\n```js\nimport 'c'\n```\n\nimport 'd'", "a d"),
        ("a.md", "import x from 'a'", ""),
        (
            "a.py",
            "import a.b, c as d  # import e\nfrom f.g import (\n h)\nfrom . import i\nfrom .j import *",
            "a.b c f.g . .j",
        ),
        ("a.py", "try: import a\nexcept E: pass\ndef f():\n\timport b; import c, \\\n d\r\n", "a b c d"),
        ("a.py", '"""\nimport a\n"""\ns = "; import b"\n# from c import d\nimport is the word for it', ""),
    ],
)
def test_names_are_found_in_code_only(path, text, names):
    assert imported_names(path, text) == tuple(names.split())


@seeded
@given(st.text("a '\"`\\/*#${}\n", max_size=20))
def test_a_string_hides_its_own_import_and_not_the_next(noise):
    mention = json.dumps(f"{noise}; import a; require('a'); {noise}")

    assert imported_names("a.js", f"s = {mention}\nimport 'b'") == ("b",)
    assert imported_names("a.py", f"s = {mention}\nimport b") == ("b",)


@seeded
@given(
    st.sampled_from(["a.ts", "a.py", "a.vue", "a.astro", "a.mdx"]),
    st.lists(st.sampled_from([*"'\"`\\/*{}(),;.\n a", "${", "import ", "from ", "require", "<script>"])).map("".join),
)
def test_any_text_gives_names_that_it_holds(path, text):
    assert all(name and name in text for name in imported_names(path, text))


@pytest.mark.corpus
def test_the_plugins_imports_agree_except_where_its_matcher_is_at_fault(corpus):
    rules = json.loads((corpus / "vercel/skill-rules.json").read_text())["skills"]
    cases = [json.loads(line) for line in (corpus / "vercel/cases.jsonl").read_text().splitlines()]
    # Rules match the other files by path as well.
    cases = [case for case in cases if case["kind"] == "import" and case["input"]["file_path"] == "src/util/x.ts"]
    assert cases
    for case in cases:
        names = imported_names(case["input"]["file_path"], case["input"]["content"])
        ours = {
            rule
            for rule, entry in rules.items()
            for pattern in entry["importPatterns"]
            if any(re.fullmatch(re.escape(pattern).replace(r"\*", ".*") + "(/.*)?", name) for name in names)
        }
        if case.get("quirk", "").startswith("engine:"):
            assert bool(ours) == ("missed" in case["quirk"]), case
        else:
            assert ours == set(case["expect"]["matched"]), case
