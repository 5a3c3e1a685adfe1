#!/bin/sh
# Installs runtimes that Debian lacks from conda-forge, each in its own folder under .toolchains.
# usage: install-toolchains.sh NAME...
set -eu

folder=${REFAUDIT_TOOLCHAINS:-$(dirname "$0")/../.toolchains}
if ! command -v micromamba >/dev/null; then
    echo "micromamba is not installed, so the tests that need $* will be skipped" >&2
    [ -z "${CI:-}" ]
    exit
fi

mkdir -p "$folder"
folder=$(cd "$folder" && pwd)
for name in "$@"; do
    case $name in
    level-zero) packages="level-zero" ;;
    dpcpp) packages="dpcpp_linux-64=2025.3 intel-opencl-rt" ;;
    julia) packages="julia=1.12" ;;
    python-3.*) packages="python=${name#python-} pyopencl" ;;
    *)
        echo "unknown toolchain '$name': try level-zero, dpcpp, julia or python-3.N" >&2
        exit 2
        ;;
    esac
    # shellcheck disable=SC2086 # the list is meant to be split
    [ -d "$folder/$name/conda-meta" ] ||
        micromamba create -y -q -p "$folder/$name" -c conda-forge $packages
done
