"""Parses the API tables in interpose/api/. docs/tables.md describes their syntax.

The scripts that the build runs keep to Python 3.6, which is what RHEL 8 has.
"""
import re
from contextlib import contextmanager
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Set, Tuple

HANDLE_VERBS = {"retain", "release", "new", "lend", "await", "finish", "reset"}
HANDLE_FLAGS = {"parent", "sibling", "shown", "lenient", "shared", "unless-owned", "orphan",
                "even-on-failure", "given"}
# Roles that name an argument which the call interpreter reads by position.
POSITION_ROLES = {"status", "bytes", "written", "query", "size", "answered", "callback", "name",
                  "function", "table", "version", "device"}
OTHER_ROLES = {"_", "count", "pointer", "struct12", "struct24", "struct64", "struct128"}
TYPE_FLAGS = {"sized", "completes", "children-first", "only-when-created", "known-by-parts", "view", "costly",
              "pooled", "kept-by-commands", "cached", "ends-with-parent"}
# Lines for the reporter: lists of patterns, and single patterns with a text.
PATTERN_TOPICS = {"library", "header", "namespace", "front-own", "front-sets-up", "starts-with", "used-by",
                  "keeps-parent"}
TEXT_TOPICS = {"front", "help", "help-beneath", "help-bypassed", "scarce", "help-hoard", "opaque-pool"}
# Lines that only list functions.
LIST_KEYWORDS = {"unexported", "shows-table", "slots", "queues", "waits", "polls"}
KEYWORDS = {"api", "marker", "layer-entry", "abi", "newest", "doubts-misuse", "layer", "succeeds", "holds", "caches",
            "holds-bypassed", "caches-bypassed", "bad-handle", "shut-down", "runs-out", "devices", "waits-if", "types",
            "type", "driver", "plain", "fails", "never-fails", "exempt", "table",
            *LIST_KEYWORDS, *PATTERN_TOPICS, *TEXT_TOPICS}
QUIRK_FOLDER = Path(__file__).resolve().parents[1] / "interpose"
PLAIN_RESULTS = {"void", "pointer", "function"}


class TableError(Exception):
    pass


class Argument(NamedTuple):
    role: str
    type: str = ""
    is_array: bool = False
    flags: List[str] = []
    answers: Dict[int, str] = {}


class Function(NamedTuple):
    name: str
    arguments: List[Argument]
    result: Argument
    quirk: str = ""
    undone_by: str = ""
    since: int = 0
    abis: List[str] = []
    shown_as: str = ""


class HandleType(NamedTuple):
    name: str
    released_by: str
    flags: List[str]
    wraps: str


class Abi(NamedTuple):
    symbol_version: str
    prefix: str
    fingerprints: List[int]


class Failure(NamedTuple):
    status: int
    name: str
    patterns: List[str]


class Api:
    def __init__(self) -> None:
        self.name = ""
        self.marker = ""
        self.layer_entry = ""
        self.abis: Dict[str, Abi] = {}
        self.newest = 0
        self.doubts_misuse = False
        self.is_layer = False
        self.lists_handles = True
        self.also_succeeds = 0
        self.bad_handle: List[int] = []
        self.shut_down: List[int] = []
        self.runs_out: List[int] = []
        self.devices: List[int] = []
        self.queues: List[str] = []
        self.waits: List[str] = []
        self.waits_if: Dict[str, int] = {}
        self.types: Dict[str, HandleType] = {}
        self.functions: Dict[str, Function] = {}
        self.variants: List[Function] = []
        self.facts: List[Tuple[str, str, str]] = []
        self.plain: List[str] = []
        self.exempt: Dict[str, str] = {}
        self.failures: List[Failure] = []
        self.unexported: List[str] = []
        self.shows_table: List[str] = []
        self.polls: List[str] = []
        self.slots: List[str] = []
        self.tables: Dict[str, List[str]] = {}

    def functions_in(self, abi: str) -> Dict[str, Function]:
        general = {name: f for name, f in self.functions.items() if not f.abis or abi in f.abis}
        return {**general, **{f.name: f for f in self.variants if abi in f.abis}}

    def failure_of(self, function: Function) -> Optional[Failure]:
        """By the first line that matches. A release never fails."""
        matching = [failure for failure in self.failures
                    if any(fnmatchcase(function.name, pattern) for pattern in failure.patterns)]
        releases = any(argument.role == "release" for argument in function.arguments)
        return matching[0] if matching and matching[0].status and not releases else None


