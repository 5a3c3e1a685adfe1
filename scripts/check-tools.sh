#!/bin/sh
# Stops the build, naming what is too old or missing. The Makefile sets CC, PYTHON and MAKE_VERSION.
set -eu

stop() {
    echo "refaudit needs $1" >&2
    exit 1
}

holds() {
    printf '%s\n' "$@" | $CC -E -x c - >/dev/null 2>&1
}

case $MAKE_VERSION in
[0-3].* | 4.[01] | 4.[01].*) stop "GNU make 4.2 or later, and this is $MAKE_VERSION" ;;
esac
$PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null ||
    stop "Python 3.6 or later as '$PYTHON'; set PYTHON to name another"
holds '#if !defined __clang__ && __GNUC__ < 8' '#error' '#endif' ||
    stop "gcc 8 or later, or clang; set CC to name another"
holds '#include <features.h>' '#if !__GLIBC_PREREQ(2, 28)' '#error' '#endif' ||
    stop "glibc 2.28 or later, with its headers"

# Each header, with its package on Debian and on RHEL.
while read -r header debian rhel; do
    holds "#include <$header>" || stop "$header, from $debian (Debian, Ubuntu) or $rhel (RHEL)"
done <<HEADERS
elfutils/libdw.h libdw-dev elfutils-devel
jansson.h libjansson-dev jansson-devel
uthash.h uthash-dev uthash-devel
zlib.h zlib1g-dev zlib-devel
HEADERS
holds '#if !__has_include(<libiberty/demangle.h>) && !__has_include(<demangle.h>)' '#error' '#endif' ||
    stop "demangle.h, from libiberty-dev (Debian, Ubuntu) or binutils-devel (RHEL)"
