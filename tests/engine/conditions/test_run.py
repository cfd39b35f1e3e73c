"""`run`, `flag`, `args` and `dryRun`. The commands here are only parsed."""

import pytest

from hookledger.engine.conditions.keys import BadCondition
from hookledger.engine.conditions.when import read_condition
from tests.engine.conditions.asking import answer, reason
from tests.made_up import read, rule, run, write


@pytest.mark.parametrize(
    ("pattern", "command", "expected"),
    [
        ("git push", "ls && sudo /usr/bin/git -C web -c a=b push origin", "hit"),
        ("git push", "git --no-pager log push", "miss"),
        ("git push", "git -C push status", "miss"),
        ("git push", "echo git push", "miss"),
        ("git push", "git pushy", "miss"),
        ("git push", 'git push "$REMOTE"', "hit"),
        ("git push", "$TOOL push", "quiet"),
        ("git push", "git $VERB", "quiet"),
        ("git", "git", "hit"),
        ("shipit prod*", "shipit --region eu production", "hit"),
        ("shipit prod", "shipit --fast prod", "hit"),
        ("shipit prod", "shipit staging prod", "miss"),
        ("shipit prod", "shipit --verbose staging prod", "miss"),
        ("shipit prod", "shipit --region=eu staging prod", "miss"),
        ("shipit --env prod", "shipit up --env=prod", "hit"),
        ("shipit --env prod", "shipit up --env test", "miss"),
        ("kubectl get", "kubectl -n x get pods", "hit"),
        ("docker compose up", "docker compose -f a.yml -p shop up -d", "hit"),
        ("cargo test", "cargo +nightly test", "hit"),
        ("make test", "make -j 4 CI=1 test", "hit"),
        ("make test", "make fmt test", "hit"),
        ("gradlew check", "./gradlew spotlessApply check --no-daemon", "hit"),
        ("gradlew test", "./gradlew build -x test", "miss"),
        ("make test", "make -C test build", "miss"),
        ("task test", "task deploy -- test", "miss"),
        ("git push --force", "git push origin main --force", "hit"),
        ("git push --force", "git push --force-with-lease", "miss"),
        ("git push --force*", "git push --force-with-lease", "hit"),
        ("git push --force", "git push $OPTIONS", "quiet"),
        ("git checkout -- .", "git checkout -- .", "hit"),
        ("git checkout -- .", "git checkout .", "miss"),
        ("rm -rf", "rm -f x -r", "hit"),
        ("rm -rf", "rm -r x", "miss"),
        ("terraform apply -auto-approve", "terraform -chdir=a apply --auto-approve", "hit"),
        ("python setup.py", "CI=1 python3.12 -u ./setup.py build", "hit"),
        ("python -m pytest", "python3 -m pytest -q", "hit"),
        ("python -m pytest", "python3 -m mypy pytest", "miss"),
        ("npm test", "npm run test", "hit"),
        ("npm run test", "npm t", "hit"),
        ("npm install", "npm i zod", "hit"),
        ("npm install", "npm run install", "miss"),
        ("pnpm test", "pnpm --filter web run test", "hit"),
        ("pnpm test", "pnpm --filter test build", "miss"),
        ("pnpm run test", "pnpm -r test", "hit"),
        ("yarn test", "yarn workspace web test", "hit"),
        ("bun run test", "bun test", "miss"),
        ("bun test", "bun run test", "miss"),
        ("./scripts/release", "cd scripts && ./release 2.0", "hit"),
        ("./scripts/release", "cd web && ./scripts/release", "miss"),
        ("./scripts/release", "cd scripts && release", "miss"),
        ("~/bin/ship now", "~/bin/ship now", "hit"),
        ("/usr/bin/python3", "/usr/bin/python3 x.py", "hit"),
        ("**/node_modules/.bin/*", "cd web && node_modules/.bin/eslint src", "hit"),
    ],
)
def test_run_matches_the_first_words(pattern, command, expected):
    assert answer({"run": pattern}, command) == expected


