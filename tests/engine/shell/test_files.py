"""The files that a command or a patch plainly uses."""

import pytest

from hookledger.engine.shell.patches import read_patch
from hookledger.engine.shell.script import parse_shell
from hookledger.events.calls import Touch

PATCH = """*** Begin Patch
*** Add File: new.ts
+import 'ai'
+*** Delete File: only-text
*** Update File: /elsewhere/old.ts
*** Move to: lib/../moved.ts
@@
 *** Delete File: only-context
-gone
+added
*** Delete File: dead.ts
*** End Patch
"""


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat a ../b 'c d' app/[id]/e", "read /p/a, read /b, read /p/c d, read /p/app/[id]/e"),
        ("head -n 5 a | tail -5; nl -ba b", "read /p/a, read /p/b"),
        ("sed -n '1,20p' a", "read /p/a"),
        ("sed -i '' -e s/a/b/ a; sed -Ei.bak s/a/b/ b", "write /p/a, write /p/b"),
        ("grep -A 3 word a; rg -t ts -e word b src/ .", "read /p/a, read /p/b"),
        ("source .env argument", "read /p/.env"),
        ("sort < a > b 2>&1 2>/dev/null | sudo tee -a /etc/c", "read /p/a, write /p/b, write /etc/c"),
        ("cp a b; mv c dir/", "read /p/a, write /p/b, delete /p/c, write /p/dir/c"),
        ("rm -rf -- -a; touch b", "delete /p/-a, write /p/b"),
        ("dd if=a of=b bs=1", "read /p/a, write /p/b"),
        ('cat ~/a "$HOME/b" ${HOME}/c //d', "read /h/a, read /h/b, read /h/c, read /d"),
        ("cat $X/a $(which a) ~other/a $HOMELY - /dev/null", ""),
        (
            "cd web && cat a; (cd sub; cat b); cat c; cd -; cat d",
            "read /p/web/a, read /p/web/sub/b, read /p/web/c, read /p/d",
        ),
        ("cd $X; cat a /b", "read /b"),
        ("bash -c 'cd web; cat a'; cat b", "read /p/web/a, read /p/b"),
        ("ssh host 'rm /a'; docker exec web touch /b", ""),
        ("[[ a > b ]]; echo 'cat a'", ""),
        ("cat > a <<EOF\ncat b\nEOF", "write /p/a"),
    ],
)
def test_a_command_touches_the_files_that_it_names(command, expected):
    script = parse_shell(command, "/p", "/h", lambda: False)

    assert ", ".join(f"{touch.access} {touch.path}" for touch in script.touches) == expected


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_patch_gives_its_files_and_added_text(ending):
    touches, added = read_patch(PATCH.replace("\n", ending), "/p")

    assert touches == (
        Touch("/p/new.ts", "write"),
        Touch("/elsewhere/old.ts", "delete"),
        Touch("/p/moved.ts", "write"),
        Touch("/p/dead.ts", "delete"),
    )
    assert added == {"/p/new.ts": "import 'ai'\n*** Delete File: only-text\n", "/p/moved.ts": "added\n"}


def test_a_patch_sent_through_the_shell_touches_the_same_files():
    script = parse_shell(f"cd web && apply_patch <<'EOF'\n{PATCH}EOF", "/p", "/h", lambda: False)

    assert script.touches == read_patch(PATCH, "/p/web")[0]
