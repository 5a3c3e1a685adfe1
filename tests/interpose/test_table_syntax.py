"""What the build says about a mistake in an API table, and the harmless ways in which people type one."""
import re
import sys

import pytest

from api_table import TableError, read_table
from support.harness import ROOT, run

TABLE = """api toy
marker toyVersion
type toyBuffer toyRelease sized
toyCreate(bytes, new toyBuffer)
toyRelease(release toyBuffer)
toyFill(count,
    toyBuffer[])
"""


def write(tmp_path, text):
    (tmp_path / "toy.api").write_bytes(text.encode())
    return tmp_path / "toy.api"


@pytest.mark.parametrize("right, wrong, line, message", [
    ("new toyBuffer", "new bad_thing", 4, "unknown type or argument 'bad_thing'"),
    ("new toyBuffer", "new toyBuffer_t", 4, "did you mean 'toyBuffer'?"),
    ("bytes,", "byts,", 4, "did you mean 'bytes'?"),
    ("new toyBuffer", "nwe toyBuffer", 4, "unknown word 'nwe'; did you mean 'new'?"),
    ("marker toyVersion", "toyUse(toyBuffer)", 2, "a `type` line must come before"),
    ("type toyBuffer", "tpye toyBuffer", 3, "unknown keyword 'tpye'; did you mean 'type'?"),
    ("sized", "sizd", 3, "unknown type flag 'sizd'; did you mean 'sized'?"),
    ("release toyBuffer)", "release toyBuffer);", 5, "cannot read the row 'toyRelease(release toyBuffer);'"),
    ("bytes,", "bytes,,", 4, "an argument is empty"),
    ("bytes,", "size,", 4, "the size of a new handle is `bytes`"),
    (" sized", "", 4, "toyCreate has `bytes`, but makes no handle of a type that is `sized`"),
    ("count,", "_,", 6, "toyFill has an array, but no `count`"),
    ("toyRelease sized", "toyRelase sized", 3, "no row has the releaser 'toyRelase'; did you mean 'toyRelease'?"),
    ("release toyBuffer)", "release toyBuffer) with no_such", 5, "defines `void no_such(struct call *call)`"),
    ("marker toyVersion", "marker", 2, "the `marker` line is incomplete"),
    ("api toy", " api toy", 1, "there is no line above to continue")])
def test_mistake_is_named_with_its_line(tmp_path, right, wrong, line, message):
    with pytest.raises(TableError, match=rf"toy.api:{line}: .*{re.escape(message)}"):
        read_table(write(tmp_path, TABLE.replace(right, wrong)))


def test_build_stops_with_the_message_alone(tmp_path):
    path = write(tmp_path, TABLE.replace("api toy\n", ""))
    done = run(sys.executable, "-B", ROOT / "scripts/generate_api.py", tmp_path, path)
    assert (done.returncode, done.stderr) == (1, f"{path}: a table needs an `api` line\n")


@pytest.mark.parametrize("clean, typed", [
    (", ", ","), (", ", " ,  "), ("\n", "\r\n"), ("\n", "  \n"), ("\n", " # a remark\n"), ("\n", "\n  \n"),
    ("    ", "\t"), ("api toy", "\ufeff# Toy\napi toy"), ("(", " ( ")])
def test_table_as_people_type_it_means_the_same(tmp_path, clean, typed):
    expected = vars(read_table(write(tmp_path, TABLE)))
    assert vars(read_table(write(tmp_path, TABLE.replace(clean, typed)))) == expected
