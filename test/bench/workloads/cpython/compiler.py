"""Parses, compiles and saves modules of the standard library. Usage: compiler.py ROUNDS"""

import ast
import marshal
import os
import sys

MODULES = ["argparse", "_pydecimal", "inspect", "typing", "tarfile", "pydoc", "zipfile"]


def digest(module: str) -> tuple[int, int]:
    with open(os.path.join(os.path.dirname(ast.__file__), f"{module}.py"), "rb") as file:
        tree = ast.parse(file.read())
    code = marshal.loads(marshal.dumps(compile(tree, module, "exec")))
    return len(tree.body), len(code.co_code)


if __name__ == "__main__":
    for _ in range(int(sys.argv[1])):
        print([digest(module) for module in MODULES])
