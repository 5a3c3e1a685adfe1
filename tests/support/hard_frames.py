"""What programs/hard_frames.c must give, on any machine."""
SOURCE = "programs/hard_frames.c"
OWN_FUNCTIONS = ("with_", "traps_", "visit_all", "main")
WHOLE = (["visit_all", "main"], "outermost")
EXPECTED = {
    "with_expression": WHOLE,
    "with_only_frame_pointer": WHOLE,
    "traps_at_once": WHOLE,
    "traps_with_return_in_register": WHOLE,
    "traps_later": WHOLE,
    "with_endless_expression": ([], "unsupported_rule"),
    "with_wild_expression": ([], "bad_frame"),
    "with_nothing": ([], "no_table"),
}


def own_functions(finding):
    return [name for frame in finding["stack"] if (name := frame["function"] or "").startswith(OWN_FUNCTIONS)]


def walks(result):
    """For each odd function: its callers, and why the walk ended."""
    assert result.verdict == "findings" and [f["count"] for f in result.findings] == [5] * 8, result.stderr
    return {(own_functions(f) or [None])[0]: (own_functions(f)[1:], f["stack_end"]) for f in result.findings}


def taken_by_libunwind(result):
    return {own_functions(f)[0] for f in result.findings if f["unwinder"] == "libunwind"}
