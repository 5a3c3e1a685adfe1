"""The shortcut for repeated calls has to record exactly what the general path does."""
import pytest

from support.harness import build, refaudit_json
from support.scale import tiny_loader


def recorded(seed, *options):
    program = build("programs/random_calls.c", tiny_loader())
    result = refaudit_json("run", ["--scan-seconds=0", *options], [program, seed])
    findings = sorted((f["fingerprint"], [frame["line"] or 0 for frame in f["stack"]], f["kind"], f["count"])
                      for f in result.errors)
    totals = {name: [total[key] for key in ("created", "retained", "released", "live", "peak")]
              for name, total in result.totals.items()}
    return findings, totals, result.stderr.splitlines()[-1]


@pytest.mark.parametrize("seed", range(5))
def test_shortcut_agrees_with_the_general_path(seed, tmp_path):
    findings, totals, summary = recorded(seed)
    assert {"leak", "over-release"} <= {kind for _, _, kind, _ in findings}
    # With a trace, every call takes the general path.
    assert recorded(seed, "--trace", tmp_path / "trace") == (findings, totals, summary)
