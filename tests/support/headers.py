"""Reads function prototypes and dispatch tables out of installed C headers."""
import re
import subprocess
from collections import namedtuple

Parameter = namedtuple("Parameter", "type pointers name")
Prototype = namedtuple("Prototype", "result parameters")
QUALIFIERS = {"const", "extern", "struct", "enum", "volatile", "static", "inline"}


def preprocess(source, flags):
    done = subprocess.run(["gcc", "-E", "-P", "-x", "c", *flags, "-"], input=source, text=True,
                          capture_output=True)
    assert done.returncode == 0, done.stderr
    return re.sub(r"__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)", " ", done.stdout)


def parse_parameter(text, named=True):
    callback = re.search(r"\(\s*\*\s*(\w*)\s*\)\s*\(", text)
    if callback:
        return Parameter("callback", 1, callback.group(1))
    pointers = text.count("*") + text.count("[")
    words = [w for w in re.findall(r"\w+", re.sub(r"\[.*?\]", "", text)) if w not in QUALIFIERS]
    name = words.pop() if named and len(words) > 1 else ""
    return Parameter(" ".join(words), pointers, name)


def prototypes(source, flags, name_pattern):
    """Maps each declared function whose name matches to its Prototype."""
    found = {}
    for statement in re.split(r"[;{}]", preprocess(source, flags)):
        match = re.fullmatch(rf"\s*([\w\s*]+?[\s*])({name_pattern})\s*\((.*)\)\s*", statement, re.S)
        if not match or re.search(r"\b(typedef|return)\b", match.group(1)):
            continue
        pieces = re.findall(r"(?:[^,()]|\((?:[^()]|\([^()]*\))*\))+", match.group(3))
        parameters = [parse_parameter(p) for p in pieces if p.strip() not in ("", "void")]
        found[match.group(2)] = Prototype(parse_parameter(match.group(1), named=False), parameters)
    return found


def level_zero_tables(header_text):
    """Maps each zeGet*ProcAddrTable to the functions in its slots, in order."""
    slots = {}
    for body, name in re.findall(r"typedef struct _\w+_dditable_t\s*\{(.*?)\}\s*(\w+);",
                                 header_text, re.S):
        slots[name] = ["ze" + function for function in re.findall(r"ze_pfn(\w+)_t\s", body)]
    getters = re.findall(r"(zeGet\w+ProcAddrTable)\(.*?(\w+_dditable_t)\s*\*", header_text, re.S)
    return {getter: slots[table] for getter, table in getters}


def documented(header_text):
    """Maps each function to the comment that precedes its declaration."""
    comments = {}
    for comment, name in re.findall(r"(/\*\*(?:[^*]|\*(?!/))*\*/|(?:///[^\n]*\n)+)[\w\s*]*?(\w+)\s*\(", header_text):
        comments.setdefault(name, comment)
    return comments
