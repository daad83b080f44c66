#!/usr/bin/env bash
# usage: run.sh BIN_DIR LUA_ROOT
# What `./dev demo` shows, on Debian's own build of Lua: optimised, stripped, and with its DWARF in
# separate files. LUA_ROOT holds the unpacked packages.
set -euo pipefail
PATH=$(readlink -f "$1"):$PATH
here=$(dirname "$(readlink -f "$0")")
cd "$2"

scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
export XDG_CACHE_HOME=$scratch DEBUGINFOD_URLS='' no_grpc_proxy=127.0.0.1

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

typesightd --listen 127.0.0.1:0 --binary-dir usr/bin --debug-dir usr/lib/debug \
  --cache-dir "$scratch/cache" --store "$scratch/store" 2>"$scratch/log" &
daemon=$!
until server=$(grep -soP 'listening on \K[\d.:]+' "$scratch/log"); do
  kill -0 $daemon || { cat "$scratch/log" && exit 1; }
  sleep 0.05
done
echo "typesightd is listening on $server."

# The instructions that access memory in the function that looks a string up in a table.
mapfile -t batch < <(typesight annotate usr/bin/lua5.4 luaH_getshortstr --server "$server" \
  --format jsonl | grep '"access"' | cut -d '"' -f 4)
show typesight resolve usr/bin/lua5.4 --server "$server" "${batch[@]}"
show typesight explain usr/bin/lua5.4 --server "$server" "${batch[-1]}"
kill $daemon
wait $daemon
printf '\ntypesightd has stopped. The rest needs no daemon.\n'

report=(typesight report --debug-dir usr/lib/debug --limit 4)
if show perf record --quiet --no-buildid-cache -e cpu-clock:u -o perf.data \
  usr/bin/lua5.4 "$here/workload.lua"; then
  show "${report[@]}" perf.data
else
  echo "perf may not record here (see kernel.perf_event_paranoid), so this is a bundled recording."
  typesight prefetch usr/bin/lua5.4 --debug-dir usr/lib/debug >/dev/null
  show "${report[@]}" --skid on "$here/recording.csv"
fi
