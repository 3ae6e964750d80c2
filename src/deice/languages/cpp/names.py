"""Scopes, and the names that C++ uses without spelling them.

Lookup errs towards finding too much: a name that is kept by mistake costs a test, and one that is
swept by mistake costs a repair.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deice.languages.cpp.declarations import Decl


class Symbol:
    """A name in one scope: all overloads of a function, or a class template with its specialisations."""

    __slots__ = ("decls", "inner", "name", "original", "scope")

    def __init__(self, name: str, scope: "Scope | None" = None) -> None:
        self.name = name
        self.scope = scope  # None for a local name.
        self.decls: list[Decl] = []
        self.inner: Scope | None = None
        self.original: Symbol | None = None  # What a using-declaration names.

    @property
    def kind(self) -> str:
        return self.decls[0].kind if self.decls else "other"


class Scope:
    """A namespace, or a class. An inline or unnamed namespace shares its parent's scope."""

    def __init__(self, parent: "Scope | None", is_class: bool = False, prefix: str = "") -> None:
        self.parent = parent
        self.prefix = prefix  # What qualifies a namespace's names.
        self.is_class = is_class
        self.names: dict[str, Symbol] = {}
        self.usings: list[Scope] = []
        self.has_bases = False
        self.definitions = 0

    def declare(self, name: str) -> Symbol:
        if name not in self.names:
            self.names[name] = Symbol(name, self)
        return self.names[name]

    def find(self, name: str) -> list[Symbol]:
        """The name here, or where a using-directive here leads."""
        if not self.usings:
            return [self.names[name]] if name in self.names else []
        scopes = [self]
        for scope in scopes:
            scopes += [used for used in scope.usings if used not in scopes]
        return [scope.names[name] for scope in scopes if name in scope.names]

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


# Where the scope is not known, a key is a prefix and a name.
MEMBER = "."  # A member of any class.
FUNCTION = "()"  # A function of any namespace, as argument-dependent lookup finds it.
ANYWHERE = "::"  # Anything in any namespace.
EVALUATED = "="  # A function that is called where the compiler may have to run it.
LIBRARY = "#"  # A namespace that only an included header declares.
GUIDE = "->"  # A deduction guide.


def _keys(members: str = "", anywhere: str = "", operators: str = "") -> tuple[str, ...]:
    groups = ((MEMBER, members), (ANYWHERE, anywhere), ("operator", operators))
    return tuple(prefix + name for prefix, names in groups for name in names.split())


_COROUTINE = _keys(
    """promise_type get_return_object get_return_object_on_allocation_failure initial_suspend final_suspend
    unhandled_exception return_void return_value await_ready await_suspend await_resume await_transform
    from_address address""",
    "coroutine_traits coroutine_handle",
    "co_await new delete",
)
_OPERATORS = "+ - * / % ^ & | ~ ! = += -= *= /= %= ^= &= |= << <<= && || ++ -- -> ->*"
_ORDERINGS = "strong_ordering weak_ordering partial_ordering"

IMPLIED = {
    **{op: _keys(operators=op) for op in _OPERATORS.split()},
    **{op: _keys(operators=f"{op} <=>") for op in ("<", "<=")},
    ">": _keys(operators="> >= >> >>= <=>"),
    "==": _keys(operators="== <=>"),
    "!=": _keys(operators="!= == <=>"),
    "<=>": _keys("less equal equivalent greater unordered", _ORDERINGS, "<=>"),
    "(": _keys(operators="()"),
    "[": _keys(operators="[]"),
    "{": _keys(anywhere="initializer_list"),
    "new": _keys(anywhere="align_val_t", operators="new new[] delete delete[]"),
    "delete": _keys(operators="delete delete[]"),
    "typeid": _keys(anywhere="type_info"),
    "co_await": _COROUTINE,
    "co_return": _COROUTINE,
    "co_yield": _COROUTINE + _keys("yield_value"),
    "__builtin_source_location": _keys("__impl _M_file_name _M_function_name _M_line _M_column", "source_location"),
    "<<<": _keys(anywhere="__cudaPushCallConfiguration cudaConfigureCall dim3"),
}  # fmt: skip
RANGE_FOR = (*_keys("begin end", operators="!= == ++ *"), FUNCTION + "begin", FUNCTION + "end")
BINDING = (*_keys("get type value", "tuple_size tuple_element"), FUNCTION + "get")
KNOWN_TO_COMPILERS = frozenset(["initializer_list", "type_info", "__impl"])  # They check these classes' fields.
