"""Before Python 3.11.5, `re` gets a possessive quantifier wrong on anything longer than one character.

Debian 12 has 3.11.2. An atomic group, `(?>(?:ab)*)`, means the same and works everywhere.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ["devices", "engine", "events", "handlers", "projections", "app/install", "app/sources"]
# In a new process, so that it sees each pattern as its module is imported.
CHECK = """
import importlib, re._compiler as compiler, sys
compile_part = compiler._compile

def watch(code, pattern, flags):
    for kind, value in pattern:
        if kind is compiler.POSSESSIVE_REPEAT and not compiler._simple(value[2]):
            print(module, value[2])
    compile_part(code, pattern, flags)

compiler._compile = watch
for module in sys.argv[1:]:
    importlib.import_module(module)
module = "a lazy pattern"
importlib.import_module("hookledger.events.lazy_patterns").compile_all()
"""


def test_no_pattern_has_a_possessive_group():
    files = [path.relative_to(ROOT) for folder in FOLDERS for path in sorted((ROOT / folder).rglob("[!_]*.py"))]
    modules = [".".join(("hookledger", *path.with_suffix("").parts)).replace(".app.", ".") for path in files]

    done = subprocess.run([sys.executable, "-Pc", CHECK, *modules], capture_output=True, text=True, check=True)

    assert done.stdout == ""
