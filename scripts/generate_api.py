#!/usr/bin/env python3
"""Turns the API tables into the recorder's data and exported stubs, and the reporter's facts.

usage: generate_api.py OUTPUT_DIR TABLE...
"""
import json
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import List, Tuple

from api_table import POSITION_ROLES, Api, Argument, Function, TableError, read_table

BANNER = "/* Generated from the API tables by scripts/generate_api.py. */\n"
# The entry code lays out the argument registers, then words of its own, then the stack arguments.
ENTRY_WORDS = {"x86_64": 8, "aarch64": 4}
MAX_STACK_WORDS = 26


def lay_out(arguments: List[Argument], machine: str) -> Tuple[List[int], int]:
    """Returns each argument's word in the entry frame, and the number of stack words."""
    registers = 6 if machine == "x86_64" else 8
    used = stack = 0
    words = []
    for argument in arguments:
        # AAPCS64 passes a large structure by reference; System V copies it onto the stack.
        size = {"struct12": 2, "struct24": 3, "struct64": 8, "struct128": 16}.get(argument.role, 1)
        size = 1 if size > 2 and machine == "aarch64" else size
        if size <= 2 and used + size <= registers:
            words.append(used)
            used += size
            continue
        words.append(registers + ENTRY_WORDS[machine] + stack)
        stack += size
        if machine == "aarch64":
            used = registers
    return words, stack


def constant(prefix: str, word: str) -> str:
    return f"{prefix}_{word.upper().replace('-', '_')}"


def flag_set(prefix: str, words: List[str]) -> str:
    return " | ".join(constant(prefix, word) for word in words) or "0"


def effects_of(argument: Argument, word: str, count_word: str) -> List[Tuple[bool, str]]:
    """Returns initialisers, each with whether it applies before the call is forwarded."""
    def effect(role: str, type_name: str, query: int = 0) -> str:
        flags = flag_set("EFFECT", argument.flags + ["array"] * argument.is_array)
        return (f"{{{constant('EFFECT', role)}, TYPE_{type_name}, {word}, "
                f"{count_word if argument.is_array else 'NO_WORD'}, {flags}, {query:#x}}}")

    if argument.role == "answer":
        return [(False, effect("answer", name, query)) for query, name in argument.answers.items()]
    if not argument.type:
        return []
    if argument.role in ("await", "reset"):
        return [(True, effect("use", argument.type)), (False, effect(argument.role, argument.type))]
    if argument.role == "finish":
        return [(True, effect("begin-finish", argument.type)),
                (False, effect("finish", argument.type))]
    return [(argument.role not in ("new", "lend"), effect(argument.role, argument.type))]


def can_wait_in_quarantine(api: Api, function: Function) -> bool:
    """A release can be replayed later when it takes nothing but values and one handle to end.

    A quirk would take the held call for one that has succeeded, unless the call cannot fail. A library's handle
    would keep the handles that it owns, and those would show as leaks."""
    if api.is_layer and not api.lists_handles:
        return False
    roles = [argument.role for argument in function.arguments]
    return (roles.count("release") == 1 and set(roles) <= {"release", "use", "_"}
            and len(roles) <= 4 and (not function.quirk or function.result.role == "void")
            and not any(a.is_array for a in function.arguments))


def is_simple(api: Api, function: Function) -> bool:
    """Only retains or releases one handle; or uses any, and makes at most one. entry/shortcut.c has those."""
    arguments = [*function.arguments, function.result]
    changing = [a for a in arguments if a.type and a.role != "use"]
    return (not function.quirk and function.name not in [*api.tables, *api.shows_table, *api.polls]
            and not any(a.role in ("answer", "function", "written", "callback") or set(a.flags) - {"parent"}
                        or (a.is_array and a.flags) for a in arguments)
            and not any(a.is_array or (a.role == "new" and api.types[a.type].wraps) for a in changing)
            and ([a.role for a in changing] in ([], ["new"])
                 or [a.role for a in arguments if a.type] in (["retain"], ["release"])))


