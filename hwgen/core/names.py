"""Users' names: when two are the same, and the identifiers that stand for them in Verilog."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache

from hwgen.core.errors import InputError

# IEEE 1800-2017 Annex B. It includes Verilog's, and many tools read .v files as SystemVerilog.
_KEYWORDS = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind
bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config
const constraint context continue cover covergroup coverpoint cross deassign default defparam design disable
dist do edge else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup
endinterface endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask
enum event eventually expect export extends extern final first_match for force foreach forever fork forkjoin
function generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import
incdir include initial inout input inside instance int integer interconnect interface intersect join join_any
join_none large let liblist library local localparam logic longint macromodule matches medium modport module
nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed
parameter pmos posedge primitive priority program property protected pull0 pull1 pulldown pullup
pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg
reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime
s_until s_until_with scalared sequence shortint shortreal showcancelled signed small soft solve specify
specparam static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on sync_reject_on table
tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg
type typedef union unique unique0 unsigned until until_with untyped use uwire var vectored virtual void wait
wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor
"""
KEYWORDS = frozenset(_KEYWORDS.split())
NAME = r"^[A-Za-z][A-Za-z0-9_]{0,63}$"
KEPT = "kept_luts_"
"""Begins the name of a submodule that synthesis must not flatten."""
KEEP_LUTS = f"setattr -mod -set keep_hierarchy 1 *{KEPT}*"
_SIGNS = {
    "+": "plus",
    "-": "minus",
    "\N{MINUS SIGN}": "minus",
    "*": "star",
    "^": "hat",
    "'": "prime",
    "\N{PRIME}": "prime",
    "\N{INCREMENT}": "delta",
    "\N{COMBINING DOT ABOVE}": "dot",
}
"""Marks that tell two quantities apart, as in V+ and V-."""
UNDECODED = "\N{REPLACEMENT CHARACTER}"
_LOST_DEGREE = re.compile(rf"{UNDECODED}(?=[cf]?[)\]]|[cf]\b)")
_HYPHEN = re.compile(r"(?<=\w)-(?=\w)| - ")


def check_name(name: str, what: str = "The name") -> None:
    if not re.fullmatch(NAME, name):
        remedy = "Use a letter and then up to 63 letters, digits or underscores."
        raise InputError(f"{what} {name!r} is not a legal identifier", remedy)
    if name in KEYWORDS:
        raise InputError(f"{what} {name!r} is a Verilog keyword", "Choose another name.")


def name_from(text: str, prefix: str = "core") -> str:
    """A legal module name that resembles `text`, such as a file's name."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:56]
    if name in KEYWORDS and prefix != "core":
        return f"{name}_"
    return name if name[:1].isalpha() and name not in KEYWORDS else f"{prefix}_{name}".rstrip("_")


def normalised(text: str) -> str:
    """As Python itself stores a name, in which the micro sign becomes a Greek mu."""
    return unicodedata.normalize("NFKC", text).strip()


def _tells_apart(character: str) -> bool:
    """Letters and digits of any script do, and so do their accents and mathematical signs.

    What could not be decoded may have been such a letter.
    """
    category = unicodedata.category(character)
    return character in _SIGNS or character == UNDECODED or category[0] in "LMN" or category in ("Sm", "Cs")


@lru_cache(maxsize=1 << 16)
def words_of(name: str) -> tuple[str, ...]:
    """Two names are the same if their words are, whatever their letter case, spaces and punctuation."""
    # A leading apostrophe is how a spreadsheet marks a cell as text.
    text = _HYPHEN.sub(" ", unicodedata.normalize("NFKC", name).casefold().removeprefix("'"))
    kept = "".join(character if _tells_apart(character) else " " for character in _LOST_DEGREE.sub(" ", text))
    return tuple(kept.split() or text.split())


def identifier(name: str, prefix: str) -> str:
    """A legal name that cannot be taken for another quantity's: ΔT becomes Delta_T, and never T.

    Where something cannot be spelt in ASCII, it begins with `prefix`.
    """
    if re.fullmatch(NAME, name) and name not in KEYWORDS:
        return name
    spelt, whole = "", True
    for character in unicodedata.normalize("NFKD", _HYPHEN.sub(" ", name)):
        description = unicodedata.name(character, "").split()
        if character in _SIGNS:
            spelt += f" {_SIGNS[character]} "
        elif description[:1] == ["GREEK"]:
            letter = description[-1].replace("LAMDA", "LAMBDA")
            spelt += f" {letter.title() if character.isupper() else letter.lower()} "
        elif character.isascii() or not _tells_apart(character):
            spelt += character
        elif not unicodedata.combining(character):
            whole = False
    return name_from(spelt if whole else f"{prefix} {spelt}", prefix)


def identifiers(names: Sequence[str], prefixes: Sequence[str], reserved: Collection[str] = ()) -> list[str]:
    """A different identifier for each name. A name that is legal as it stands keeps itself."""
    wishes = [identifier(name, prefix) for name, prefix in zip(names, prefixes, strict=True)]
    taken, chosen = set(reserved), list(wishes)
    for k in sorted(range(len(names)), key=lambda k: wishes[k] != names[k]):
        copies = 1
        while chosen[k] in taken:
            copies += 1
            chosen[k] = f"{wishes[k]}_{copies}"
        taken.add(chosen[k])
    return chosen
