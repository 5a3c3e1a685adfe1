"""Each file in error_paths/ goes wrong only when a call fails, and with -DREPAIRED=1 not even then.

    finds: KIND COUNT at MARK if MARK
"""
import re

from .harness import TESTS, line_of, refaudit_json

PATHS = sorted(f"error_paths/{path.name}" for path in (TESTS / "error_paths").iterdir())


def inject(*command, options=(), **how):
    return refaudit_json("inject", ["--verify-stacks", *options], command, **how)


def check_pair(source, faulty, repaired, env=None):
    text = (TESTS / source).read_text()
    options = " ".join(re.findall(r"options: (.*)", text)).split()
    result = inject(faulty, options=options, env=env)
    assert sorted((f["kind"], f["count"], f["site"]["line"], *(i["site"]["line"] for i in f["injected"]))
                  for f in result.findings) == sorted(
        (kind, int(count), line_of(source, at), line_of(source, cause))
        for kind, count, at, cause in re.findall(r"finds: (\S+) (\d+) at (\w+) if (\w+)", text)), result.stderr
    assert result.status == 23
    inject(repaired, options=options, env=env).assert_clean()
