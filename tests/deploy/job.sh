#!/usr/bin/env bash
# usage: job.sh [PIPELINE...]
# The main job, with the programs on the PATH: resolve a load alone, and then through a daemon.
# Then the same with each build of docs/examples/pipeline.cc.
set -euo pipefail
binary=$(dirname "$0")/node

expect_key() {
  typesight resolve "$binary" key_of --format jsonl "$@" |
    grep '"type":"struct node","offset":8,"member":"key"'
}

expect_key

typesightd --listen 127.0.0.1:7461 &
trap 'kill $! && wait $!' EXIT
until (: </dev/tcp/127.0.0.1/7461) 2>/dev/null; do
  kill -0 $!
  sleep 0.1
done
typesight upload "$binary" --server 127.0.0.1:7461
expect_key --server 127.0.0.1:7461

for pipeline; do
  build_id=$(readelf -n "$binary" | awk '/Build ID/ { print $3 }')
  address=$(nm "$binary" | awk '$3 == "key_of" { print $1 }')
  "$pipeline" 127.0.0.1:7461 <<<"$build_id $address 3" | grep $'^3\tstruct node\tkey$'
done
