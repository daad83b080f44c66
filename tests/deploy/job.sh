#!/usr/bin/env bash
# The main job, with the programs on the PATH: resolve a load alone, and then through a daemon.
set -euo pipefail
binary=$(dirname "$0")/node

expect_key() {
  typesight resolve "$binary" key_of --format jsonl "$@" |
    grep '"type":"struct node","offset":8,"member":"key"'
}

expect_key

typesightd --listen 127.0.0.1:7461 &
trap 'kill $! && wait $!' EXIT
typesight upload "$binary" --server 127.0.0.1:7461
expect_key --server 127.0.0.1:7461