def abi_fields(api: Api, function: Function, entries: List[Function]) -> List[str]:
    described = [api.functions_in(abi).get(function.name) is function for abi in api.abis]
    same_name = [i for i, entry in enumerate(entries) if entry.name == function.name]
    later = same_name[[entries[i] is function for i in same_name].index(True) + 1:]
    return [f".abis = {sum(bit << i for i, bit in enumerate(described))}", f".since = {function.since}",
            f".variant = {f'&api_functions[{later[0]}]' if later else 'NULL'}"]


def pace_fields(api: Api, function: Function, words: List[str]) -> List[str]:
    """Whether it queues a command, or waits for one: always, or if an argument says so."""
    blocking = [words[place] for pattern, place in api.waits_if.items() if fnmatchcase(function.name, pattern)]
    return [f".blocking_word = {[*blocking, 'NO_WORD'][0]}",
            *(f".{name} = true" for name, patterns in (("queues", api.queues), ("waits", api.waits))
              if any(fnmatchcase(function.name, pattern) for pattern in patterns))]


def function_entry(api: Api, function: Function, entries: List[Function]) -> str:
    x86_words, x86_stack = lay_out(function.arguments, "x86_64")
    arm_words, arm_stack = lay_out(function.arguments, "aarch64")
    if x86_stack > MAX_STACK_WORDS:
        raise TableError(f"{function.name}: more stack arguments than forward.c passes on")
    fields = [f'.name = "{function.name}"', f".api = API_{api.name}",
              f".id = {[entry is function for entry in entries].index(True)}",
              f".stack_words = BY_MACHINE({x86_stack}, {arm_stack})", *abi_fields(api, function, entries)]
    positions = dict.fromkeys(sorted(POSITION_ROLES), "NO_WORD")
    effects: List[Tuple[bool, str]] = []
    placed = [(argument, f"BY_MACHINE({x86}, {arm})")
              for argument, x86, arm in zip(function.arguments, x86_words, arm_words)]
    count_word = next((word for argument, word in placed if argument.role == "count"), "NO_WORD")
    for argument, word in placed:
        if argument.role == "count":
            count_word = word
        elif argument.role in positions:
            positions[argument.role] = word
        effects += effects_of(argument, word, count_word)
    effects += effects_of(function.result, "RESULT_WORD", "NO_WORD")
    if function.result.role == "function":
        positions["function"] = "RESULT_WORD"

    result = "pointer" if function.result.type else function.result.role
    fields.append(f".result = {constant('RESULT', result.replace('function', 'pointer'))}")
    fields += [f".{role}_word = {word}" for role, word in positions.items()]
    # Uses come first, so that a release in the same call cannot make them look stale.
    before = sorted((text for early, text in effects if early), key=lambda t: "RELEASE" in t)
    after = [text for early, text in effects if not early]
    fields += [f".before_count = {len(before)}", f".effect_count = {len(effects)}"]
    if effects:
        fields.append(f".effects = (const struct effect[]){{{', '.join(before + after)}}}")
    if can_wait_in_quarantine(api, function):
        fields.append(".deferrable = true")
    if is_simple(api, function):
        roles = [a.role for a in [*function.arguments, function.result] if a.type and a.role != "use"]
        fields.append(f".shortcut = {constant('SHORTCUT', [*roles, 'use'][0])}")
    if function.quirk:
        fields.append(f".quirk = QUIRK_{function.quirk}")
    failure = api.failure_of(function)
    if failure:
        fields.append(f".failure = {failure.status}")
    fields += pace_fields(api, function, [word for _, word in placed])
    if function.shown_as:
        fields.append(f'.shown_as = "{function.shown_as}"')
    if function.undone_by:
        fields.append(f'.undone_by = "{function.undone_by}"')
    if function.name in api.polls:
        fields.append(".is_poll = true")
    if function.name in api.shows_table:
        fields.append(".shows_table = true")
    if function.name in api.tables or function.name in api.shows_table:
        slots = [f"FUNCTION_{name}" if name in api.functions else "NO_FUNCTION"
                 for name in api.tables.get(function.name, api.slots)]
        fields += [f".slot_count = {len(slots)}",
                   f".slots = (const uint16_t[]){{{', '.join(slots)}}}"]
    return f"    {{{', '.join(fields)}}},\n"


