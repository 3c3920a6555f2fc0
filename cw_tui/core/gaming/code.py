"""One view of the syntax trees of Python, JavaScript, TypeScript, Go and Rust."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from tree_sitter import Node

from cw_tui.core.syntax.parsing import Grammar, parse, text_of


class NodeKind(Enum):
    ASSIGNMENT = auto()
    BLOCK = auto()
    CALL = auto()
    CASE = auto()
    CLASS = auto()
    FUNCTION = auto()
    IF = auto()
    IMPORT = auto()
    INCREMENT = auto()
    INDEX = auto()
    KEYWORD = auto()
    LIST = auto()
    LOOP = auto()
    MEMBER = auto()
    NAME = auto()
    NUMBER = auto()
    OPERATION = auto()
    OTHER = auto()
    PAIR = auto()
    RAISE = auto()
    RETURN = auto()
    STRING = auto()
    SWITCH = auto()
    UNARY = auto()
    WRAPPER = auto()


_NODE_TYPES = {
    NodeKind.ASSIGNMENT: """assignment assignment_expression assignment_statement const_item const_spec field_definition
        let_declaration named_expression public_field_definition short_var_declaration static_item var_spec
        variable_declarator""",
    NodeKind.BLOCK: "block class_body module program source_file statement_block statement_list",
    NodeKind.CALL: "call call_expression macro_invocation new_expression",
    NodeKind.CASE: "case_clause expression_case match_arm switch_case",
    NodeKind.CLASS: "class class_declaration class_definition impl_item",
    NodeKind.FUNCTION: """arrow_function closure_expression func_literal function_declaration function_definition
        function_expression function_item lambda method_declaration method_definition""",
    NodeKind.IF: "conditional_expression elif_clause if_expression if_statement ternary_expression",
    NodeKind.IMPORT: "import_declaration import_from_statement import_statement use_declaration",
    NodeKind.INCREMENT: """augmented_assignment augmented_assignment_expression compound_assignment_expr inc_statement
        update_expression""",
    NodeKind.INDEX: "index_expression subscript subscript_expression",
    NodeKind.KEYWORD: "boolean_literal false nil none null true undefined",
    NodeKind.LIST: """array array_expression dictionary expression_list list list_pattern literal_value object set
        slice_pattern token_tree tuple tuple_expression tuple_pattern""",
    NodeKind.LOOP: "for_expression for_in_clause for_in_statement for_statement range_clause",
    NodeKind.MEMBER: "attribute field_expression member_expression scoped_identifier selector_expression",
    NodeKind.NAME: "field_identifier identifier property_identifier shorthand_property_identifier",
    NodeKind.NUMBER: "float float_literal int_literal integer integer_literal number",
    NodeKind.OPERATION: "binary_expression binary_operator boolean_operator comparison_operator",
    NodeKind.PAIR: "keyed_element keyword_argument pair",
    NodeKind.RAISE: "raise_statement throw_statement",
    NodeKind.RETURN: "return_expression return_statement",
    NodeKind.STRING: "interpreted_string_literal raw_string_literal regex string string_literal template_string",
    NodeKind.SWITCH: "expression_switch_statement match_expression match_statement switch_statement",
    NodeKind.UNARY: "negative_literal not_operator unary_expression unary_operator",
    NodeKind.WRAPPER: """as_expression await await_expression case_pattern computed_property_name else_clause
        expression_statement literal_element match_pattern non_null_expression parenthesized_expression
        satisfies_expression""",
}
_KINDS = {node_type: kind for kind, node_types in _NODE_TYPES.items() for node_type in node_types.split()}
_CHARACTERS_PER_STEP = 200


class TooMuchWork(Exception):
    """The budget is spent."""


@dataclass
class StepBudget:
    """A limit on work. Every walk of a tree counts against it, so no input can take long."""

    steps: int

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise TooMuchWork

    @contextmanager
    def share(self, limit: int) -> Iterator[StepBudget]:
        """The budget for one file. The block ends quietly if the file turns out too long or too deep."""
        granted = min(limit, self.steps)
        share = StepBudget(granted)
        with suppress(TooMuchWork, RecursionError):
            yield share
        self.steps -= granted - share.steps


@dataclass
class SourceFile:
    grammar: Grammar
    budget: StepBudget
    scopes: dict[Code, dict[str, list[Code | None]]] = field(default_factory=dict)
    """A cache: for each scope, the values that each name is given."""


def read(grammar: Grammar, text: str, budget: StepBudget) -> Code:
    budget.spend(len(text) // 10)
    return Code(parse(grammar, text), None, SourceFile(grammar, budget))


class Code:
    """A node that knows its parent, since tree-sitter finds a parent only by a search from the root."""

    __slots__ = ("_node", "kind", "parent", "source", "type")

    def __init__(self, node: Node, parent: Code | None, source: SourceFile) -> None:
        self._node = node
        self.parent = parent
        self.source = source
        self.type = node.type
        self.kind = _KINDS.get(self.type, NodeKind.OTHER)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Code) and self._node == other._node

    def __hash__(self) -> int:
        return self._node.id

    @property
    def text(self) -> str:
        self.source.budget.spend(1 + (self._node.end_byte - self._node.start_byte) // _CHARACTERS_PER_STEP)
        return text_of(self._node)

    @property
    def lines(self) -> range:
        return range(self._node.start_point[0] + 1, self._node.end_point[0] + 2)

    @property
    def children(self) -> list[Code]:
        """Without comments and punctuation."""
        self.source.budget.spend(1 + self._node.child_count)
        return [Code(child, self, self.source) for child in self._node.named_children if not child.is_extra]

    @property
    def operator(self) -> str:
        self.source.budget.spend(1 + self._node.child_count)
        return " ".join(child.type for child in self._node.children if not child.is_named)

    def part(self, *fields: str) -> Code | None:
        """The first of these fields that the node has."""
        for name in fields:
            child = self._node.child_by_field_name(name)
            if child:
                return Code(child, self, self.source).bare
        return None

    def text_at(self, *fields: str) -> str:
        part = self.part(*fields)
        return part.text if part else ""

    @property
    def bare(self) -> Code:
        """Without parentheses, casts and the like."""
        if self.type == "composite_literal":
            return self.part("body") or self
        if self.kind is not NodeKind.WRAPPER and self.type != "expression_list":
            return self
        children = self.children
        holds_one_value = len(children) == 1 or self.type in ("as_expression", "satisfies_expression")
        return children[0].bare if children and holds_one_value else self

    def walk(self, enters: Callable[[Code], bool] = lambda _: True) -> Iterator[Code]:
        waiting = [self]
        while waiting:
            code = waiting.pop()
            yield code
            waiting += filter(enters, reversed(code.children))

    def ancestors(self) -> Iterator[Code]:
        code = self.parent
        while code:
            self.source.budget.spend(1)
            yield code
            code = code.parent

    def enclosing(self, *kinds: NodeKind) -> Code | None:
        return next((ancestor for ancestor in self.ancestors() if ancestor.kind in kinds), None)

    @property
    def name(self) -> str:
        """What a function or class is called, or the last word of `a.b.c` or `a.b.c()`."""
        if self.kind is NodeKind.NAME:
            return self.text
        if self.kind is NodeKind.STRING:
            return self.text.strip("\"'")
        if self.kind is NodeKind.CALL:
            return self.callee.name if self.callee else ""
        own_name = self.text_at("name", "attribute", "property", "field")
        if not own_name and self.kind is NodeKind.FUNCTION:
            return self._stored_name
        return own_name

    @property
    def _stored_name(self) -> str:
        """The `f` of `f = lambda: 1` and `{f: () => 1}`."""
        holder = next((ancestor for ancestor in self.ancestors() if ancestor.kind is not NodeKind.WRAPPER), None)
        if not holder or holder.kind not in (NodeKind.ASSIGNMENT, NodeKind.PAIR):
            return ""
        return holder.target.name if holder.target else ""

    @property
    def callee(self) -> Code | None:
        return self.part("function", "constructor", "macro")

    @property
    def arguments(self) -> list[Code]:
        holder = self.children[-1] if self.type == "macro_invocation" else self.part("arguments")
        return [argument.bare for argument in holder.children] if holder else []

    @property
    def operands(self) -> list[Code]:
        """A call's arguments and receiver, or the children of anything else."""
        if self.kind is not NodeKind.CALL:
            return self.children
        receiver = self.receiver
        return [*self.arguments, receiver] if receiver else self.arguments

    @property
    def receiver(self) -> Code | None:
        """The `a` of `a.b`, `a.b()` and `a[b]`."""
        if self.kind is NodeKind.CALL:
            return self.callee.receiver if self.callee else None
        if self.kind in (NodeKind.MEMBER, NodeKind.INDEX):
            return self.part("object", "operand", "value", "path")
        return None

    @property
    def target(self) -> Code | None:
        """What is assigned to, or the key of a pair."""
        return self.part("left", "name", "key", "pattern", "property", "argument")

    @property
    def value(self) -> Code | None:
        """What is assigned, returned or looped over."""
        if self.kind is NodeKind.RETURN:
            return next((child.bare for child in self.children), None)
        return self.part("right", "value")

    @property
    def statements(self) -> list[Code]:
        """Those of a block. Anything else is its own one statement."""
        code = self.bare
        if code.kind is not NodeKind.BLOCK:
            return [code]
        return [statement for child in code.children for statement in child.statements]

    @property
    def parameters(self) -> list[str]:
        holder = self.part("parameters", "parameter")
        if not holder:
            return []
        parts = holder.walk(lambda code: code.type not in ("type", "type_annotation"))
        names = [part.text for part in parts if part.type in ("identifier", "shorthand_property_identifier_pattern")]
        return [name for name in names if name not in ("self", "cls")]
