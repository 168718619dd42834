"""Translate Bril JSON (core, float and memory) to LLVM IR, one operation to one.

usage: bril_to_llvm.py PROGRAM.json [ARG...]

The function `run` passes the arguments to `@main` through volatile loads, so that LLVM cannot
propagate them as constants. `print` adds its operands to a checksum, which `run` returns. `alloc`
and `free` call the external functions `heap` and `release`.
"""

import json
import struct
import sys
from pathlib import Path
from typing import Any

JsonObject = dict[str, Any]
# A primitive type's name, `{"ptr": ...}`, or `None` for the return type of a void function.
BrilType = str | JsonObject | None

PRIMITIVE_TYPES = {"int": "i64", "bool": "i1", "float": "double", None: "void"}
CASTS_TO_I64 = {"i1": "zext", "double": "bitcast", "ptr": "ptrtoint"}
BINARY_OPCODES = {
    "add": "add", "sub": "sub", "mul": "mul", "div": "sdiv", "and": "and", "or": "or",
    "eq": "icmp eq", "lt": "icmp slt", "gt": "icmp sgt", "le": "icmp sle", "ge": "icmp sge",
    "fadd": "fadd", "fsub": "fsub", "fmul": "fmul", "fdiv": "fdiv",
    "feq": "fcmp oeq", "flt": "fcmp olt", "fgt": "fcmp ogt", "fle": "fcmp ole", "fge": "fcmp oge",
}  # fmt: skip
RUNTIME = """
@sum = global i64 0
declare noalias ptr @heap(i64)
declare void @release(ptr)
define void @emit(i64 %v) noinline {
  %a = load volatile i64, ptr @sum
  %b = add i64 %a, %v
  store volatile i64 %b, ptr @sum
  ret void
}"""


def translate_type(bril_type: BrilType) -> str:
    return "ptr" if isinstance(bril_type, dict) else PRIMITIVE_TYPES[bril_type]


def format_constant(bril_type: BrilType, value: str | float) -> str:
    if bril_type == "float":
        return "0x" + struct.pack(">d", float(value)).hex().upper()
    if bril_type == "bool":
        return str(value).lower()
    return str(int(value))