def zero_ended(c_type: str, numbers: List[int]) -> str:
    return f"(const {c_type}[]){{{', '.join(str(number) for number in numbers + [0])}}}"


def pack_names(names: List[str]) -> str:
    """One string rather than an array of pointers, which every process would have to relocate."""
    return "\n".join(f'    "{name}\\0"' for name in names) or '    ""'


def abi_list(api: Api) -> str:
    items = ", ".join(f'{{"{abi.symbol_version}", "{abi.prefix}", {zero_ended("uint32_t", abi.fingerprints)}}}'
                      for abi in api.abis.values())
    return f"(const struct api_abi[]){{{items}}}, {len(api.abis)}" if items else "NULL, 0"


def api_entry(api: Api) -> str:
    drivers = [pattern for topic, pattern, _ in api.facts if topic == "driver"]
    fields = [f'"{api.name}"', f'"{api.marker}"', f'"{api.layer_entry}"', zero_ended("int32_t", api.bad_handle),
              *(zero_ended("int32_t", numbers) for numbers in (api.shut_down, api.runs_out, api.devices)),
              pack_names(api.plain), pack_names(drivers), abi_list(api),
              int(api.doubts_misuse), int(api.is_layer), int(api.lists_handles), api.also_succeeds, api.newest]
    return f"    {{{', '.join(str(field) for field in fields)}}},\n"


def write_outputs(output: Path, apis: List[Api]) -> None:
    functions = sorted(((api, f) for api in apis for f in api.functions.values()),
                       key=lambda pair: pair[1].name)
    entries = functions + [(api, variant) for api in apis for variant in api.variants]
    types = [(api, handle_type) for api in apis for handle_type in api.types.values()]

    quirks = sorted({function.quirk for _, function in entries} - {""})

    def enumeration(prefix: str, names: List[str]) -> str:
        return "enum {\n" + "".join(f"    {prefix}_{n},\n" for n in names + ["COUNT"]) + "};\n"

    (output / "api_ids.h").write_text(
        BANNER + "#pragma once\n" + enumeration("API", [api.name for api in apis])
        + enumeration("TYPE", [handle_type.name for _, handle_type in types])
        + enumeration("FUNCTION", [function.name for _, function in functions])
        + enumeration("QUIRK", ["NONE", *quirks]) + f"#define QUIRKS(X) {' '.join(f'X({q})' for q in quirks)}\n"
        + f"enum {{\n    ENTRY_COUNT = {len(entries)},\n}};\n")
    (output / "api_exports.inc").write_text(
        BANNER + "".join(f"STUB {i}\n" if f.name in api.unexported else f"EXPORT_STUB {f.name}, {i}\n"
                         for i, (api, f) in enumerate(functions)))
    (output / "api_facts.inc").write_text(
        BANNER + "".join(f'{{{constant("API", topic)}, "{api.name}", {json.dumps(pattern)}, {json.dumps(text)}}},\n'
                         for api in apis for topic, pattern, text in api.facts))
    (output / "api_tables.c").write_text(
        BANNER + '#include "api/api.h"\n\nconst struct api apis[] = {\n'
        + "".join(api_entry(api) for api in apis)
        + "};\n\nconst struct api_type api_types[] = {\n"
        + "".join(f'    {{"{t.name}", "{t.released_by}", API_{api.name}, '
                  f"{flag_set('TYPE_IS', t.flags)}, TYPE_{t.wraps or 'COUNT'}}},\n" for api, t in types)
        + "};\n\nconst struct api_function api_functions[] = {\n"
        + "".join(function_entry(api, function, [f for _, f in entries]) for api, function in entries) + "};\n")


def main() -> None:
    try:
        write_outputs(Path(sys.argv[1]), [read_table(Path(path)) for path in sys.argv[2:]])
    except TableError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
