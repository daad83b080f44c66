# shellcheck shell=bash
# What the slow checks share. They need root, and run from the top of the checkout.
set -euo pipefail
cd "$(dirname "$0")/../.." || exit
export DEBUGINFOD_URLS=

mkdir -p build
work=$(mktemp -d "$PWD/build/check.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT

# Leaves a minimal Debian 12 in build/debian.
bootstrap() {
  [[ -d build/debian ]] && return
  # shellcheck disable=SC2016  # apt expands this, not the shell.
  debootstrap --variant=minbase bookworm "$work/debian" \
    "$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)" >/dev/null
  mv "$work/debian" build/debian
}

# Leaves in $work/job a binary, and a script that resolves it with the typesight on the PATH.
make_job() {
  mkdir -m 755 "$work/job"
  cc -O2 -g -o "$work/job/node" tests/deploy/fixtures/node.c
  cp tests/deploy/job.sh "$work/job/"
}

# Runs a command with loopback as its only network.
offline() {
  unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
