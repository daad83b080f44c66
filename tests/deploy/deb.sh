#!/usr/bin/env bash
# usage: deb.sh FILE
# Installs the .deb in a clean Debian 12, and runs the main job there.
deb=$(realpath "$1")
# shellcheck source=tests/deploy/debian.sh
source "$(dirname "$0")/debian.sh"

bootstrap
make_job
root=$work/root
cp -a build/debian "$root"
cp -a "$work/job" "$deb" "$root/"
chroot "$root" sh -ec 'apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends /*.deb' >/dev/null

as_nobody() {
  offline unshare --mount --pid --fork --mount-proc="$root/proc" \
    chroot --userspec nobody:nogroup "$root" env -i PATH=/usr/bin "$@"
}
as_nobody HOME=/tmp /job/job.sh

for file in man/man1/typesight{,d,-resolve}.1.gz bash-completion/completions/typesight \
  zsh/vendor-completions/_typesight typesight/proto/typesight/v1/query_service.proto; do
  test -s "$root/usr/share/$file"
done
# systemd does not run here, so this only rates the unit, and starts the daemon as the unit would.
unit=$root/usr/lib/systemd/system/typesightd.service
systemd-analyze security --offline=true --threshold=20 "$unit" | tail -1
read -ra command < <(sed -n 's/^ExecStart=//p' "$unit")
install -d -o nobody "$root"/var/{cache,lib}/typesight
as_nobody timeout --preserve-status 5 "${command[@]}"

chroot "$root" dpkg --purge typesight >/dev/null
test -d "$root/var/lib/typesight"
echo "The package works."