class FunctionTranslator:
    """Translates one function. Each variable is an `alloca`, which `mem2reg` can promote."""

    def __init__(self, function: JsonObject, return_types: dict[str, str]) -> None:
        self.function = function
        self.return_types = return_types
        self.lines: list[str] = []
        self.variable_types: dict[str, str] = {}
        for parameter in function.get("args", []):
            self.variable_types[parameter["name"]] = translate_type(parameter["type"])
        for instr in function["instrs"]:
            if "dest" in instr:
                self.variable_types[instr["dest"]] = translate_type(instr["type"])

    def translate_function(self) -> str:
        for variable, llvm_type in self.variable_types.items():
            self.lines.append(f'%"v.{variable}" = alloca {llvm_type}')
        parameters = [parameter["name"] for parameter in self.function.get("args", [])]
        for parameter in parameters:
            self.emit_assignment(parameter, f'%"a.{parameter}"')
        for instr in self.function["instrs"]:
            self.translate_instruction(instr)

        name = self.function["name"]
        return_type = self.return_types[name]
        self.lines.append("ret void" if return_type == "void" else "unreachable")
        signature = ", ".join(f'{self.variable_types[each]} %"a.{each}"' for each in parameters)
        header = f'define internal {return_type} @"f.{name}"({signature}) {{'
        return "\n".join([header, "entry:", *self.lines, "}"])

    def translate_instruction(self, instr: JsonObject) -> None:
        if "label" in instr:
            self.lines += [f'br label %"l.{instr["label"]}"', f'"l.{instr["label"]}":']
            return
        args = instr.get("args", [])
        types = [self.variable_types[arg] for arg in args]
        values = [self.emit_variable_load(arg) for arg in args]
        if "dest" in instr:
            self.emit_assignment(instr["dest"], self.translate_value(instr, types, values))
        else:
            self.translate_effect(instr, types, values)

    def translate_value(self, instr: JsonObject, types: list[str], values: list[str]) -> str:
        """Translate a value operation on operands `values` of `types`, and return its result."""
        match instr["op"]:
            case opcode if opcode in BINARY_OPCODES:
                operands = f"{types[0]} {values[0]}, {values[1]}"
                return self.emit_value(f"{BINARY_OPCODES[opcode]} {operands}")
            case "const":
                return format_constant(instr["type"], instr["value"])
            case "id":
                return values[0]
            case "not":
                return self.emit_value(f"xor i1 {values[0]}, true")
            case "call":
                return self.emit_value(self.format_call(instr, types, values))
            case "alloc":
                return self.emit_value(f"call ptr @heap(i64 {values[0]})")
            case "ptradd":
                return self.emit_value(f"getelementptr i64, ptr {values[0]}, i64 {values[1]}")
            case "load":
                return self.emit_value(f"load {translate_type(instr['type'])}, ptr {values[0]}")
            case opcode:
                sys.exit(f"unsupported operation `{opcode}`")

    def translate_effect(self, instr: JsonObject, types: list[str], values: list[str]) -> None:
        """Translate an effect operation on operands `values` of `types`."""
        labels = [f'label %"l.{label}"' for label in instr.get("labels", [])]
        match instr["op"]:
            case "jmp":
                self.emit_terminator(f"br {labels[0]}")
            case "br":
                self.emit_terminator(f"br i1 {values[0]}, {labels[0]}, {labels[1]}")
            case "ret":
                self.emit_terminator(f"ret {types[0]} {values[0]}" if values else "ret void")
            case "call":
                self.lines.append(self.format_call(instr, types, values))
            case "print":
                for llvm_type, value in zip(types, values):
                    self.emit_checksum_update(llvm_type, value)
            case "free":
                self.lines.append(f"call void @release(ptr {values[0]})")
            case "store":
                self.lines.append(f"store {types[1]} {values[1]}, ptr {values[0]}")
            case "nop":
                pass
            case opcode:
                sys.exit(f"unsupported operation `{opcode}`")

    def format_call(self, instr: JsonObject, types: list[str], values: list[str]) -> str:
        callee = instr["funcs"][0]
        args = ", ".join(f"{llvm_type} {value}" for llvm_type, value in zip(types, values))
        return f'call {self.return_types[callee]} @"f.{callee}"({args})'

    def emit_value(self, instruction: str) -> str:
        """Append `instruction`, and return the new virtual register that it defines."""
        register = f"%t{len(self.lines)}"
        self.lines.append(f"{register} = {instruction}")
        return register

    def emit_variable_load(self, variable: str) -> str:
        return self.emit_value(f'load {self.variable_types[variable]}, ptr %"v.{variable}"')

    def emit_assignment(self, variable: str, value: str) -> None:
        self.lines.append(f'store {self.variable_types[variable]} {value}, ptr %"v.{variable}"')

    def emit_terminator(self, instruction: str) -> None:
        """Append `instruction`, and start an unreachable block for any code that follows it."""
        self.lines += [instruction, f"dead{len(self.lines)}:"]

    def emit_checksum_update(self, llvm_type: str, value: str) -> None:
        if llvm_type in CASTS_TO_I64:
            value = self.emit_value(f"{CASTS_TO_I64[llvm_type]} {llvm_type} {value} to i64")
        self.lines.append(f"call void @emit(i64 {value})")


def generate_entry_point(main_function: JsonObject, args: list[str]) -> list[str]:
    """Return the lines that define `run`, and the globals that contain `args`."""
    definitions = []
    loads = []
    operands = []
    for index, (parameter, arg) in enumerate(zip(main_function.get("args", []), args, strict=True)):
        llvm_type = translate_type(parameter["type"])
        initialiser = format_constant(parameter["type"], arg)
        definitions.append(f"@arg{index} = global {llvm_type} {initialiser}")
        loads.append(f"%a{index} = load volatile {llvm_type}, ptr @arg{index}")
        operands.append(f"{llvm_type} %a{index}")
    call = f'call {translate_type(main_function.get("type"))} @"f.main"({", ".join(operands)})'
    body = [*loads, call, "%s = load i64, ptr @sum", "ret i64 %s"]
    return [*definitions, "define i64 @run() {", *body, "}"]


def translate_program(program: JsonObject, args: list[str]) -> str:
    functions = {function["name"]: function for function in program["functions"]}
    return_types = {name: translate_type(each.get("type")) for name, each in functions.items()}
    parts = [RUNTIME]
    for function in functions.values():
        parts.append(FunctionTranslator(function, return_types).translate_function())
    return "\n".join(parts + generate_entry_point(functions["main"], args))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(translate_program(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2:]))
