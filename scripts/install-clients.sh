#!/usr/bin/env bash
# Installs the SDKs that testing/clients/ runs against the gateway. It needs Python 3.11 or later.
# Usage: bash scripts/install-clients.sh
set -euo pipefail
cd "$(dirname "$0")/../testing/clients"

python3 -m venv --clear .venv
.venv/bin/pip install --quiet --disable-pip-version-check --requirement requirements.txt
npm ci --loglevel=error
touch .venv/installed
