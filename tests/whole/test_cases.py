"""Each file in cases/ is a faulty program, and with -DREPAIRED=1 its twin.

Its first comment says what refaudit must find, in order:

    finds: KIND COUNT TYPE at MARK [field=value]...

A mark names the line that ends in `// <- MARK`. A field is one of the finding's own, or the name of
a related stack with the mark of its site. `options:` are given to refaudit. `not-on-intel:` says
why a pair cannot run on the simulated device of Intel's driver.
"""
import json
import re

import pytest

from support.apis import program_and_env
from support.harness import TESTS, audit, line_of, missing

CASES = sorted(path.name for path in (TESTS / "cases").iterdir())


def directives(case, name):
    return [line.split() for line in re.findall(rf"\* {name}: (.*)", (TESTS / "cases" / case).read_text())]


def audit_case(case, repaired, optimisation, driver=None):
    source = f"cases/{case}"
    program, env = program_and_env(source, f"-DREPAIRED={repaired}", *optimisation.split(), driver=driver)
    result = audit(program, env=env, options=sum(directives(case, "options"), []))
    if result.stdout.startswith("cannot be shown here"):
        missing(result.stdout)
    return result


def check_field(case, finding, name, value):
    related = {stack["relation"]: stack["site"] for stack in finding["related"]}
    if name == "pins":
        pins = [f"{pin['type']}:{pin['count']}" for pin in finding["pins"]]
        assert ",".join(pins) == value
    elif name == "help":
        assert value in finding["help"]
    elif name == "holder":
        assert finding["holder"]["line"] == line_of(f"cases/{case}", value)
    elif name == "caller":
        assert line_of(f"cases/{case}", value) in [frame["line"] for frame in finding["stack"][1:]]
    elif name in finding:
        assert finding[name] == json.loads(value)
    else:
        assert related[name]["line"] == line_of(f"cases/{case}", value)


@pytest.mark.parametrize("optimisation", [pytest.param("-O0", marks=pytest.mark.quick),
                                          "-O2 -fno-optimize-sibling-calls"])
@pytest.mark.parametrize("case", CASES)
def test_faulty_program_gets_its_findings(case, optimisation):
    check_findings(case, audit_case(case, 0, optimisation))


@pytest.mark.parametrize("case", [case for case in CASES if not directives(case, "not-on-intel")
                                  and "amd_setup.h" not in (TESTS / "cases" / case).read_text()])
def test_pair_on_intels_driver(case):
    check_findings(case, audit_case(case, 0, "-O0", "intel"))
    audit_case(case, 1, "-O0", "intel").assert_clean()


def check_findings(case, result):
    expected = directives(case, "finds")
    assert result.brief() == [(kind, int(count), type_name, line_of(f"cases/{case}", mark))
                              for kind, count, type_name, _, mark, *_ in expected], result.stderr
    for finding, words in zip(result.findings, expected):
        for field in words[5:]:
            check_field(case, finding, *field.split("="))
    only_warns = {words[0] for words in expected} <= {"hoard", "live"}
    [[status]] = directives(case, "status") or [[0 if only_warns else 23]]
    assert result.status == int(status), result.stderr


@pytest.mark.quick
@pytest.mark.parametrize("case", CASES)
def test_repaired_twin_is_clean(case):
    result = audit_case(case, 1, "-O0")
    result.assert_clean()
    assert re.fullmatch(r"refaudit: no leaks in 1 process; (\d kept by libraries; )?[\d,]+ calls checked\n",
                        result.stderr)
