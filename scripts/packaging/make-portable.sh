#!/bin/sh
# usage: make-portable.sh BUILD_DIR NAME. Builds against glibc 2.28, and writes NAME/ and NAME.tar.gz.
set -eu
here=$(dirname "$0")
command -v micromamba >/dev/null || {
    echo "the portable archive is built with conda-forge's compiler, so it needs micromamba" >&2
    exit 1
}
"$here/../install-toolchains.sh" portable
tools=$(cd "${REFAUDIT_TOOLCHAINS:-$here/../../.toolchains}/portable" && pwd -P)
mkdir -p "$1/borrowed/include"
borrowed=$(cd "$1/borrowed" && pwd)
compiler=$tools/bin/x86_64-conda-linux-gnu-gcc

# conda-forge has neither uthash, which is only a header, nor libiberty, so these are the system's.
# The demangler becomes a library of its own, because its licence lets users replace it.
cp -Rup /usr/include/uthash.h /usr/include/libiberty "$borrowed/include"
[ -e "$borrowed/libiberty.so" ] ||
    "$compiler" -shared -Wl,-soname,libiberty.so,-z,defs,-u,cplus_demangle,-u,rust_demangle \
        "$(cc -print-file-name=libiberty.a)" -o "$borrowed/libiberty.so"

rm -rf "$2"
$MAKE BUILD="$1" CC="$compiler" CPPFLAGS="-idirafter $tools/include -idirafter $borrowed/include" \
    LDFLAGS="-L$borrowed -L$tools/lib -Wl,-rpath-link,$tools/lib" PREFIX= DESTDIR="$2" install
"${PYTHON:-python3}" -B "$here/bundle_libraries.py" "$2" "$tools" "$borrowed"
tar -C "$(dirname "$2")" --owner=0 --group=0 --sort=name -czf "$2.tar.gz" "$(basename "$2")"
echo "wrote $2.tar.gz"
