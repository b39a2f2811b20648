"""Text and numbers as ASCII LaTeX that needs no package, and in which a name is never a command."""

import re
import unicodedata

_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # Braces stop ligatures, and stop a line break from swallowing what follows it.
    **{character: f"{{{character}}}" for character in "[]*-`'"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    **{
        character: f"\\{command}{{}}"
        for character, command in zip(
            "ßæÆøØłŁ£€°µ",
            "ss ae AE o O l L pounds texteuro textdegree textmu".split(),  # noqa: SIM905
            strict=True,
        )
    },
    **{
        character: "$\\" + unicodedata.name(character).split()[-1].lower() + "$"
        for character in "αβγδεζηθικμνξπρστυφχψω"
    },
    "λ": r"$\lambda$",  # Unicode spells it without the b.
}
# The command for each combining accent.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def text(words: str) -> str:
    """Words as they are. A character that pdfLaTeX's fonts lack is shown as its code point."""
    return "".join(map(_character, words))


def _character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return text(f"<U+{ord(character):04X}>")


def number(printed: str) -> str:
    """A number as Python prints it, in mathematics."""
    power = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", printed)
    spelt = power.replace("inf", r"\infty").replace("NaN", r"\mathrm{NaN}")
    return f"${spelt}$" if printed else ""
