"""How programs spell their options. A key is a program, or a program with its subcommand.

Of an option that is in neither table, it is not known whether the next word is its value, so both readings are tried.
"""


def table(rows: dict[str, str]) -> dict[str, frozenset[str]]:
    """Turns rows of names, separated by commas, and words, separated by spaces, into a set of words for each name."""
    found: dict[str, frozenset[str]] = {}
    for names, words in rows.items():
        for name in names.split(", "):
            found[name] = found.get(name, frozenset()).union(words.split())
    return found


# Their long options have one dash, so `-cover` is no cluster. Where two dashes work, they mean the same.
ONE_DASH = table(
    {
        "": "go gofmt goimports terraform tofu terragrunt packer vault consul nomad find java javac kotlinc gcc g++ cc "
        "clang clang++ swift swiftc xcodebuild xcrun ffmpeg ffprobe openssl sqlite3 duckdb dotnet msbuild mvn mvnw "
        "pwsh powershell keytool magick staticcheck"
    }
)[""]

TAKES_VALUE = table(
    {
        "git": "-C -c --git-dir --work-tree --namespace --config-env",
        "git commit": "-m -F -C -c -t --message --file --author --date --fixup --squash --template --trailer",
        "git merge": "-m -F -s -X --message --file --strategy --strategy-option",
        "git tag": "-m -F -u --message --file",
        "git stash": "-m --message",
        "git push": "-o --push-option --repo",
        "git checkout": "-b -B --orphan",
        "git switch": "-c -C --create --force-create --orphan",
        "git worktree": "-b -B --reason",
        "git clean": "-e --exclude",
        "git restore": "-s --source",
        "git rebase": "-x -s -X --exec --onto --strategy",
        "git log, git show, git diff": "-n -S -G -L --grep --author --since --until",
        "git clone": "-b -o -c -j --branch --origin --depth",
        "git config": "-f --file",
        "gh": "-R --repo",
        "gh pr, gh issue": "-t -b -B -F -H -l -R --title --body --body-file --base --head --label --repo --assignee",
        "gh api": "-X -f -F -H -q --method --field --raw-field --header --jq --input",
        "npm": "-w -C --workspace --prefix --registry --loglevel --userconfig --cache --tag",
        "pnpm": "-F -C --filter --filter-prod --dir --reporter --loglevel --workspace-concurrency",
        "yarn": "--cwd --registry",
        "bun": "-F --filter --cwd --config",
        "uv": "--directory --project --python --cache-dir --config-file --color",
        "python": "-m -c -W -X",
        "pip": "--python --proxy --log --cache-dir",
        "pip install": "-r -c -e -i -t -f --requirement --constraint --editable --index-url --target",
        "pytest": "-k -m -p -c -o -n -W -r --maxfail --tb --ignore --deselect --rootdir",
        "cargo": "-C -Z --config --color",
        "go": "-C",
        "make": "-C -f -I -o -W --directory --file",
        "docker, podman": "-H -c -l --host --context --config --log-level",
        "docker compose, docker-compose": "--file --project-name --profile --env-file --project-directory",
        "kubectl, oc": "-n -s -v --namespace --context --kubeconfig --cluster --server --user --as",
        "kubectl get, kubectl delete, kubectl apply": "-n -o -l -f -k --namespace --output --selector --filename",
        "helm": "-n -f --namespace --kube-context --kubeconfig --values --set --version",
        "aws": "--profile --region --output --endpoint-url --query",
        "gcloud": "--project --account --configuration --format --filter --message --description --region --zone",
        "psql": "-c -d -f -h -p -U -v -o -F --command --dbname --file --host --port --username",
        "mysql, mariadb": "-e -h -u -P -D --execute --host --user --port --database",
        "redis-cli, valkey-cli, keydb-cli": "-h -p -n -a -u -s -r -i --user --pass --pattern",
        "terraform, tofu": "-var -var-file -target -replace -state -backup -lock-timeout -parallelism -out",
        "grep, egrep": "-e -f -m -A -B -C --regexp --file",
        "rg": "-e -f -g -t -T -m -r -A -B -C --regexp --glob --type",
        "sed": "-e -f --expression --file",
        "find": "-name -iname -path -ipath -regex -type -perm -size -mtime -mmin -newer -maxdepth -mindepth",
        "curl": "-A -b -c -C -d -D -e -E -F -H -K -m -o -r -T -u -U -w -x -X --data --data-raw --data-binary --json "
        "--data-urlencode --form --header --output --referer --request --user --user-agent --cookie --cookie-jar "
        "--max-time --connect-timeout --retry --upload-file --write-out --proxy --cacert --cert --key --config "
        "--output-dir --dump-header --resolve --unix-socket",
        "wget": "-O -o -a -P -i -e -t -T -U --output-document --output-file --directory-prefix --input-file --header "
        "--post-data --post-file --referer --user-agent --tries --timeout",
        "http, https, xh": "-a -o --auth --output --session",
    }
)

