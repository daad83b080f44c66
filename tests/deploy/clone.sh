#!/usr/bin/env bash
# Installs from a clone of HEAD and removes the clone, then builds another project against the
# client library: with find_package, and with FetchContent. `./dev build` must have run.
# shellcheck source=tests/deploy/debian.sh
source "$(dirname "$0")/debian.sh"

git init -q --bare -b main "$work/origin"
git push -q "$work/origin" HEAD:refs/heads/main
url=file://$work/origin

git clone -q "$url" "$work/clone"
mkdir "$work/clone/build"
cp -a build/prefix "$work/clone/build/"
(
  cd "$work/clone"
  export CCACHE_BASEDIR=$PWD
  cmake --preset release -DTYPESIGHT_TESTS=OFF >/dev/null
  cmake --build build/release --parallel "$(nproc)" >/dev/null
  cmake --install build/release --prefix "$work/prefix" >/dev/null
)
cp -r "$work/clone/docs/examples" "$work/outside"
rm -rf "$work/clone"

cmake -G Ninja -S "$work/outside" -B "$work/found" -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake -G Ninja -S "$work/outside" -B "$work/fetched" -DTYPESIGHT_URL="$url" >/dev/null
if grep -E '^(capstone|dw|elf)_|^(Boost|spdlog)_DIR' "$work/fetched/CMakeCache.txt"; then
  echo "The client library looked for what only the programs need." >&2
  exit 1
fi
for way in found fetched; do cmake --build "$work/$way" --parallel "$(nproc)" >/dev/null; done

make_job
offline env -i HOME="$work" PATH="$work/prefix/bin:/usr/bin" \
  "$work/job/job.sh" "$work/found/pipeline" "$work/fetched/pipeline"
echo "The install and both ways to use the client work."
