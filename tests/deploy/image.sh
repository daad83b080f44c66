#!/usr/bin/env bash
# Builds the image on a debootstrap base, and runs the main job in it as its own user.
# shellcheck source=tests/deploy/debian.sh
source "$(dirname "$0")/debian.sh"

# The layers stay in build/images, so a second run compiles only if the sources changed.
buildah=(buildah --root "$PWD/build/images" --runroot "$work/run" --storage-driver vfs)
export BUILDAH_ISOLATION=chroot

if ! "${buildah[@]}" inspect --type image base >/dev/null 2>&1; then
  bootstrap
  container=$("${buildah[@]}" from scratch)
  "${buildah[@]}" add -q "$container" build/debian /
  "${buildah[@]}" config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$container"
  "${buildah[@]}" commit -q --rm "$container" base
fi
"${buildah[@]}" bud --layers --network host --pull-never --build-arg BASE=localhost/base \
  -f deploy/Dockerfile -t typesight .

make_job
container=$("${buildah[@]}" from --pull-never typesight)
# shellcheck disable=SC2016  # The container's shell expands this.
offline "${buildah[@]}" run -v "$work/job:/job:ro" "$container" bash -ec '
  test "$(id -u)" = 65532
  test -z "$(command -v cc c++ cmake protoc)"
  # No /tmp either, as with a read-only root.
  TMPDIR=/nonexistent /job/job.sh
  test -z "$(find / -xdev -user 65532 ! -path "/data*" ! -path "/dev/*" 2>/dev/null)"'
"${buildah[@]}" rm "$container"
echo "The image works."
