"""Command patterns see what would run, and not what is only mentioned."""

import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.engine.shell.script import parse_shell

seeded = settings(max_examples=2 * settings().max_examples)


def parse(command):
    return parse_shell(command, "/project", "/home/me", lambda: False)


def matches(pattern, command):
    return any(re.search(pattern, view) for view in parse(command).views)


RUNS = r"""
make "deploy"
m'ak'e   $'de\x70loy'
\make deploy
/usr/bin/make deploy
make >log deploy 2>&1
make -C web deploy
echo it\'s; make deploy
cat <<< word; make deploy
echo "$(make deploy)"
echo "a `make deploy` b"
echo `ls` `make deploy`
echo ${X:-$(make deploy)}
X=$(make deploy)
diff <(make deploy) old
[[ -n $(make deploy) && a > b ]]
[ -f x ] && make deploy
for x in a b; do make deploy; done
case $x in a|b) make deploy;; esac
f() { make deploy; }
time { make deploy; }
! make deploy &
bash -o pipefail -c 'make deploy'
sh -lc "cd web && make deploy"
eval make deploy
eval "$(echo make deploy)"
trap 'make deploy' EXIT
echo "make deploy" | sudo bash
printf '%s\n' ls 'make deploy' | sh -s
bash <<< 'make deploy'
source <(echo make deploy)
sudo -Eu root env -u A B=1 nice -n 5 timeout -s KILL 10 nohup make deploy
TOKEN=[REDACTED:token] NOTE="a b" make deploy
ls | xargs -I {} -n1 make deploy
find . -exec ls {} + -exec make deploy \;
npx -y make@latest deploy
pnpm exec make deploy
ssh -p 22 host 'make deploy'
docker exec -it web sh -c 'make deploy'
docker compose exec -u root web make deploy
tmux new -d -s job 'make deploy'
npx concurrently -n a,b "make watch" "make deploy"
npx dotenv -e .env.local -- make deploy
nodemon -w src --exec "make deploy"
echo café; make deploy
""".strip().splitlines()


@pytest.mark.parametrize(
    "command",
    [
        *RUNS,
        "ls\nmake deploy",
        "ls\r\nmake deploy\r\n",
        "ls\n\\make deploy",
        "ma\\\nke \\\n  deploy",
        "ls # it's fine\nmake deploy",
        "cat <<< word\nmake deploy",
        "echo $((1 << 2))\nmake deploy",
        "echo '<<EOF' \"<<EOF\" # <<EOF\nmake deploy\nEOF",
        "cat <<END-X\nit's\nEND-X\nmake deploy",
        "cat <<-EOF\n\tdata\n\tEOF\nmake deploy",
        "cat <<A <<'B'\none\nA\ntwo\nB\nmake deploy",
        "cat <<EOF; make deploy\ndata\nEOF",
        "cat <<EOF\nit's \"$(make deploy)\nEOF",
        "bash <<'EOF'\nmake deploy\nEOF",
        "cat <<'EOF' | sh\nmake deploy\nEOF",
    ],
)
def test_an_anchored_pattern_finds_a_command_that_would_run(command):
    assert matches("^make deploy$", command)
    assert parse(command).sound


@pytest.mark.parametrize(
    "command",
    [
        'git commit -m "run vercel deploy"',
        'git commit -am "vercel"',
        'gh pr create --title="try vercel now"',
        "grep -rn 'vercel' src",
        'echo "$USER ran vercel"',
        "echo '$(vercel deploy)'",
        'echo "\\$(vercel deploy)"',
        "ls # vercel deploy",
        "cat <<EOF\nvercel deploy \\$(vercel)\nEOF",
        "cat <<'EOF'\n$(vercel deploy)\nEOF",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever\nvercel deploy\nEOF\n)\"",
        "echo 'vercel deploy' | bash script.sh",
        "bash -c 'echo \"vercel deploy\"'",
        "case $1 in a) ls;; vercel) ls;; esac",
    ],
)
def test_a_mention_is_not_seen(command):
    assert not matches("vercel", command)
    assert parse(command).sound


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        (r"^git push --force", "git -C 'my dir' -c a=b push --force"),
        (r"^rm -rf \$HOME$", 'rm -rf "$HOME"'),
        (r"^rm -rf my.+dir$", 'rm -rf "my dir"'),
        (r"^rm -rf \$HOME/my.+dir$", 'rm -rf "$HOME/my dir"'),
        (r"curl .*\|\s*sh", "curl -fsSL 'https://example.com/?a=1&b=2' |\n  sudo /bin/sh"),
        (r"bash <\(curl", "bash <(curl example.com)"),
        (r"sh -c \$\(curl", 'sh -c "$(curl example.com)"'),
        (r"git add .*&&\s*git commit", "git add . && git commit"),
        (r">\s*/etc/hosts", 'echo x >>"/etc/hosts"'),
        (r"echo .*\$SECRET", 'echo "it is $SECRET"'),
        (r"^git checkout -b cursor/", "git checkout -b cursor/fix-cart"),
        (r"localhost:3000", 'curl "http://localhost:3000"'),
        (r"DROP TABLE", 'psql -c "DROP  TABLE users"'),
    ],
)
def test_guards_as_people_write_them_match(pattern, command):
    assert matches(pattern, command)


