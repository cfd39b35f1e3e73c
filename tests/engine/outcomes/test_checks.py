import pytest

from hookledger.engine.outcomes.checks import check_of
from hookledger.engine.shell.script import parse_shell

COMMANDS = {
    "test": """pytest -q; uv run pytest; .venv/bin/pytest; python3 -m unittest discover; python -m pytest -m slow; tox
        coverage run -m pytest; tox -e py311; nox -s tests; python manage.py test; python tests/test_cart.py; npx jest
        pnpm exec vitest run; yarn jest; node --test; bun test; deno test; deno task test; npm test; npm t
        CI=1 npm run test:unit; pnpm --filter web test; pnpm -r test; yarn workspace web test; npm --prefix web test
        cargo +nightly test; cargo nextest run; go test ./...; make -j4 test; make -C api check; just test
        ./gradlew :app:testDebugUnitTest; mvn -q test; dotnet test; bundle exec rspec; bin/rails test; ctest
        ./scripts/test; bash run_tests.sh; timeout 60 pytest; vendor/bin/phpunit; mix test; npx playwright test
        mise run test; mise r test; task test:unit; rake; xcodebuild -scheme App test; nx affected -t test
        nix develop -c pytest; mise x node@20 -- npm test; sail artisan test; fvm flutter test; turbo run test
        npx cucumber-js; npx tape t.js; cargo insta test; bazelisk test //...
        cargo llvm-cov --lcov; cargo llvm-cov nextest; c8 mocha; npx nyc -r text mocha""",
    "lint": """ruff check .; npx eslint src; npm run lint; cargo clippy; go vet ./...; make lint; tox -e lint
        bun run lint; mise run lint; mise lint; just lint; task lint; npm run format:check; prettier --check .""",
    "lint test": "make lint test; nx run-many -t lint,test; turbo run lint test",
    "types": "mypy src; npx tsc --noEmit; pnpm typecheck; npm run test:types; cargo check",
    "build": "make; cargo build; go build ./...; npm run build; make build-tests; mvn package -DskipTests",
    "": """pytest --help; pytest --collect-only; pytest --version; cargo test --no-run; go test -list .
        cargo llvm-cov report; cargo llvm-cov clean; cargo llvm-cov --no-run; jest --listTests; jest --clearCache
        make -n test; ctest -N; test -f a; echo pytest; pip install pytest; npm install jest; npm ci
        cat tests/test_a.py; npm run test:watch
        make clean-tests; ruff format .; git commit -m test; make docs; ./scripts/deploy; ls test
        python tests/make_fixture.py; npm uninstall test; yarn add jest; which pytest; command -v pytest
        nix develop; mise install; mise use jest; npm run format; prettier --write .; xcodebuild -scheme Test clean""",
}


@pytest.mark.parametrize("kind", COMMANDS)
def test_commands_are_known_by_their_kind(kind):
    script = parse_shell(COMMANDS[kind], "/project", "/home/user", lambda: False)
    found = {command.views[0]: check.kinds if (check := check_of(command)) else () for command in script.commands}

    assert {command: kinds for command, kinds in found.items() if " ".join(kinds) != kind} == {}