# Options that take no value. Those under "" take none in nearly any program, and nor does any that starts `--no-`.
SWITCHES = table(
    {
        "": "-q -v -y --quiet --silent --verbose --debug --yes --force --help --dry-run --offline --global --recursive",
        "git": "-p -P --paginate --bare --literal-pathspecs",
        "git push": "-u -f -n -d --set-upstream --force-with-lease --tags --all --delete",
        "git commit": "-a -n -s -S --amend --all --signoff",
        "npm": "-g -s -D --workspaces --if-present",
        "pnpm": "-r -w -g -s -D --workspace-root --parallel --stream --if-present",
        "yarn": "-s",
        "bun": "--bun --watch --hot",
        "uv": "-n --frozen --locked",
        "python": "-u -B -I -S -O -E -s",
        "make": "-s -k -n -B",
        "rm": "-r -R -f -i -d",
    }
)

# Words that stand among the options without a dash: `cargo +nightly test`, `make CI=1 test`.
SETTINGS = {"cargo": r"\+.+", "make": r"\w+=.*", "just": r"\w+=.*", "task": r"\w+=.*", "rake": r"\w+=.*"}

# These run each task that they are given, as in `make lint test`.
MANY_TASKS = frozenset(["make", "gmake", "gradle", "gradlew", "mvn", "mvnw", "rake", "task"])

# Short names of subcommands.
SUBCOMMAND_NAMES = {
    "npm": {"i": "install", "t": "test", "run-script": "run", "rm": "uninstall", "un": "uninstall"},
    "pnpm": {"i": "install", "t": "test", "run-script": "run", "rm": "remove", "up": "update"},
    "bun": {"i": "install", "a": "add", "rm": "remove"},
    "cargo": {"t": "test", "b": "build", "c": "check", "r": "run"},
}

# The package managers that run scripts, each with the subcommands that are its own and so never name a script.
_SHARED = "add audit exec help info init install link outdated pack publish remove run unlink update why"
OWN_SUBCOMMANDS = table(
    {
        "npm": f"{_SHARED} access adduser cache ci config create dedupe deprecate diff dist-tag docs doctor explain "
        "fund list login logout ls owner ping pkg prefix prune query rebuild root search show token uninstall "
        "unpublish version view whoami x",
        "pnpm": f"{_SHARED} approve-builds bin config create dedupe deploy dlx doctor env fetch import licenses list "
        "login logout ls patch patch-commit prune rebuild root self-update setup store uninstall upgrade version view",
        "yarn": f"{_SHARED} bin cache config constraints create dedupe dlx explain global import licenses list login "
        "logout node npm patch plugin rebuild set up upgrade upgrade-interactive version workspace workspaces",
        "bun": f"{_SHARED} build create patch pm repl test upgrade x",
    }
)
