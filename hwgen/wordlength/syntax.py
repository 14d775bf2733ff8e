"""What can be read off a function's source alone."""

import ast
import inspect
import linecache
import textwrap
from types import FunctionType
from typing import Any

from hwgen.core.jit import from_library
from hwgen.wordlength.arrays import Unsupported


def definition(function: Any) -> ast.FunctionDef:
    try:
        linecache.checkcache(function.__code__.co_filename)
        lines, first = inspect.getsourcelines(function.__code__)
        (node,) = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1).body
    except OSError, SyntaxError, AttributeError, ValueError:
        node = ast.Pass()
    if not isinstance(node, ast.FunctionDef):
        name = getattr(function, "__name__", function)
        raise Unsupported(f"{name}, whose source is not at hand", "Define it with def, in a file.")
    return node


def _root(node: ast.AST) -> str:
    """The name of the array that this is a view of, if it is one."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def changed_names(function: FunctionType, callers: tuple[FunctionType, ...] = ()) -> set[str]:
    """Those whose arrays may change in place, also through another name or a helper. Others can be constants."""
    changed, views = set[str](), list[tuple[str, str]]()
    for node in ast.walk(definition(function)):
        match node:
            case ast.AugAssign(target) | ast.Subscript(target, _, ast.Store()):
                changed.add(_root(target))
            case ast.Assign([ast.Name(name)], value) | ast.For(ast.Name(name), value):
                views.append((name, _root(value)))
            case ast.Call(ast.Name(name), arguments, keywords):
                helper = function.__globals__.get(name)
                if isinstance(helper, FunctionType) and not from_library(helper) and helper not in (function, *callers):
                    given = dict(zip(helper.__code__.co_varnames, arguments, strict=False)) | {
                        str(k.arg): k.value for k in keywords
                    }
                    changed |= {
                        _root(given[name]) for name in changed_names(helper, (*callers, function)) & given.keys()
                    }
    for _ in views:
        changed |= {base for name, base in views if name in changed}
    return changed