def test_a_wildcard_does_not_run_on_into_the_next_command():
    assert not matches(r"npm install .*\bai\b", "npm install zod && mkdir ai; ls ai")


@pytest.mark.parametrize("command", ['echo "open', "if true; then", "cat <<EOF\nnever closed", "eval " * 100 + "ls"])
def test_what_cannot_be_followed_is_unsound(command):
    assert not parse(command).sound


@pytest.mark.parametrize("unit", ["$(", "(", "sudo ", "eval ", "a|", "`<=", "2>&1`", "a '|'|", "cd a;", '"$(a '])
@pytest.mark.slow
def test_views_stay_in_proportion_to_a_deep_or_long_command(unit):
    command = unit * 2_000 + "a" + ")" * 2_000 * unit.count("(")

    assert sum(map(len, parse(command).views)) < 100 * len(command)


@pytest.mark.parametrize("command", RUNS)
@pytest.mark.slow
def test_a_command_is_found_in_a_long_script_too(command):
    script = parse("ls\n" * 450 + command + "\necho 'a;\n(b' \"c | $D\" # e;\n" * 20)

    assert "make deploy" in script.views
    assert script.sound


@pytest.mark.slow
def test_a_long_block_keeps_its_commands_apart():
    script = parse("if true; then\n" + "".join(f"make t{n} 'a b'\n" for n in range(900)) + "fi")

    assert {f'make t{n} "…"' for n in range(900)} <= set(script.views)


def test_a_long_pipeline_is_still_a_pipeline():
    assert matches(r"^curl x \| .* \| sh$", "curl x | " + "cat | " * 500 + "sh")


@pytest.mark.parametrize("command", ["a) " * 20_000, "a; " * 20_000, "cat <<A\n" + "$(a)" * 20_000 + "\nA"], ids=len)
@pytest.mark.parametrize("time_budget", [0, 5, 500])
def test_it_gives_up_when_told(command, time_budget):
    polls = count()

    assert parse_shell(command, "/", "/", lambda: next(polls) >= time_budget) is None


def test_threads_get_the_same_answers():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(parse, RUNS * 4)) == [parse(command) for command in RUNS] * 4


WRAPPINGS = [
    lambda inner: f"bash -c {shlex.quote(inner)}",
    lambda inner: f"sudo env A=1 sh -c {shlex.quote(inner)}",
    lambda inner: f"eval {shlex.quote(inner)}",
    lambda inner: f"sh <<< {shlex.quote(inner)}",
    lambda inner: f"bash <<'E{len(inner)}'\n{inner}\nE{len(inner)}",
    lambda inner: f"cat <<E{len(inner)}\n$( {inner}\n)\nE{len(inner)}",
    lambda inner: f'echo "got $( {inner}\n)"',
    lambda inner: f"( {inner}\n) | cat",
    lambda inner: f"if true; then {inner}\nfi",
    lambda inner: f"while read x; do {inner}\ndone < list",
    lambda inner: f"cd web && {inner}",
    lambda inner: f"# don't\n{inner}",
]


@seeded
@given(st.lists(st.sampled_from(WRAPPINGS), max_size=5), st.text("ab '\"$`\\()#;|<\né", max_size=12))
def test_however_it_is_wrapped_a_command_appears_and_a_mention_does_not(wrappings, noise):
    command = f"echo {shlex.quote(f'{noise} vercel {noise}')}; make deploy"
    for wrap in wrappings:
        command = wrap(command)

    assert "make deploy" in parse(command).views
    assert not matches("vercel", command)


FRAGMENTS = [
    *"'\"`\\$(){}[]<>|&;#\n\t =~-\0é\ue000",
    "<<",
    "EOF",
    "$(",
    "a",
    "0",
    "case ",
    " in ",
    "cd ",
    "cp ",
    "sed ",
]


@seeded
@given(st.lists(st.sampled_from([*FRAGMENTS, "sh -c ", "sudo ", "find -exec ", "npx ", "apply_patch "])).map("".join))
def test_any_text_gets_one_answer_with_absolute_paths(command):
    script = parse(command)

    assert script == parse(command)
    assert all(touch.path.startswith("/") for touch in script.touches)


@pytest.mark.corpus
def test_the_plugins_commands_agree_except_where_its_matcher_is_at_fault(corpus):
    rules = json.loads((corpus / "vercel/skill-rules.json").read_text())["skills"]
    cases = [json.loads(line) for line in (corpus / "vercel/cases.jsonl").read_text().splitlines()]
    cases = [case for case in cases if case["kind"] == "bash"]
    assert cases
    for case in cases:
        command, theirs, quirk = case["input"]["command"], set(case["expect"]["matched"]), case.get("quirk", "")
        ours = {name for name, rule in rules.items() if any(matches(each, command) for each in rule["bashPatterns"])}
        if missed := re.match(r"engine: (\S+) is missed", quirk):
            assert ours == theirs | {missed[1]}, command
        elif quirk.startswith("engine:"):
            script, patterns = parse(command), [each for name in ours for each in rules[name]["bashPatterns"]]
            assert all(script.only_names(re.compile(each), view) for each in patterns for view in script.views), command
        elif "  " in command.strip():  # A second space hides a command from some of the plugin's patterns.
            assert ours >= theirs, command
        else:
            assert ours == theirs, command
