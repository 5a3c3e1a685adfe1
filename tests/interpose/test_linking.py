"""Each reference reaches what the dynamic linker would have given it without the recorder."""
import os
import platform

import pytest

from support.harness import OPENCL, SHARED, audit, build, preloaded, run

LOCAL, GLOBAL, NOW = os.RTLD_LAZY, os.RTLD_LAZY | os.RTLD_GLOBAL, os.RTLD_NOW
TAIL_CALL = "int clFinish(void *); int run(void) { return clFinish(0); }"
WEAK = "int clFinish(void *) __attribute__((weak)); int run(void) { return !!clFinish; }"
VARIABLE = "static int seven(void) { return 7; } int (*clFinish)(void) = seven;"


@pytest.fixture
def link(tmp_path):
    """Builds a library if the name ends in .so, and else a program."""
    def build_text(name, text, *flags):
        (tmp_path / f"{name}.c").write_text(text + "\n")
        run("gcc", "-O2", "-D_GNU_SOURCE", *SHARED * name.endswith(".so"), tmp_path / f"{name}.c", "-o",
            tmp_path / name, "-Wl,--no-as-needed", *flags, check=True)
        return tmp_path / name
    return build_text


@pytest.fixture
def host():
    return build("programs/runs_plugins.c")


def provider(link, number):
    return link(f"provider{number}.so", f"int clFinish(void *queue) {{ return {number}; }}")


def assert_prints(expected, *command):
    assert run(*command, check=True).stdout.split() == expected.split()
    done = preloaded(*command)
    assert (done.returncode, done.stdout.split()) == (0, expected.split()), done.stderr
    assert all(line.startswith("refaudit:") for line in done.stderr.splitlines())
    return done


@pytest.mark.parametrize("linking", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-nostartfiles"])
def test_tail_calls_reach_each_plugins_own_library(link, host, linking):
    first, second = (link(f"plugin{n}.so", TAIL_CALL, provider(link, n), linking) for n in (11, 22))
    assert "2 calls checked" in assert_prints("11 22", host, LOCAL, first, LOCAL, second).stderr


def test_global_library_comes_before_a_plugins_own(link, host):
    plugin = link("plugin.so", TAIL_CALL.replace("(0)", "(0) + 1"), provider(link, 22))
    assert_prints("none 12", host, GLOBAL, provider(link, 11), LOCAL, plugin)


def test_global_scope_is_in_the_order_of_joining_it(link, host):
    early, late = provider(link, 11), provider(link, 22)
    assert_prints("none none none 22", host, LOCAL, early, GLOBAL, late, GLOBAL, early, LOCAL,
                  link("plugin.so", TAIL_CALL))


def test_dependency_has_the_scope_of_the_plugin_that_brought_it(link, host):
    helper = link("helper.so", TAIL_CALL.replace("(0)", "(0) + 1"), provider(link, 11))
    assert_prints("23", host, LOCAL, link("plugin.so", "int unused;", helper, provider(link, 22)))


def test_looked_up_function_equals_a_plugins_linked_one(link, host):
    text = '#include <dlfcn.h>\nint clFinish(void *); int run(void) { return dlsym(0, "clFinish") == clFinish; }'
    assert_prints("1", host, LOCAL, link("plugin.so", text, OPENCL))


def test_program_copies_a_variable_named_like_a_function(link):
    text = '#include <stdio.h>\nextern int (*clFinish)(void); int main(void) { printf("%d", clFinish()); }'
    program = link("program", text, link("library.so", VARIABLE), "-fno-pic", "-no-pie")
    assert "_COPY" in run("readelf", "-rW", program).stdout
    assert_prints("7", program)


def test_variable_of_a_library_without_start_files(link, host):
    library = link("library.so", VARIABLE + "int run(void) { return clFinish(); }", "-nostartfiles")
    assert_prints("7", host, LOCAL, library)
    text = '#include <stdio.h>\nint run(void); int main(void) { printf("%d", run()); }'
    assert_prints("7", link("program", text, library))


@pytest.mark.parametrize("linking", ["-Wl,-z,lazy", "-nostartfiles"])
@pytest.mark.parametrize("flags, expected", [(LOCAL, "none 0"), (GLOBAL, "none 1")])
def test_weak_reference_is_met_only_within_its_scope(link, host, linking, flags, expected):
    assert_prints(expected, host, flags, provider(link, 11), LOCAL, link("plugin.so", WEAK, linking))


def test_plugin_that_could_not_have_been_opened_offers_nothing(link, host):
    plugin = link("plugin.so", TAIL_CALL)
    command = host, NOW, plugin, GLOBAL, provider(link, 11), NOW, plugin
    assert_prints("lacks-clFinish none 11", *command)


@pytest.mark.parametrize("way", "deep-lazy deep-now handle default versioned old-spawn old-handle "
                                "wordexp linker".split())
def test_unseen_child_is_judged_however_it_was_started(way):
    if way.startswith("old") and platform.machine() != "x86_64":
        pytest.skip("only x86-64 has an older posix_spawn")
    source, leaker = "programs/starts_indirectly.c", build("programs/leak_events.c", OPENCL)
    command = f"{leaker} 0 && {build(source)} {way} {leaker} {build(source, *SHARED)}"
    audit("sh", "-c", f"{command} keep").assert_clean()
    result = audit("sh", "-c", f"{command} drop")
    assert (result.verdict, result.status) == ("incomplete", 125)
    assert "since leak_events " in result.stderr or "since libOpenCL" in result.stderr


def test_words_without_a_command_start_nothing(link):
    text = r'''#include <stdlib.h>
        #include <wordexp.h>
        int main(void) { wordexp_t words; clearenv(); return wordexp("'$(a)' \\`b $((1 + 2))", &words, 0); }'''
    result = audit(link("program", text))
    assert result.status == 0 and "not checked" not in result.stderr


def test_later_preload_that_asks_the_c_library_does_not_get_itself(link):
    wrapper = link("wrapper.so", '''#include <dlfcn.h>
        int system(const char *line) {
            return ((int (*)(const char *))dlsym(dlopen("libc.so.6", RTLD_NOW), "system"))(line); }''')
    program = link("program", '#include <stdlib.h>\nint main(void) { return system("echo once"); }')
    assert audit(program, env={"LD_PRELOAD": wrapper}).stdout == "once\n"


@pytest.mark.parametrize("bind_now", [None, 1])
def test_program_keeps_its_options_for_address_sanitizer(link, bind_now):
    text = '''#include <stdlib.h>
        const char *__asan_default_options(void) { return "exitcode=9"; }
        int main(void) { volatile char *volatile block = malloc(1); return block[1]; }'''
    done = preloaded("setarch", "-R", link("program", text, "-fsanitize=address"), env={"LD_BIND_NOW": bind_now})
    assert done.returncode == 9 and "heap-buffer-overflow" in done.stderr
