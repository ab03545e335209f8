# SPDX-License-Identifier: GPL-2.0-or-later
"""generate.py SEED: prints the C source of the random call graph that tree.c runs."""

import random
import sys

LEVEL_COUNT = 26
FUNCTIONS_PER_LEVEL = 77
SAVED_REGISTERS = ["rbx, x19", "r12, x20", "r13, x21", "r14, x22", "r15, x23"]


def generate_function(rng: random.Random, name: str, callees: list[str]) -> str:
    """Returns a function that has one call site for each of `callees`."""
    lines = [f"char array[{rng.choice([8, 24, 72, 200])}];", "KEEP(array);"]
    lines += [f"CLOBBER({register});"
              for register in rng.sample(SAVED_REGISTERS, rng.randint(0, 4))]
    lines.append("if (*path == END_OF_PATH) return do_leaf_work();")
    lines += [f"if (*path % {len(callees)} == {index}) return {callee}(path + 1) + {index + 1};"
              for index, callee in enumerate(callees)]
    return "\n\t".join([f"FRAME long {name}(const unsigned char *path)\n{{", *lines, "return 0;\n}"])


def main() -> None:
    rng = random.Random(int(sys.argv[1]))
    levels = [[f"level_{level}_function_{rng.getrandbits(32):x}"
               for _ in range(FUNCTIONS_PER_LEVEL)] for level in range(LEVEL_COUNT)]
    # The last level calls the first, so a path can have any length.
    functions = [(name, rng.sample(levels[(level + 1) % LEVEL_COUNT], rng.randint(2, 4)))
                 for level, names in enumerate(levels) for name in names]
    rng.shuffle(functions)
    print('#include "tree/tree.h"')
    for name, _ in functions:
        print(f"long {name}(const unsigned char *path);")
    for name, callees in [("call_root", rng.sample(levels[0], 4)), *functions]:
        print(generate_function(rng, name, callees))


if __name__ == "__main__":
    main()
