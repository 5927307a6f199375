name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The comparison needs the base commit.
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/setup-python@v6 # For the SDKs that are run against the gateway.
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2 # For llama.cpp, k6 and PostgreSQL.
      - run: bash .ci/run
      - name: Compare with the base commit
        if: github.event_name == 'pull_request'
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: npm run -s bench:check -- --against "$BASE" || [ $? -eq 3 ]
      - name: Show the verdicts
        if: always() && hashFiles('scratch/check/summary.md') != ''
        run: cat scratch/check/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: budgets
          path: scratch/check/
          if-no-files-found: ignore
