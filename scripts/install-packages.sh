#!/bin/sh
# Installs the Debian or Ubuntu packages for: build, demo (the default), test, or lint.
set -eu

packages="build-essential python3 uthash-dev libdw-dev libelf-dev libiberty-dev
    libjansson-dev zlib1g-dev libjs-chart.js libunwind8"
for_demo="ocl-icd-opencl-dev opencl-headers pocl-opencl-icd"
for_tests="git clang libunwind-dev python3-pytest python3-pytest-xdist libze-dev opencl-clhpp-headers libegl-dev
    libgl-dev clinfo clpeak clblast-tests clfft-client ffmpeg python3-pyopencl python3-opencv
    heaptrack valgrind gdb libclang-rt-dev gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    cmake meson pkg-config jq libgtest-dev openmpi-bin libopenmpi-dev python3-jsonschema
    python3-junitparser python3-yaml libhsa-runtime-dev libamdhip64-dev python3-selenium
    libjemalloc2 libboost-dev libviennacl-dev google-perftools intel-opencl-icd musl-tools bubblewrap
    python3-prometheus-client debuginfod python3-venv rustc gfortran golang-go
    default-jdk-headless default-jre liblwjgl-java mono-runtime mono-mcs
    libvulkan-dev mesa-vulkan-drivers vulkan-validationlayers vulkan-tools xvfb xauth"
# Tests are skipped for what a release lacks: Ubuntu has Chromium and Firefox only as snaps, and
# Debian 13 has no Oclgrind.
if grep -qx ID=debian /etc/os-release; then
    for_tests="$for_tests chromium chromium-driver firefox-esr"
fi
where_offered="oclgrind"
for_tests="$for_tests $where_offered"
for_lint="clang-format clang-tidy shellcheck flake8 mypy"

case "${1:-demo}" in
build) ;;
demo) packages="$packages $for_demo" ;;
test) packages="$packages $for_demo $for_tests" ;;
lint) packages="$packages $for_demo $for_tests $for_lint" ;;
*)
    echo "usage: $0 [build|demo|test|lint]" >&2
    exit 2
    ;;
esac

absent=
for package in $packages; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
        absent="$absent $package"
done
[ -n "$absent" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
$as_root apt-get update -qq
wanted=
for package in $absent; do
    case " $where_offered " in
    *" $package "*) LC_ALL=C apt-cache policy "$package" | grep -q 'Candidate: [0-9]' || continue ;;
    esac
    wanted="$wanted $package"
done
# shellcheck disable=SC2086 # the list is meant to be split
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $wanted
