"""How cmd.exe expands a line, and how a program then cuts a command into arguments."""

import re
from collections.abc import Callable

_PERCENT = re.compile(r"%(?:%|~[a-z]*[0-9]|[0-9*]|[^%\n]+%)?", re.IGNORECASE)
_ENCODED_ADDRESS = re.compile(r"""https?://[^\s"%]*(?:%[0-9A-Fa-f]{2}[^\s"%]*)+(?=[\s"]|$)""")
# A closing parenthesis that the file's name has not opened ends a block.
_FILE_NAME = r"""(?:"[^"]*"?|\([^\s&|<>"()]*\)|[^\s&|<>")])*"""
PIECE = re.compile(
    rf"""(?P<redirection>(?:(?<!\S)\d)?(?:>>?|<)(?:&\d|\s*{_FILE_NAME}))|(?P<end>[&|]+)|\^.?|"[^"]*"?|."""
)
_ARGUMENT_PIECE = re.compile(r'(\\*)("+)|(\s+)|(.)', re.DOTALL)


def protect_addresses(line: str) -> str:
    """A web address with %20 in it is broken in a script, but there is no doubt what it means."""
    return _ENCODED_ADDRESS.sub(lambda found: found[0].replace("%", "%%"), line)


def expand(line: str, variable: Callable[[str], str], parameter: Callable[[str], str]) -> str:
    def value(found: re.Match[str]) -> str:
        text = found[0][1:]
        if text in ("", "%"):
            return text
        return variable(text[:-1]) if text.endswith("%") else parameter(text)

    return _PERCENT.sub(value, line)


def continues(line: str) -> bool:
    """Whether the line ends with a caret that is neither quoted nor escaped."""
    return line.endswith("^") and [found[0] for found in PIECE.finditer(line)][-1] == "^"


def arguments(command: str) -> list[str]:
    """Splits by the rules of Microsoft's C runtime, in which a backslash is only special before a quote."""
    words: list[str] = []
    word: str | None = None
    quoted = False
    for slashes, quotes, spaces, other in _ARGUMENT_PIECE.findall(command):
        if spaces and not quoted:
            if word is not None:
                words.append(word)
            word = None
            continue
        # Each pair of backslashes before a quote gives one, and an odd one makes that quote a plain character.
        word = (word or "") + spaces + other + "\\" * (len(slashes) // 2) + '"' * (len(slashes) % 2)
        left = len(quotes) - len(slashes) % 2
        while left:
            if quoted and left > 1:
                word, left = word + '"', left - 2
            else:
                quoted, left = not quoted, left - 1
    return words if word is None else [*words, word]
