"""Reads the text of a view. It needs no table, so a project's filters can be checked offline."""

import re
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from bcdesk.filters.dates import date_expression
from bcdesk.filters.syntax import Condition, FilterError, View, Word
from bcdesk.filters.tree import AllOf, AnyOf, Between, Compare, Expression, join_parts

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

MAX_CHARACTERS = 50_000
MAX_DEPTH = 20

_GRAMMAR = r"""
start: (_VERSION | _ORDER | sorting | where)*
sorting: _SORTING (NAME (_COMMA NAME)*)? CLOSE
where: _WHERE (condition (_COMMA condition)*)? CLOSE
condition: NAME _IS FILTER any_of CLOSE
         | NAME _IS CONST CONSTANT? CLOSE
any_of: all_of (_OR all_of)*
all_of: term (_AND term)*
term: OPEN any_of CLOSE -> group
    | OPERATOR? VALUE   -> compare
    | VALUE DOTS VALUE? -> range
    | DOTS VALUE        -> range

_VERSION: /version\s*\(\s*[0-9]+\s*\)/i
_ORDER: /order\s*\(\s*(?:[01]|ascending|descending)\s*\)/i
_SORTING: /sorting\s*\(/i
_WHERE: /where\s*\(/i
FILTER: /(?:filter|1)\s*\(/i
CONST: /(?:const|0)\s*\(/i
NAME: /"[^"]+"|(?!\s)(?:[^=<>",()]|\([^=()]*\))+/
CONSTANT: /'(?:[^']|'')*'|"(?:[^"]|"")*"|(?![\s'"])(?:[^()]|\([^()]*\))+/
VALUE: /@?'(?:[^']|'')*'|@?"(?:[^"]|"")*"|(?!\s|@?['"])(?:\{[^{}]*\}|(?!\.\.)[^<>=|&(){}])+/
OPERATOR: /<>|<=|>=|[<>=]/
DOTS: /\.\.(?!\.)/
OPEN: "("
CLOSE: ")"
_IS: "="
_COMMA: ","
_OR: "|"
_AND: "&"
%ignore /\s+/
"""

_EXAMPLE = "A filter looks like WHERE(Blocked=CONST(0),No.=FILTER(10000..30000))."
_QUOTING = "Put a value that holds any of & | ( ) < > = or two dots between single quotes."
# Where the grammar accepts several tokens, the first of them in this list explains the mistake.
_EXPECTED = {
    "_WHERE": ("WHERE( should come here.", _EXAMPLE),
    "FILTER": ("CONST( or FILTER( should follow the equals sign.", _EXAMPLE),
    "_IS": ("An equals sign should follow the field's name.", _EXAMPLE),
    "NAME": ("A field's name should come here.", _EXAMPLE),
    "OPERATOR": ("A value is missing.", "Write '' for a blank, or remove the condition to get every row."),
    "_OR": ("The value should end with |, & or a closing parenthesis.", _QUOTING),
    "VALUE": ("A value is missing.", "Write '' for a blank."),
    "_COMMA": ("A comma or a closing parenthesis should come here.", _EXAMPLE),
    "CLOSE": ("A closing parenthesis should come here.", _QUOTING),
}
_GUID_IN_BRACES = re.compile(r"\{[0-9A-Fa-f-]{32,36}\}")
_QUOTED_EXPRESSION = re.compile(r"\{\s*(?:today|minutes)\b[^{}]*\}", re.IGNORECASE)


def parse_view(text: str) -> View:
    if len(text) > MAX_CHARACTERS:
        reason = f"A filter may have {MAX_CHARACTERS:,} characters."
        raise FilterError(text, MAX_CHARACTERS, reason, "Use ranges in place of long lists.")
    return _parse(text, MAX_DEPTH)


def parse_resolved_view(text: str) -> View:
    """Resolving a view adds quotes and parentheses, so the limits on what people type do not apply."""
    return _parse(text, len(text))


def _parse(text: str, max_depth: int) -> View:
    if not text.strip():
        return View()
    clauses: list[Any] = _tree(text, max_depth).children
    nodes = (node for clause in clauses if clause.data == "where" for node in clause.children[:-1])
    return View(text, tuple(_condition(text, node) for node in nodes))


@cache
def _parser() -> "Lark":
    # Loading lark takes longer than a sync that finds nothing, and most projects have no view.
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr")