@pytest.mark.parametrize(
    ("when", "command", "expected"),
    [
        ({"flag": "-f"}, "git push -uf origin", "hit"),
        ({"flag": "-f"}, "git clean -n -- -f", "miss"),
        ({"flag": "-f"}, "git commit -mfix", "miss"),
        ({"flag": "-n"}, "git commit -am -n", "miss"),
        ({"flag": "-f"}, "notes add '- a fix'", "miss"),
        ({"flag": "--force"}, "git push --force=yes", "hit"),
        ({"flag": "-v"}, "go test -cover", "miss"),
        ({"flag": "-delete"}, "find . -depth -delete", "hit"),
        ({"flag": {"-t": "^a"}}, "ship -ft abc", "hit"),
        ({"flag": {"-t": "^a"}}, "ship -tabc", "hit"),
        ({"flag": {"--to": "^a", "--by": "^b"}}, "ship --to=a --by a", "miss"),
        ({"flag": {"--to": "^a"}}, 'ship --to "a $B"', "hit"),
        ({"flag": {"--to": "."}}, 'ship --to "$B"', "quiet"),
        ({"run": "git commit", "not": {"flag": "-s"}}, 'git commit -m "$MESSAGE"', "hit"),
        ({"run": "git commit", "not": {"flag": "-s"}}, "git commit $OPTIONS", "quiet"),
        ({"run": "pytest", "flag": "-p"}, "uv run -p 3.12 pytest", "miss"),
        ({"run": "pytest", "not": {"any": [{"flag": "-p"}]}}, "uv run -p 3.12 pytest", "hit"),
        ({"all": [{"run": "pytest"}, {"flag": "-p"}]}, "uv run -p 3.12 pytest", "miss"),
        ({"run": "rails", "not": {"run": "docker exec"}}, "docker exec web sh -c 'cd a && rails test'", "miss"),
        ({"run": "rails", "Not": {"run": "docker exec"}}, "docker exec web sh -c 'rails test'", "miss"),
        ({"run": "rails", "not": {"run": "docker exec"}}, "docker exec web sh -c ls; rails test", "hit"),
        ({"run": "uv run", "flag": "-p"}, "uv run -p 3.12 pytest", "hit"),
        ({"run": "ship", "args": "^ship$"}, "sudo ship it", "miss"),
        ({"args": "^two words$"}, "ship 'two words'", "hit"),
        ({"args": "^two words$"}, "ship two words", "miss"),
        ({"run": "psql", "args": "DELETE"}, "psql <<SQL\nDELETE FROM a;\nSQL", "hit"),
        ({"run": "ship", "args": "^prod$"}, "ship prod$N", "quiet"),
        ({"run": "npx", "args": "@latest$"}, "npx -y cowsay@latest hi", "hit"),
        ({"run": "git clean", "dryRun": "false"}, "git clean -fdn", "miss"),
        ({"run": "git commit", "dryRun": "false"}, "git commit -n", "hit"),
        ({"dryRun": "true"}, "kubectl delete pod a --dry-run=client", "hit"),
        ({"dryRun": "true"}, "kubectl delete pod a --dry-run=none", "miss"),
        ({"dryRun": "true"}, "helm install a b --version 1.2", "miss"),
        ({"dryRun": "true"}, "psql -h db", "miss"),
    ],
)
def test_options_and_words(when, command, expected):
    assert answer(when, command) == expected


@pytest.mark.parametrize(
    ("need", "command", "expected"),
    [
        ({"run": "pytest"}, "pytest -v", "hit"),
        ({"run": "pytest"}, "pytest --version", "miss"),
        ({"run": "pytest"}, "pytest -h", "miss"),
        ({"run": "uv run"}, "uv run pytest --co -q", "miss"),
        ({"run": "npm test"}, "npm test -- --help", "miss"),
        ({"run": "cargo test"}, "cargo test --no-run", "miss"),
        ({"run": "make test"}, "make -n test", "miss"),
        ({"run": "ship --dry-run"}, "ship --dry-run", "hit"),
        ({"run": "ship --dry-run"}, "ship --dry-run --help", "miss"),
        ({"run": "ship", "flag": "--dry-run"}, "ship --dry-run", "hit"),
        ({"run": "rsync", "dryRun": "true"}, "rsync -an a b", "hit"),
    ],
)
def test_a_dry_run_meets_no_need_unless_it_is_asked_for(need, command, expected):
    assert answer(need, command, "need") == expected
    assert answer({"run": need["run"]}, command) == "hit"


def test_a_command_that_was_not_read_is_unknown_and_another_tool_is_not():
    assert answer({"run": "git push"}, run("ls", cut=("command",))) == "unknown"
    assert answer({"flag": "-f"}, run("", fault="KeyError")) == "unknown"
    assert answer({"run": "git push"}, write("a.py", cut=("written",))) == "miss"
    assert answer({"run": "git push"}, read("a.py", fault="KeyError")) == "miss"


def test_a_miss_says_what_is_missing():
    assert reason({"run": "git push -f"}, "git push") == "`git push` lacks -f"
    assert reason({"run": "git push"}, "git pull") == "`git pull` does not start with git push"
    assert (
        reason({"run": "git push", "flag": "-f"}, "git push") == "`git push` matches git push, but it has no option -f"
    )


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ({"run": "make && make test"}, "takes one command"),
        ({"run": "CI=1 make"}, "with `env`"),
        ({"run": "Bash(git push:*)"}, "first words"),
        ({"run": "echo 'a"}, "not closed"),
        ({"run": "git commit", "write": "src/**"}, "no one command"),
        ({"flag": "force"}, "with their dashes"),
        ({"flag": "--env=prod"}, "test its value"),
        ({"args": "("}, "does not compile"),
        ({"dryRun": "maybe"}, "true or false"),
    ],
)
def test_a_value_that_could_never_match_is_a_fault(when, message):
    with pytest.raises(BadCondition, match=message):
        read_condition(when, rule())
