"""The expressions of `--derive`, parsed into trees. Nothing here is ever run as code.

Names and numbers are taken out first, so that Python's parser sees only placeholders, operators and parentheses.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..errors import UsageError, listing, unknown_name

MOST_DERIVED = 64
MOST_CHARACTERS = 1000
MOST_NODES = 1000  # with those of the derived metrics that an expression names
DEEPEST = 100
FUNCTIONS = {"abs": 1, "exp": 1, "log": 1, "log2": 1, "log10": 1, "sqrt": 1, "min": 2, "max": 2}
"""With the number of their arguments."""

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_SIGNS = {"^": "**", "\N{MULTIPLICATION SIGN}": "*", "\N{MIDDLE DOT}": "*", "\N{MINUS SIGN}": "-"}
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<function>[^\W\d]\w*)(?=\s*\()
    | (?:`(?P<quoted>[^`]+)`|(?P<name>[^\W\d]\w*)) (?:\s*\[\s*(?P<path>"[^"]+"|'[^']+'|[^]["']+)\s*\])?
    | (?P<sign>\*\*|\S)""",
    re.VERBOSE,
)
_HEAD = re.compile(r"\s*`?([^=`[\]]*[^=`[\]\s])`?\s*(?:\[([^]=]*)\])?\s*=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Operand:
    """A metric or a parameter. With a `path`, the metric's value at that one call path."""

    name: str
    path: str | None = None


@dataclass(frozen=True)
class Operation:
    """An operator or a function, with its arguments."""

    name: str
    arguments: tuple[Node, ...]


Node = float | Operand | Operation


@dataclass(frozen=True)
class Expression:
    """One derived metric. Those that it names are written out in its tree."""

    name: str
    unit: str | None  # as the user gave it
    text: str  # the whole option
    tree: Node

    @property
    def operands(self) -> list[Operand]:
        """Each once, from the left."""
        return list(dict.fromkeys(node for node, _ in _walk(self.tree) if isinstance(node, Operand)))

    def blamed(self, cause: object) -> UsageError:
        """An error about this expression."""
        return _error(self.text, cause)


def parse_expressions(texts: Sequence[str]) -> dict[str, Expression]:
    """Parse `NAME=EXPRESSION` or `NAME [UNIT]=EXPRESSION`. Each may name those before it."""
    if len(texts) > MOST_DERIVED:
        raise UsageError(f"--derive is given {len(texts)} times, and the limit is {MOST_DERIVED}. Leave some out.")
    found: dict[str, Expression] = {}
    for text in texts:
        if len(text) > MOST_CHARACTERS:
            raise _error(text, f"It is longer than the limit of {MOST_CHARACTERS:,} characters. Shorten it.")
        if not (head := _HEAD.fullmatch(text)) or not head[3].strip() or not (head[1] + (head[2] or "")).isprintable():
            raise _error(text, "Write NAME=EXPRESSION, such as per_visit=time/visits.")
        name, unit, body = head.groups()
        if name in found:
            raise _error(text, f"{name} is defined twice. Keep one.")
        try:
            found[name] = Expression(name, unit and unit.strip(), text, _parse(body, found))
        except UsageError as error:
            raise _error(text, error) from None
    return found


def _error(text: str, cause: object) -> UsageError:
    return UsageError(f"--derive {text[:200]!r}: {cause}")


def _parse(text: str, earlier: Mapping[str, Expression]) -> Node:
    leaves: list[Node] = []
    pieces = []
    for token in _TOKEN.finditer(text):
        if sign := token["sign"]:
            pieces.append(_SIGNS.get(sign, sign))
            if pieces[-1] not in ("+", "-", "*", "/", "**", "(", ")", ","):
                raise UsageError(
                    f"{sign!r} cannot stand here. Use + - * / ^ and (), and put an odd name in `backticks`."
                )
        elif function := token["function"]:
            if function not in FUNCTIONS:
                raise unknown_name("function", function, FUNCTIONS)
            pieces.append(function)
        else:
            pieces.append(f"_{len(leaves)}")
            leaves.append(_leaf(token, earlier))
    too_deep = UsageError(f"It is past the limit of {DEEPEST} levels or {MOST_NODES:,} operations. Simplify it.")
    try:
        tree = _converted(ast.parse(" ".join(pieces), mode="eval").body, leaves)
    except (RecursionError, MemoryError):
        raise too_deep from None
    except SyntaxError as error:
        cause = "An operator, a value or a parenthesis is missing. Put a name with spaces in `backticks`."
        raise too_deep if "too many nested" in error.msg else UsageError(cause) from None
    if any(count >= MOST_NODES or depth > DEEPEST for count, (_, depth) in enumerate(_walk(tree))):
        raise too_deep
    return tree


def _leaf(token: re.Match[str], earlier: Mapping[str, Expression]) -> Node:
    if token["number"]:
        return float(token["number"])
    name, path = token["quoted"] or token["name"], token["path"]
    if name not in earlier:
        return Operand(name, path and (path[1:-1] if path[0] in "\"'" else path.strip()))
    if path:
        raise UsageError(f"{name} is derived itself. Put [{path}] behind the measured metrics that it comes from.")
    return earlier[name].tree


def _converted(node: ast.expr, leaves: Sequence[Node]) -> Node:
    match node:
        case ast.Name(id=name) if name.startswith("_"):
            return leaves[int(name[1:])]
        case ast.UnaryOp(op=sign, operand=operand):
            return Operation("*", (-1.0 if isinstance(sign, ast.USub) else 1.0, _converted(operand, leaves)))
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
            return Operation(_OPERATORS[type(operator)], (_converted(left, leaves), _converted(right, leaves)))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in FUNCTIONS:
            if len(arguments) != FUNCTIONS[name]:
                raise UsageError(f"{name} takes {'one argument' if FUNCTIONS[name] == 1 else 'two arguments'}.")
            return Operation(name, tuple(_converted(argument, leaves) for argument in arguments))
    raise UsageError(
        f"Only + - * / ^ and these functions can be used, and decimals take a point: {listing(FUNCTIONS)}."
    )


def _walk(tree: Node) -> Iterator[tuple[Node, int]]:
    """Each node with its depth."""
    waiting = [(tree, 0)]
    while waiting:
        node, depth = waiting.pop()
        yield node, depth
        if isinstance(node, Operation):
            waiting += [(argument, depth + 1) for argument in reversed(node.arguments)]
