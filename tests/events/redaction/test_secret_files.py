"""Which names are those of files of secrets."""

import pytest

from hookledger.events.redaction.secret_files import aims_at_secret_files, is_secret_file

SECRET = """.env .ENV web/.env.local .env.production prod.env .envrc .dev.vars .npmrc a/prod.tfvars certs/server.key
    certs/api.example.com.key .ssh/id_ed25519 .aws/credentials .kube/config .docker/config.json .netrc"""
ORDINARY = """.env.example .env.local.example .env.example.local example.env prod.env.template prod.tfvars.example
    .env.schema .env.d.ts src/env.ts src/credentials.ts docs/secrets.md .ssh/id_ed25519.pub .ssh/known_hosts public.pem
    certs/server.crt .env/bin/activate .env/pyvenv.cfg process.env"""


def test_files_of_secrets_are_told_from_their_look_alikes():
    assert [path for path in (SECRET + " " + ORDINARY).split() if is_secret_file(f"/p/{path}")] == SECRET.split()


@pytest.mark.parametrize(
    ("pattern", "aims"),
    [
        *((pattern, True) for pattern in (".env*", "**/.env.*", "*.tfvars", "~/.ssh/id_*", ".en?", "~/.aws/*")),
        *((pattern, False) for pattern in ("*", "*.json", "~/.ssh/*.pub", "infra/*.tf", ".env*.example")),
    ],
)
def test_a_wildcard_can_aim_at_files_of_secrets(pattern, aims):
    assert aims_at_secret_files(pattern) == aims
