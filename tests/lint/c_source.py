"""What a C file includes, declares, defines and uses, read from its text.

Nothing is compiled, so the code of every architecture is seen at once. The reading relies on the
project's style: both sides of an #if have balanced braces, no macro defines a public function, and
a macro in capitals at the start of a declaration, such as INLINE, stands for `static`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

COMMENT_OR_LITERAL = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)
INCLUDE = re.compile(r"""^\s*#\s*include\s*["<]([^">]+)[">]""", re.MULTILINE)
DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
ATTRIBUTE = re.compile(r"\b(?:__attribute__|SEC)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
TOKEN = re.compile(r"\w+|->|\S")
PRIVATE = {"static", "typedef", "_Static_assert"}
TAGS = ("struct", "union", "enum")


@dataclass
class Source:
    includes: list[str]
    declared: set[str] = field(default_factory=set)  # by a prototype or `extern`
    exported: set[str] = field(default_factory=set)  # defined here, without `static`
    used: set[str] = field(default_factory=set)  # in a function, an initializer or a macro


def read_source(text: str) -> Source:
    text = COMMENT_OR_LITERAL.sub(lambda found: " " if found[0][0] == "/" else found[0], text)
    source = Source(INCLUDE.findall(text))
    text = COMMENT_OR_LITERAL.sub('""', text)
    for directive in DIRECTIVE.findall(text):
        tokens = TOKEN.findall(directive)
        if tokens[1:2] == ["define"]:
            source.used |= names_in(tokens[3:])
    code = ATTRIBUTE.sub(" ", DIRECTIVE.sub("", text))
    for head, body in statements(TOKEN.findall(code)):
        source.used |= names_in(body)
        if not head or head[0].isupper() or not PRIVATE.isdisjoint(head):
            continue
        is_declaration = not body and ("extern" in head or "(" in head)
        (source.declared if is_declaration else source.exported).update(declarators(head))
    return source


def names_in(tokens: list[str]) -> set[str]:
    """The identifiers, other than members and the tags of types."""
    return {
        token
        for before, token in zip(["", *tokens], tokens)
        if token.isidentifier() and before not in (".", "->", *TAGS)
    }


def statements(tokens: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Each top-level statement, as its head and its function body or initializer.

    The members of a struct, union or enum that it defines are in neither.
    """
    head: list[str] = []
    body: list[str] = []
    depth = 0
    for token in tokens:
        was_inside = depth > 0
        depth += (token == "{") - (token == "}")
        if depth == 0 and (token == ";" or (token == "}" and body[:1] == ["{"])):
            yield head, body
            head, body = [], []
        elif body or (not was_inside and (token == "=" or [*head[-1:], token] == [")", "{"])):
            body.append(token)
        elif not was_inside:
            head.append(token)


def declarators(head: list[str]) -> Iterator[str]:
    """The names that a head gives: `a` and `b` for `extern struct view a, *b[2]`."""
    depth = 0
    for before, token, after in zip(["", *head], head, [*head[1:], ","]):
        depth += (token in "([") - (token in ")]")
        if depth == 0 and token.isidentifier() and after in "([," and before not in TAGS:
            yield token
