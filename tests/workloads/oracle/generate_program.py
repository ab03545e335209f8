# SPDX-License-Identifier: GPL-2.0-or-later
"""generate_program.py SEED: prints a program that is valid as both C and C++. See runtime.h."""

import random
import sys

LEVEL_COUNT = 6
FUNCTIONS_PER_LEVEL = 6

PRELUDE = """#include "runtime.h"
#ifdef __cplusplus
#define CATCH_EXCEPTION(call) jmp_buf *const outer_target = longjmp_target; \\
	try { KEEP(call); } catch (unsigned long) { longjmp_target = outer_target; }
extern "C" {
#endif"""
FRAME_LAYOUTS = [
    "",
    "char array[24]; KEEP(array);",
    "char array[5000]; KEEP(array);",
    "char array[64] __attribute__((aligned(256))); KEEP(array);",
    "KEEP(__builtin_alloca(value % 256 + 1));",
    "char array[64] __attribute__((aligned(64))); KEEP(array); KEEP(__builtin_alloca(value % 64 + 1));",
    "CLOBBER(rbx, x19); CLOBBER(r12, x20);",
    "WITH_CLEANUP;",
    "WITH_CLEANUP; KEEP(__builtin_alloca(value % 256 + 1));",
]
CALL_FORMS = ["return {}(next);", "return {}(next) + 1;", "return {}(next) + 1;",
              "CATCH_EXCEPTION({}(next)); return 0;", "CATCH_LONGJMP({}(next)); return 0;"]
LEAF_CALLS = ["oracle_compute", "oracle_throw", "oracle_longjmp", "oracle_raise", "oracle_syscall",
              "oracle_sort"]


def generate_function(rng: random.Random, level: int, index: int) -> str:
    """Returns a function that calls only the next level, so an omitted caller yields a false edge."""
    if level == LEVEL_COUNT - 1:
        callees = [LEAF_CALLS[index], rng.choice(LEAF_CALLS)]
    else:
        indexes = index, rng.randrange(FUNCTIONS_PER_LEVEL)
        callees = [f"oracle_{level + 1}_{callee_index}" for callee_index in indexes]
    first, second = (rng.choice(CALL_FORMS).format(callee) for callee in callees)
    return f"""FUNCTION oracle_{level}_{index}(unsigned long value)
{{
	unsigned long next = get_next_random(value);
	{rng.choice(FRAME_LAYOUTS)}
	if (next >> 63) {{ {first} }}
	{second}
}}"""


def main() -> None:
    rng = random.Random(int(sys.argv[1]))
    print(PRELUDE)
    for level in reversed(range(LEVEL_COUNT)):
        for index in range(FUNCTIONS_PER_LEVEL):
            print(generate_function(rng, level, index))
    print("FUNCTION oracle_dispatch(unsigned long value)\n{")
    for index in range(FUNCTIONS_PER_LEVEL):
        print(f"\tif (value % {FUNCTIONS_PER_LEVEL} == {index}) {{ CATCH_EXCEPTION(oracle_0_{index}(value)); }}")
    print("\treturn 0;\n}\n#ifdef __cplusplus\n}\n#endif")


if __name__ == "__main__":
    main()
