"""The check that keeps dependencies running one way."""
import shutil

import pytest

from support.harness import BUILD, ROOT, run


@pytest.mark.parametrize("file, addition, complaint", [
    (None, None, ""),
    ("interpose/ledger/notes.c", '#include "process/session.h"', "ledger/notes uses interpose/process/session, which"),
    ("interpose/ledger/ledger.h", '#include "notes.h"', "a circle: interpose/ledger/"),
    ("report/base/text.h", '#include "interpose/base/base.h"', "text uses interpose/base/base, which is not below"),
    ("report/misc/new.h", "", "report/misc/new is in no layer")])
def test_layer_check(file, addition, complaint, tmp_path):
    for folder in ("common", "include", "interpose", "report"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    if file:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        with open(tmp_path / file, "a") as source:
            print(addition, file=source)
    done = run(ROOT / "scripts/check_layers.py", BUILD, cwd=tmp_path)
    assert done.returncode == bool(file) and complaint in done.stderr, done.stderr
