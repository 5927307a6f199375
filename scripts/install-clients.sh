#!/usr/bin/env bash
# Installs the SDKs that testing/clients/ runs against the gateway, and the packages of the Python
# examples. It needs Python 3.11 or later.
# Usage: bash scripts/install-clients.sh
set -euo pipefail

make_venv() {
  python3 -m venv --clear .venv
  .venv/bin/pip install --quiet --disable-pip-version-check --requirement requirements.txt
}

cd "$(dirname "$0")/.."
for example in examples/agents/*-python testing/clients/langgraph-dev; do
  (cd "$example" && make_venv)
done

cd testing/clients
make_venv
npm ci --loglevel=error
touch .venv/installed
