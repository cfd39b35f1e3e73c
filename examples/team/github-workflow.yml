# Save as .github/workflows/rules.yml, and set HOOKLEDGER_SOURCE to where you install hookledger from.
name: Rules
on: [pull_request]
permissions:
  contents: read
jobs:
  rules:
    runs-on: ubuntu-latest
    env:
      HOOKLEDGER_SOURCE: git+https://git.example.com/hookledger.git
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$HOOKLEDGER_SOURCE"
      - run: hookledger rules check --locked --format github
      - run: hookledger rules test
