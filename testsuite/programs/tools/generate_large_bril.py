"""Print a large, terminating, pseudo-random Bril program as JSON.

usage: generate_large_bril.py STATEMENT_COUNT FUNCTION_COUNT [SEED]

The statements are divided evenly among the functions: arithmetic, constants, copies, dead
assignments, branches and counted loops. The program takes one argument, `n`. No value overflows.
"""

from __future__ import annotations

import argparse
import itertools
import json
import random
from dataclasses import dataclass
from typing import Any

VARIABLES = [f"v{index}" for index in range(24)]
PRINTED_VARIABLES = VARIABLES[:8]
MAX_BRANCH_DEPTH = 3
MAX_LOOP_DEPTH = 2
MAX_COMPOUND_SIZE = 24

JsonObject = dict[str, Any]


@dataclass
class Binary:
    opcode: str
    left: Expression
    right: Expression


# A variable name, an integer literal, or an operation.
Expression = str | int | Binary


@dataclass
class Assign:
    target: str
    value: Expression


@dataclass
class Print:
    variable: str


@dataclass
class IfLess:
    left: str
    right: str
    then_body: list[Statement]
    else_body: list[Statement]


@dataclass
class CountedLoop:
    """A loop whose induction variable counts from 0 to `n`."""

    induction_variable: str
    body: list[Statement]


Statement = Assign | Print | IfLess | CountedLoop


def generate_statements(rng: random.Random, count: int, depth: int) -> list[Statement]:
    """Return `count` statements, including nested ones, at nesting depth `depth`."""
    statements: list[Statement] = []
    while count > 0:
        sample = rng.random()
        target, left, right = rng.choices(VARIABLES, k=3)
        can_nest = count > 8
        size = 1
        if sample < 0.12 and depth < MAX_BRANCH_DEPTH and can_nest:
            size = rng.randint(4, min(count, MAX_COMPOUND_SIZE))
            then_body = generate_statements(rng, size // 2, depth + 1)
            else_body = generate_statements(rng, size - size // 2 - 1, depth + 1)
            statements.append(IfLess(left, right, then_body, else_body))
        elif sample < 0.16 and depth < MAX_LOOP_DEPTH and can_nest:
            size = rng.randint(4, min(count, MAX_COMPOUND_SIZE))
            body = generate_statements(rng, size - 1, depth + 1)
            statements.append(CountedLoop(f"i{depth}", body))
        elif sample < 0.22:
            statements.append(Assign(target, rng.randint(0, 99)))
        elif sample < 0.30:
            statements.append(Assign(target, left))
        elif sample < 0.33:
            statements.append(Print(left))
        else:
            operands: list[Expression] = [right, right, "n", rng.randint(1, 99)]
            operand = rng.choice(operands)
            value = Binary(rng.choice(["add", "sub"]), left, operand)
            # The division by two bounds the values, whatever the length of the program.
            statements.append(Assign(target, Binary("div", value, 2)))
        count -= size
    return statements


def generate_function_body(rng: random.Random, statement_count: int) -> list[Statement]:
    # Initial values that depend on `n` prevent constant folding of the whole function.
    prologue = [Assign(name, Binary("add", "n", index)) for index, name in enumerate(VARIABLES)]
    epilogue = [Print(name) for name in PRINTED_VARIABLES]
    return [*prologue, *generate_statements(rng, statement_count, 0), *epilogue]


class BrilEmitter:
    """Lowers statements to Bril instructions."""

    def __init__(self) -> None:
        self.instrs: list[JsonObject] = []
        self.name_indices = itertools.count()

    def generate_name(self, prefix: str) -> str:
        return f"{prefix}{next(self.name_indices)}"

    def emit_value(self, opcode: str, dest: str, bril_type: str = "int", **fields: object) -> str:
        self.instrs.append({"op": opcode, "dest": dest, "type": bril_type, **fields})
        return dest

    def emit_effect(self, opcode: str, **fields: object) -> None:
        self.instrs.append({"op": opcode, **fields})

    def emit_label(self, label: str) -> None:
        self.instrs.append({"label": label})

    def emit_expression(self, expression: Expression, dest: str | None = None) -> str:
        """Return the variable that contains the result, which is `dest` if that is given."""
        if isinstance(expression, str):
            return self.emit_value("id", dest, args=[expression]) if dest else expression
        dest = dest or self.generate_name("t")
        if isinstance(expression, int):
            return self.emit_value("const", dest, value=expression)
        args = [self.emit_expression(expression.left), self.emit_expression(expression.right)]
        return self.emit_value(expression.opcode, dest, args=args)

    def emit_branch_if_less(self, left: str, right: str) -> str:
        """Branch on `left < right`, start the true successor, and return the false one's label."""
        true_label = self.generate_name("l")
        false_label = self.generate_name("l")
        condition = self.emit_value("lt", self.generate_name("t"), "bool", args=[left, right])
        self.emit_effect("br", args=[condition], labels=[true_label, false_label])
        self.emit_label(true_label)
        return false_label

    def emit_statements(self, statements: list[Statement]) -> None:
        for statement in statements:
            # The join block of a branch, or the header of a loop.
            label = self.generate_name("l")
            match statement:
                case Assign(target, value):
                    self.emit_expression(value, target)
                case Print(variable):
                    self.emit_effect("print", args=[variable])
                case IfLess(left, right, then_body, else_body):
                    else_label = self.emit_branch_if_less(left, right)
                    self.emit_statements(then_body)
                    self.emit_effect("jmp", labels=[label])
                    self.emit_label(else_label)
                    self.emit_statements(else_body)
                    self.emit_label(label)
                case CountedLoop(induction_variable, body):
                    self.emit_expression(0, induction_variable)
                    self.emit_label(label)
                    exit_label = self.emit_branch_if_less(induction_variable, "n")
                    self.emit_statements(body)
                    self.emit_expression(Binary("add", induction_variable, 1), induction_variable)
                    self.emit_effect("jmp", labels=[label])
                    self.emit_label(exit_label)

    def lower_body(self, body: list[Statement]) -> list[JsonObject]:
        self.instrs = []
        self.emit_statements(body)
        return self.instrs


def generate_program(rng: random.Random, statement_count: int, function_count: int) -> JsonObject:
    emitter = BrilEmitter()
    parameters = [{"name": "n", "type": "int"}]
    functions: list[JsonObject] = []
    for index in range(function_count):
        instrs = emitter.lower_body(generate_function_body(rng, statement_count // function_count))
        functions.append({"name": f"f{index}", "args": parameters, "instrs": instrs})
    calls = [{"op": "call", "funcs": [function["name"]], "args": ["n"]} for function in functions]
    return {"functions": [*functions, {"name": "main", "args": parameters, "instrs": calls}]}


def main() -> None:
    parser = argparse.ArgumentParser(description="Print a large Bril program as JSON.")
    parser.add_argument("statement_count", type=int)
    parser.add_argument("function_count", type=int)
    parser.add_argument("seed", nargs="?", default="1")
    args = parser.parse_args()
    rng = random.Random(args.seed)
    print(json.dumps(generate_program(rng, args.statement_count, args.function_count)))


if __name__ == "__main__":
    main()
