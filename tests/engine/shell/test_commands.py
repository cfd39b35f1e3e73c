"""What is known of each simple command: its names, its place, its variables and its input."""

import pytest

from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.files import can_write
from hookledger.engine.shell.script import parse_shell


def parse(line):
    return parse_shell(line, "/h/p", "/h", lambda: False, "/h/p")


def last(line):
    return parse(line).commands[-1]


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("uv run python3.12 -m pytest -q", ["uv run python3.12 -m pytest -q", "python3.12 -m pytest -q", "pytest -q"]),
        ("bash -e ci/run.sh a", ["bash -e ci/run.sh a", "ci/run.sh a", "run.sh a"]),
        ("pnpm -F web exec jest", ["pnpm -F web exec jest", "pnpm exec jest", "jest"]),
        ("yarn jest", ["yarn jest", "jest"]),
        ("yarn test", ["yarn test"]),
        ("uvx ruff@0.9 check", ["uvx ruff@0.9 check", "ruff check"]),
        ("docker compose -f a exec db ls", ["docker compose -f a exec db ls", "docker compose exec db ls", "ls"]),
        ("A=1 /bin/git -C a push", ["A=1 /bin/git -C a push", "/bin/git -C a push", "git -C a push", "git push"]),
        ("C='git push'; $C -f", ["git push -f", "git push -f"]),
        ("bash -n run.sh", ["bash -n run.sh"]),
    ],
)
def test_a_wrapped_command_has_a_layer_for_each_name(line, names):
    assert [" ".join(word.value for word in words) for words in last(line).layers] == names


@pytest.mark.parametrize(
    ("line", "cwd"),
    [
        ("cd web && ls", "/h/p/web"),
        ("git -C a -C b status", "/h/p/a/b"),
        ("make test -C web", "/h/p/web"),
        ("pnpm --dir=web test", "/h/p/web"),
        ("npm test -- --prefix web", "/h/p"),
        ("env -C web ls", "/h/p/web"),
        ("terraform -chdir=infra plan", "/h/p/infra"),
        ("git -C web status; ls", "/h/p"),
        ("pushd a; pushd b; popd; popd; ls", "/h/p"),
        ('cd web; cd "$(git rev-parse --show-toplevel)"; ls', "/h/p"),
        ("cd $SOMEWHERE; ls", None),
        ("ssh box ls", None),
    ],
)
def test_a_command_knows_where_it_runs(line, cwd):
    assert last(line).cwd == cwd


def test_only_what_runs_in_a_container_is_not_local():
    assert [each.is_local for each in parse("docker ps; docker exec a ls; ls").commands] == [True, False, True]


@pytest.mark.parametrize(
    ("line", "env"),
    [
        ("A=1 sudo env B='x y' ls", {"A": "1", "B": "x y"}),
        ("export A=1; B=2; ls", {"A": "1"}),
        ("A=1; export A; A=2; ls", {"A": "2"}),
        ("A=1 sh -c ls", {"A": "1"}),
        ("A=1 true; (export B=1); export C=1; unset C; ls", {}),
    ],
)
def test_a_command_has_the_variables_that_are_exported_to_it(line, env):
    assert {name: word.value for name, word in last(line).env.items()} == env


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("x \"$(cat <<'EOF'\nfix: a $b\nEOF\n)\"", "fix: a $b"),
        ('T="a b"; x "$T!"', "a b!"),
        ("T=a.txt; x ${T%.txt}", "a"),
        ('x "$PWD:$(pwd):$HOME"', "/h/p:/h/p:/h"),
        ('x "$(cd .. && pwd)"', "/h"),
        ("x $T", None),
        ("T=a x $T", None),
        ("T=a; read T; x $T", None),
        ("T=a; test -f b || T=b; x $T", None),
        ("for T in a b; do x $T; done", None),
        ('x "$(cat notes.md)"', None),
        ('x "$(cat <<EOF\n$T\nEOF\n)"', None),
        ('x "$(test -f a && echo a || echo b)"', None),
        ("x $TMPDIR", None),
    ],
)
def test_a_word_is_exact_if_the_line_settles_it(line, value):
    word = last(line).layers[0][-1]

    assert (word.value if word.exact else None) == value


@pytest.mark.parametrize("line", ["bash -c 'a && b'", "bash <<< 'a && b'", "echo 'a && b' | sh", "eval 'a && b'"])
def test_a_nested_script_keeps_its_flow(line):
    (flow,) = [flow for command in parse(line).commands for flow in command.scripts]

    assert [item.views[0] if isinstance(item, SimpleCommand) else item for item in flow][:3] == ["a", "&&", "b"]


def test_input_comes_from_a_heredoc_or_down_a_pipe():
    assert last("T=users; psql <<EOF\ndrop table $T;\nEOF").stdin == "drop table users;\n"
    assert last("printf '%s;' a b | psql").stdin == "a;b;"


@pytest.mark.parametrize(
    ("start", "writes"),
    [
        ("sed", True),
        ("sudo rm -rf", True),
        ("git", True),
        ("git rm", True),
        ("git show", False),
        ("git commit", False),
        ("echo", True),
        ("npx prettier", True),
        ("pytest", False),
    ],
)
def test_it_is_known_which_commands_have_writes_that_can_be_seen(start, writes):
    assert can_write(start.split()) == writes


@pytest.mark.parametrize(
    "line",
    [
        "A=aaaaaaaa; " + "A=$A$A; " * 60 + "cat $A",
        "for a in " + "x " * 250 + "; do " + "cat $a $a $a; " * 250 + "done",
        "eval " * 100 + "ls",
    ],
    ids=["doubling", "loop", "nesting"],
)
@pytest.mark.slow
def test_a_line_that_would_grow_without_bound_is_abandoned(line):
    assert parse(line).abandoned


@pytest.mark.parametrize(
    "line", ['echo "open', "if true; then", "cat <<EOF\nnever closed", "echo {a,b}" + "{a,b}" * 40]
)
def test_an_error_of_grammar_abandons_nothing(line):
    assert not parse(line).abandoned
