#!/bin/sh
# usage: make-deb.sh STAGE VERSION OUTPUT_DIR. Packs an installation that was staged under STAGE/usr.
set -eu
stage=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir -p "$work/debian" "$stage/DEBIAN"
touch "$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O "$stage/usr/bin/refaudit" "$stage/usr/lib/librefaudit.so" 2>/dev/null)
gzip -9nf "$stage/usr/share/man/man1/refaudit.1"
cat >"$stage/DEBIAN/control" <<CONTROL
Package: refaudit
Version: $2
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The refaudit authors} <${DEBEMAIL:-root@localhost}>
Section: devel
Priority: optional
Depends: ${depends#shlibs:Depends=}, libunwind8
Description: leak checker for GPU handles
 Names the line that leaked or misused a handle, in an unmodified program.
CONTROL
dpkg-deb --root-owner-group --build "$stage" "$3"