def suggestion(word: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean '{close}'?" for close in get_close_matches(word, list(known), 1))


def known_type(api: Api, name: str) -> str:
    if name not in api.types:
        hint = suggestion(name, [*api.types, *POSITION_ROLES, *OTHER_ROLES])
        raise TableError(f"unknown type or argument '{name}'"
                         + (hint or "; a `type` line must come before the rows that use it"))
    return name


@lru_cache(maxsize=None)
def defined_quirks() -> Set[str]:
    return {name for source in QUIRK_FOLDER.rglob("*.c")
            for name in re.findall(r"^(?:[A-Z]+ )*void (\w+)\(struct call \*\w+\)", source.read_text("utf-8"), re.M)}


def driver_pattern(pattern: str) -> str:
    """The recorder matches these by itself, in interpose/api/api.c."""
    if not re.fullmatch(r"[\w.+-]+\*?", pattern, re.ASCII):
        raise TableError(f"driver pattern '{pattern}' is neither a file's name nor a prefix and a star")
    return pattern


def parse_argument(api: Api, text: str) -> Argument:
    if text in POSITION_ROLES | OTHER_ROLES:
        return Argument(text)
    if not text:
        raise TableError("an argument is empty; write `_` for one that is not a handle")
    *words, last = text.split()
    if words[:1] == ["answer"]:
        pairs = (pair.split("=") for pair in words[1:] + [last])
        return Argument("answer", answers={int(k, 0): known_type(api, v) for k, v in pairs})
    role = words.pop(0) if words and words[0] in HANDLE_VERBS else "use"
    for word in set(words) - HANDLE_FLAGS:
        raise TableError(f"unknown word '{word}'{suggestion(word, HANDLE_VERBS | HANDLE_FLAGS)}")
    return Argument(role, known_type(api, last.replace("[]", "")), last.endswith("[]"), words)


def parse_function(api: Api, line: str) -> Function:
    match = re.fullmatch(r"(\w+)\((.*)\)(?: -> (.+?))?(?: with (\w+))?(?: undone-by (\w+))?"
                         r"(?: shown-as (\w+))?(?: since (\d+))?(?: in (.+))?", line)
    if not match:
        raise TableError(f"cannot read the row '{line}'; expected name(arguments) [-> result] [with quirk] "
                         "[undone-by function] [shown-as name] [since version] [in abi...]")
    name, arguments, result, quirk, undone_by, shown_as, since, abis = match.groups("")
    for abi in set(abis.split()) - set(api.abis):
        raise TableError(f"unknown abi '{abi}'")
    if result in PLAIN_RESULTS or not result:
        parsed_result = Argument(result or "status")
    else:
        parsed_result = parse_argument(api, result)
    parsed_arguments = [parse_argument(api, a.strip()) for a in arguments.split(",") if arguments.strip()]
    return Function(name, parsed_arguments, parsed_result, quirk, undone_by, int(since or 0), abis.split(), shown_as)


def check_function(api: Api, function: Function) -> None:
    """Rejects rows that would build, but would silently not do what their author meant."""
    arguments = [*function.arguments, function.result]
    roles = {argument.role for argument in arguments}
    if function.quirk and function.quirk not in defined_quirks():
        raise TableError(f"no C file in interpose/ defines `void {function.quirk}(struct call *call)`"
                         + suggestion(function.quirk, defined_quirks()))
    if "count" not in roles and any(argument.is_array for argument in arguments):
        raise TableError(f"{function.name} has an array, but no `count`")
    if "size" in roles and "answer" not in roles:
        raise TableError("`size` is for the `answer` of a query; the size of a new handle is `bytes`")
    makes_sized = any(argument.role == "new" and "sized" in api.types[argument.type].flags for argument in arguments)
    if "bytes" in roles and not makes_sized and not function.quirk:
        raise TableError(f"{function.name} has `bytes`, but makes no handle of a type that is `sized`")


def check_releaser(api: Api, handle_type: HandleType) -> None:
    """A row may have a suffix such as _v2. The program never calls the releaser of a pooled type."""
    releaser = handle_type.released_by
    if "pooled" not in handle_type.flags and not any(name.startswith(releaser) for name in api.functions):
        raise TableError(f"no row has the releaser '{releaser}'{suggestion(releaser, api.functions)}")


def add_function(api: Api, function: Function) -> None:
    check_function(api, function)
    if function.name not in api.functions:
        api.functions[function.name] = function
    elif function.abis:
        api.variants.append(function)
    else:
        raise TableError(f"{function.name} is listed twice")


def parse_line(api: Api, line: str) -> None:
    keyword, *words = line.split()
    if keyword == "api":
        api.name = words[0]
    elif keyword == "marker":
        api.marker = words[0]
    elif keyword == "layer-entry":
        api.layer_entry = words[0]
    elif keyword == "abi":
        api.abis[words[0]] = Abi(words[1], words[2], [int(word, 0) for word in words[3:]])
    elif keyword == "newest":
        api.newest = int(words[0])
    elif keyword == "doubts-misuse":
        api.doubts_misuse = True
    elif keyword == "layer":
        api.is_layer, api.lists_handles = True, words == ["lists-handles"]
    elif keyword == "succeeds":
        api.also_succeeds = int(words[0], 0)
    elif keyword in ("holds", "caches"):
        api.facts += [(keyword, f"{known_type(api, words[0])}:{known_type(api, held)}", "") for held in words[1:]]
    elif keyword in ("holds-bypassed", "caches-bypassed"):
        api.facts += [(keyword.partition("-")[0], f"{words[0]}:{held}", "") for held in words[1:]]
    elif keyword == "bad-handle":
        api.bad_handle += [int(word, 0) for word in words]
    elif keyword == "shut-down":
        api.shut_down += [int(word, 0) for word in words]
    elif keyword == "runs-out":
        api.runs_out.append(int(words[0], 0))
        api.facts.append((keyword, str(api.runs_out[-1]), words[1]))
    elif keyword == "devices":
        api.devices += [int(word, 0) for word in words]
    elif keyword == "waits-if":
        api.waits_if.update(dict.fromkeys(words[1:], int(words[0])))
    elif keyword == "types":
        api.types.update({f"{words[1]}_{n}": HandleType(f"{words[1]}_{n}", words[2], words[3:], "")
                          for n in range(int(words[0]))})
    elif keyword == "type":
        wraps = words.pop().partition("=")[2] if words[-1].startswith("wraps=") else ""
        for word in set(words[2:]) - TYPE_FLAGS:
            raise TableError(f"unknown type flag '{word}'{suggestion(word, TYPE_FLAGS)}")
        api.types[words[0]] = HandleType(words[0], words[1], words[2:], wraps)
        api.facts.append(("type", words[0], "sized" if "sized" in words[2:] else ""))
    elif keyword == "driver":
        api.facts += [(keyword, driver_pattern(word), "") for word in words]
    elif keyword in PATTERN_TOPICS:
        api.facts += [(keyword, pattern, "") for pattern in words]
    elif keyword in TEXT_TOPICS:
        api.facts.append((keyword, words[0], " ".join(words[1:])))
    elif keyword == "plain":
        api.plain += words
    elif keyword == "fails":
        api.failures.append(Failure(int(words[0], 0), words[1], words[2:]))
    elif keyword == "never-fails":
        api.failures.append(Failure(0, "", words))
    elif keyword == "exempt":
        reason = words.index("because")
        api.exempt.update(dict.fromkeys(words[:reason], " ".join(words[reason + 1:])))
        api.plain += words[:reason]
    elif keyword in LIST_KEYWORDS:
        getattr(api, keyword.replace("-", "_")).extend(words)
    elif keyword == "table":
        api.tables[words[0]] = words[1:]
        add_function(api, parse_function(api, f"{words[0]}(_, table)"))
    elif "(" not in line:
        raise TableError(f"unknown keyword '{keyword}'{suggestion(keyword, KEYWORDS)}")
    else:
        # "a|b(...)" gives several names one entry.
        names, _, rest = line.partition("(")
        for name in names.split("|"):
            add_function(api, parse_function(api, f"{name.strip()}({rest}"))


def joined_lines(path: Path) -> List[Tuple[int, str]]:
    """Each line with its number, without comments, and with the indented lines that continue it."""
    lines: List[Tuple[int, str]] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        text = " ".join(re.sub(r"(^|\s)#.*", "", line).split())
        if text and not line[0].isspace():
            lines.append((number, text))
        elif text and not lines:
            raise TableError(f"{path}:{number}: this line is indented, but there is no line above to continue")
        elif text:
            lines[-1] = (lines[-1][0], f"{lines[-1][1]} {text}")
    return lines


@contextmanager
def naming_the_line(path: Path, number: int, line: str) -> Iterator[None]:
    try:
        yield
    except IndexError:
        raise TableError(f"{path}:{number}: the `{line.split()[0]}` line is incomplete") from None
    except (TableError, ValueError) as error:
        raise TableError(f"{path}:{number}: {error}") from None


def read_table(path: Path) -> Api:
    api, lines = Api(), joined_lines(path)
    for number, line in lines:
        with naming_the_line(path, number, line):
            parse_line(api, line)
    if not api.name:
        raise TableError(f"{path}: a table needs an `api` line")
    for number, line in lines:
        with naming_the_line(path, number, line):
            if line.startswith("type "):
                check_releaser(api, api.types[line.split()[1]])
    for name, function in api.functions.items():
        failure = api.failure_of(function)
        if failure:
            api.facts.append(("fails", name, failure.name))
    return api
