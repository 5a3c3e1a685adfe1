"""Checks the rows of NVIDIA's libraries against their installed headers. It needs no GPU."""
import os
import re
import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[2] / folder) for folder in ("tests", "scripts")]
from api_table import read_table  # noqa: E402
from support.harness import ROOT  # noqa: E402
from support.headers import prototypes  # noqa: E402

include = f"-I{Path(os.environ.get('CUDA_HOME', '/usr/local/cuda'), 'include')}"
for prefix in ("cudnn", "cusparse", "cublasLt", "nccl"):
    api = read_table(ROOT / f"interpose/api/libraries/{prefix.lower()}.api")
    declared = prototypes(f"#include <{prefix}.h>\n", [include], rf"{prefix}[A-Z]\w+")
    for name, prototype in declared.items():
        row = api.functions.get(name)
        if not row:
            assert name in api.exempt or not re.search("[cC]reate|[dD]estroy|[rR]egister|Alloc|Free", name), name
            continue
        assert len(row.arguments) == len(prototype.parameters), name
        for argument, parameter in zip(row.arguments, prototype.parameters):
            assert parameter.pointers or (argument.role != "new" and parameter.type not in ("float", "double")), name
            if argument.role == "new" and row.undone_by:
                destroyed = declared[row.undone_by].parameters[0]
                assert destroyed.type.replace("Const", "") == parameter.type.replace("Const", ""), name
    print(f"{prefix}: {len(set(declared) & set(api.functions))} rows agree;",
          "not in this header:", sorted(set(api.functions) - set(declared)))
