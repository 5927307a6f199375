#!/usr/bin/env bash
# Usage: bash scripts/with-postgres.sh COMMAND...
# Runs the command with DATABASE_URL set to a new PostgreSQL on loopback, which is then removed.
set -euo pipefail

home=$(mktemp -d /tmp/loop-bench-postgres-XXXXXX)
# The server refuses to run as root.
as_owner() {
  if [ "$(id -u)" -ne 0 ]; then "$@"; else
    (cd "$home" && setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@")
  fi
}
clean_up() {
  if [ -f "$home/data/postmaster.pid" ]; then
    as_owner "$bin/pg_ctl" -D "$home/data" -m immediate -s stop || true
  fi
  rm -rf "$home"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

initdb=$(command -v initdb || find /usr/lib/postgresql -name initdb 2>/dev/null | sort -V | tail -1 || true)
if [ -n "$initdb" ]; then
  bin=$(dirname "$initdb")
elif command -v micromamba >/dev/null; then
  echo "loop-bench: taking PostgreSQL from conda-forge." >&2
  micromamba create -y -q -p "$home/program" --override-channels -c conda-forge postgresql >&2
  bin=$home/program/bin
else
  echo "loop-bench: no PostgreSQL and no micromamba, so this runs without a database." >&2
  "$@"
  exit
fi

password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "$password" >"$home/password"
if [ "$(id -u)" -eq 0 ]; then chown nobody "$home" "$home/password"; fi
port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(`${s.address().port}`); s.close(); })')
as_owner "$bin/initdb" -D "$home/data" -U bench -A scram-sha-256 --pwfile="$home/password" \
  -E UTF8 --no-locale --no-sync >/dev/null
as_owner "$bin/pg_ctl" -D "$home/data" -l "$home/log" -s -w start \
  -o "-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories=''" ||
  { cat "$home/log" >&2; exit 1; }

DATABASE_URL="postgres://bench:$password@127.0.0.1:$port/postgres" "$@"
