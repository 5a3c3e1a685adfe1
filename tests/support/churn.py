"""A preloaded program that keeps creating and destroying events until it is killed."""
import contextlib
import os
import struct
import subprocess

from .harness import LEVEL_ZERO, RECORDER, build, level_zero_env

THREADS = 4


@contextlib.contextmanager
def churning(folder):
    (folder / "counts").write_bytes(bytes(16 * THREADS))
    env = {**os.environ, **level_zero_env(), "LD_PRELOAD": RECORDER}
    with subprocess.Popen([build("programs/churn.c", "-O1", LEVEL_ZERO), folder / "counts"],
                          env=env, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
        finally:
            process.kill()


def own_counts(folder):
    """How many events the program itself says that it created and destroyed."""
    counts = struct.unpack(f"{2 * THREADS}q", (folder / "counts").read_bytes())
    return sum(counts[::2]), sum(counts[1::2])
