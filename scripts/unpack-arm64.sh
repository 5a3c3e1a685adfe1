#!/bin/sh
# Unpacks Debian's arm64 packages, with all that they need, into a folder for `qemu-aarch64 -L`.
# apt keeps its state in a temporary folder, so this machine's own packages are left alone.
# usage: unpack-arm64.sh FOLDER PACKAGE...
set -eu

folder=$1
shift
[ ! -d "$folder" ] || exit 0
state=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/root"
: >"$state/status"

arm64_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$state" \
        -o Dir::State::status="$state/status" -o Dir::Cache="$state" -o APT::Sandbox::User="$(id -un)" "$@"
}

arm64_apt update
arm64_apt install -y --download-only --no-install-recommends "$@"
for package in "$state"/archives/*.deb; do
    dpkg -x "$package" "$state/root"
done
# From Debian 13 on, packages leave this link to the base system.
[ -e "$state/root/lib" ] || ln -s usr/lib "$state/root/lib"
mv "$state/root" "$folder"