def _tree(text: str, max_depth: int) -> "Tree[Token]":
    from lark import UnexpectedInput

    # Feeding it token by token stops a view that is nested too deeply before anything recurses into it.
    parser: Any = _parser().parse_interactive(text)
    depth = consumed = 0
    try:
        for token in parser.lexer_thread.lex(parser.parser_state):
            if token.type == "OPEN":
                depth += 1
            elif token.type == "CLOSE" and depth:
                depth -= 1
            if depth > max_depth:
                reason = f"Parentheses may be nested {MAX_DEPTH} deep."
                raise FilterError(text, token.start_pos, reason, "Remove those that are not needed.")
            parser.feed_token(token)
            consumed = token.end_pos
        tree: Tree[Token] = parser.feed_eof()
    except UnexpectedInput:
        raise _syntax_error(text, len(text) - len(text[consumed:].lstrip()), parser.accepts()) from None
    return tree


def _syntax_error(text: str, position: int, expected: set[str]) -> FilterError:
    rest = text[position:]
    if not rest and "CLOSE" in expected:
        return FilterError(text, position, "A closing parenthesis is missing.", "Add it.")
    if "_WHERE" in expected and rest.startswith(")"):
        return FilterError(text, position, "This parenthesis closes nothing.", "Remove it.")
    if expected & {"VALUE", "CONSTANT", "NAME"} and rest.startswith(("'", '"', "@'", '@"')):
        return FilterError(text, position, "This quote is not closed.", "Close it. Double a quote inside a value.")
    if "VALUE" in expected and rest.startswith("{"):
        return FilterError(text, position, "This brace is not closed.", "Write it as in {today(-7)}.")
    return FilterError(text, position, *next(hint for name, hint in _EXPECTED.items() if name in expected))


def _condition(view: str, node: Any) -> Condition:
    name, kind, *inside, close = node.children
    constant, numbered = kind.type == "CONST", kind[0].isdigit()
    expression: Expression[Word]
    if not constant:
        expression = _expression(view, inside[0])
    elif inside:
        expression = Compare("=", _value(view, inside[0]))
    else:
        expression = Compare("=", Word("", "", close.start_pos, close.start_pos, view))
    return Condition(_word(view, name), expression, constant, numbered, view[name.start_pos : close.end_pos])


def _expression(view: str, node: Any) -> Expression[Word]:
    items = node.children
    if node.data == "any_of":
        return join_parts(AnyOf, [_expression(view, item) for item in items])
    if node.data == "all_of":
        return join_parts(AllOf, [_expression(view, item) for item in items])
    if node.data == "group":
        return _expression(view, items[1])
    words = [_value(view, item) for item in items if item.type == "VALUE"]
    if node.data == "compare":
        return Compare(str(items[0]) if len(items) == 2 else "=", words[0])
    if len(words) == 2:
        return Between(*words)
    return Compare("<=" if items[0].type == "DOTS" else ">=", words[0])


def _word(view: str, token: Any) -> Word:
    raw = token.rstrip()
    place = (token.start_pos, token.start_pos + len(raw), view)
    at = "@" if token.type == "VALUE" and raw.startswith("@") else ""
    quote = raw[len(at) : len(at) + 1]
    if quote == '"' or (quote == "'" and token.type != "NAME"):
        return Word(at + raw[len(at) + 1 : -1].replace(quote * 2, quote), quote, *place)
    return Word(raw.replace("\u00a0", " "), "", *place)


def _value(view: str, token: Any) -> Word:
    word = _word(view, token)
    if re.search("[\x00-\x1f\x7f\ud800-\udfff]", word.text):
        raise word.error("A value cannot hold a line break or another control character.", "Remove it.")
    if word.quote:
        # BCCL replaces an expression wherever it stands, so scripts may have quotes around one.
        return replace(word, relative=date_expression(word)) if _QUOTED_EXPRESSION.fullmatch(word.text) else word
    if word.text.removeprefix("@").startswith(tuple("‘’‚“”„")):
        raise word.error("This is a typographic quote.", "Use straight single quotes (').")
    if word.text.startswith("%"):
        raise word.error(
            "A filter token such as %me depends on who is signed in.",
            "Write the value itself, between single quotes if it starts with %.",
        )
    if "{" in word.text and not _GUID_IN_BRACES.fullmatch(word.text):
        return replace(word, relative=date_expression(word))
    return word
