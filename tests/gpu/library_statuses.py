"""Checks the tables' statuses for lack of memory against those libraries' headers that are installed."""
import os
import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[2] / folder) for folder in ("tests", "scripts")]
from interpose.test_runs_out import LIBRARY_HEADERS, assert_header_agrees, compile_text  # noqa: E402

include = f"-I{Path(os.environ.get('CUDA_HOME', '/usr/local/cuda'), 'include')}"
for name, header in LIBRARY_HEADERS.items():
    if compile_text(f"#if !__has_include(<{header}>)\n#error\n#endif\n", include).returncode:
        print(f"{name}: not checked, since {header} is not installed")
    else:
        assert_header_agrees(name, header, include)
        print(f"{name}: agrees")
