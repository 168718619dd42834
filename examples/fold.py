"""A Bril pass with a deliberate bug, for trying `imp-opt --pass-cmd`.

It folds integer constants within each basic block. Python's `//` rounds toward negative infinity,
whereas Bril's `div` truncates toward zero, so it miscompiles inexact negative quotients.
"""

import json
import operator
import sys
from collections.abc import Callable
from typing import Any

OPERATORS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.floordiv,
}


def fold_constants(instrs: list[dict[str, Any]]) -> None:
    constants: dict[str, int] = {}
    for instr in instrs:
        if "label" in instr:
            constants.clear()
        operands = [constants[arg] for arg in instr.get("args", []) if arg in constants]
        if instr.get("op") in OPERATORS and len(operands) == 2 and operands[1] != 0:
            value = OPERATORS[instr["op"]](operands[0], operands[1])
            if abs(value) < 2**53:
                del instr["args"]
                instr.update(op="const", value=value)
        if instr.get("op") == "const" and instr["type"] == "int":
            constants[instr["dest"]] = instr["value"]
        elif "dest" in instr:
            constants.pop(instr["dest"], None)


if __name__ == "__main__":
    program = json.load(sys.stdin)
    for function in program["functions"]:
        fold_constants(function["instrs"])
    json.dump(program, sys.stdout)
