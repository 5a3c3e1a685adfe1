#!/bin/sh
# Run through `make lint`, which supplies the compiler flags.
# shellcheck disable=SC2046,SC2086 # lists of files and flags are meant to be split
set -eu

files() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

# The analyser's own limit for each function is 225000, which takes five times as long.
budget="-Xclang -analyzer-config -Xclang max-nodes=${ANALYSER_NODES:-40000}"

tidy() {
    pattern=$1
    shift
    # Each run's output is held back, since lines from two at once would be mixed.
    # shellcheck disable=SC2016 # the inner shell expands these
    files "$pattern" | xargs -P "$(nproc)" -I FILE \
        sh -c 'output=$("$@" 2>&1) || { printf "%s\n" "$output"; exit 1; }' sh \
        clang-tidy --quiet FILE -- $budget "$@"
}

clang-format --dry-run --Werror $(files '*.c' '*.h' '*.cpp' '*.hpp' '*.cu')
shellcheck .ci/run $(files '*.sh' '*.bash')
flake8 $(files '*.py')
mypy --strict --ignore-missing-imports --cache-dir build/mypy $(files '*.py' ':!tests')

${CC:-cc} -fsyntax-only -Werror $RECORDER_FLAGS $(files 'interpose/*.c')
${CC:-cc} -fsyntax-only -Werror $REPORTER_FLAGS $(files 'report/*.c')

tidy 'interpose/*.c' $RECORDER_FLAGS
tidy 'report/*.c' $REPORTER_FLAGS
jdk=/usr/lib/jvm/default-java/include
for others in 'tests/report/fuzz.c' 'tests/[bcdep]*/*.c' 'tests/[cep]*/*.cpp' 'examples/*.c'; do
    tidy "$others" -w -D_GNU_SOURCE -Itests/include -Iinclude -iquote report -iquote . -iquote interpose \
        -isystem $jdk -isystem $jdk/linux
done
