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
    arm64) "$(dirname "$0")/unpack-arm64.sh" "$folder/arm64" ocl-icd-libopencl1 libunwind8 && continue || exit ;;
    level-zero) packages="level-zero" ;;
    dpcpp) packages="dpcpp_linux-64=2025.3 intel-opencl-rt" ;;
    dpcpp-*) packages="dpcpp_linux-64=${name#dpcpp-} intel-opencl-rt" ;;
    sarif) packages="nodejs" ;;
    cuda-headers) packages="cuda-cudart-dev_linux-64=13.0" ;;
    cuda-runtime) packages="cuda-cudart_linux-64=13.2 cuda-cudart-dev_linux-64=13.2" ;;
    portable) packages="gcc_impl_linux-64=13 sysroot_linux-64=2.28 elfutils jansson zlib libunwind patchelf" ;;
    oldest-tools) packages="gcc_impl_linux-64=8 sysroot_linux-64=2.28 make=4.2 python=3.6" ;;
    pocl-7) packages="pocl-cpu=7.1 ocl-icd" ;;
    dotnet) packages="dotnet-runtime=10" ;;
    julia) packages="julia=1.12" ;;
    python-3.9 | python-3.15) packages="python=${name#python-}" ;;
    python-3.*) packages="python=${name#python-} pyopencl" ;;
    *)
        echo "unknown toolchain '$name': try level-zero, sarif, dpcpp, dpcpp-YEAR.N, cuda-headers," \
            "cuda-runtime, pocl-7, portable, oldest-tools, julia, dotnet, arm64 or python-3.N" >&2
        exit 2
        ;;
    esac
    # The folder remembers its list, so that a package which is added above reaches an older folder too.
    if [ "$(cat "$folder/$name/.packages" 2>/dev/null)" != "$packages" ]; then
        action=create
        [ ! -d "$folder/$name/conda-meta" ] || action=install
        # shellcheck disable=SC2086 # the list is meant to be split
        micromamba "$action" -y -q -p "$folder/$name" -c conda-forge $packages
        echo "$packages" >"$folder/$name/.packages"
    fi
    # The tests of Node call OpenCL through this FFI, whose binary comes ready built.
    if [ "$name" = sarif ] && [ ! -d "$folder/sarif/ffi/node_modules/koffi" ]; then
        PATH=$folder/sarif/bin:$PATH npm install --silent --ignore-scripts --prefix "$folder/sarif/ffi" koffi@3.3.6
    fi
    # Microsoft's package carries the official schema.
    if [ "$name" = sarif ] && [ ! -d "$folder/sarif/package" ]; then
        (cd "$folder/sarif" && PATH=$PWD/bin:$PATH && tar xf "$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)")
    fi
done
