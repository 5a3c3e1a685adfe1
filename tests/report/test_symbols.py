"""From addresses to the line to fix."""
import re
import shutil

import pytest

from support.harness import OPENCL, TESTS, audit, build, line_of, need, run

SOURCE = "programs/leak_events.c"


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O2 -gdwarf-4 -no-pie"), ("gcc", "-O2 -gz"),
    ("gcc", "-O2 -gsplit-dwarf"), ("gcc", "-O2 -flto"), ("gcc", "-Wl,--build-id=none"),
    ("clang", "-O2")])
def test_inlined_frames_have_their_own_lines(compiler, flags):
    [finding] = audit(build(SOURCE, *flags.split(), OPENCL, compiler=need(compiler))).findings
    assert [(f["function"], f["file"], f["line"], f["inlined"]) for f in finding["stack"][:2]] == [
        ("make_event", str(TESTS / SOURCE), line_of(SOURCE), True),
        ("main", str(TESTS / SOURCE), line_of(SOURCE, "caller"), False)]
    assert finding["site"] == finding["stack"][0]
    assert not any("refaudit" in frame["module"].split("/")[-1] for frame in finding["stack"])


def test_text_leads_with_the_line_and_quotes_it():
    lines = audit(build(SOURCE, OPENCL), 1500, cwd=TESTS).stderr.splitlines()
    assert re.fullmatch("leak: 1,500 cl_event from clCreateUserEvent, never released +[▁-█]{8} growing",
                        lines[0])
    assert lines[1] == f"  --> {SOURCE}:{line_of(SOURCE)} in make_event"
    assert re.fullmatch(rf" +{line_of(SOURCE)} \| +REQUIRE\(NEW_EVENT\(gpu\)\);.*", lines[2])
    assert lines[-1] == "refaudit: 1 leak in 1 process; 1,505 calls checked"


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_site_skips_vendor_headers_and_is_demangled(optimisation):
    source = "programs/vendor_header.cpp"
    [finding] = audit(build(source, optimisation, OPENCL)).findings
    assert finding["stack"][0]["file"].endswith("opencl.hpp")
    assert (finding["site"]["function"], finding["site"]["line"]) == (
        "solver::Cache<int>::grow", line_of(source))


@pytest.fixture
def stripped(tmp_path):
    program = tmp_path / "app"
    shutil.copy(build(SOURCE, OPENCL), program)
    run("objcopy", "--only-keep-debug", program, tmp_path / "symbols", check=True)
    run("strip", program, check=True)
    return program


def test_stripped_binary_gets_offset_and_hint(stripped):
    result = audit(stripped)
    site = result.findings[0]["site"]
    assert (site["function"], site["file"], site["line"], site["module"]) == (
        None, None, None, str(stripped))
    assert f"--> app+{site['offset']:#x}" in result.stderr and "build it with -g" in result.stderr
    located = run("addr2line", "-e", stripped.with_name("symbols"), hex(site["offset"])).stdout
    assert f"leak_events.c:{line_of(SOURCE)}" in located


def test_debug_file_is_found_by_build_id(stripped, tmp_path):
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", stripped).stdout).group(1)
    folder = tmp_path / "debug" / ".build-id" / build_id[:2]
    folder.mkdir(parents=True)
    (tmp_path / "symbols").rename(folder / f"{build_id[2:]}.debug")
    result = audit(stripped, options=["--debug-dir", tmp_path / "debug"])
    assert result.findings[0]["site"]["line"] == line_of(SOURCE)


def test_debug_file_is_found_by_its_link(stripped):
    run("objcopy", "--add-gnu-debuglink=symbols", stripped, cwd=stripped.parent, check=True)
    assert audit(stripped).findings[0]["site"]["line"] == line_of(SOURCE)


def test_link_without_a_build_id_is_judged_by_its_checksum(tmp_path):
    program = shutil.copy(build(SOURCE, OPENCL, "-Wl,--build-id=none"), tmp_path / "app")
    run("objcopy", "--only-keep-debug", "app", "symbols", cwd=tmp_path, check=True)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=symbols", "app", cwd=tmp_path, check=True)
    assert audit(program).findings[0]["site"]["line"] == line_of(SOURCE)
    with open(tmp_path / "symbols", "ab") as symbols:
        symbols.write(b"\0")
    assert audit(program).findings[0]["site"]["line"] is None


def test_source_edited_since_the_build_is_not_quoted(tmp_path):
    source = tmp_path / "app.c"
    shutil.copy(TESTS / SOURCE, source)
    program = build(source, OPENCL)
    assert "NEW_EVENT" in audit(program).findings[0]["source"]
    source.write_text("\n" + source.read_text())
    assert audit(program).findings[0]["source"] is None
