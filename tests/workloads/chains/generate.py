# SPDX-License-Identifier: GPL-2.0-or-later
"""generate.py SEED: prints the C source of the call chains that chains.c runs."""

import random
import sys

FUNCTION_COUNT = 200

# Seed 0 is the benchmark's: 4,096 chains that branch throughout their length, with simple frames.
BENCHMARK_SEED = 0
BENCHMARK_FAN_OUTS = [1, 2, 1, 2, 1, 2, 1] * 4

SAVED_REGISTERS = ["rbx, x19", "rbp, x24", "r12, x20", "r13, x21", "r14, x22", "r15, x23"]


def generate_chains(seed: int) -> list[tuple[str, ...]]:
    """Returns each chain's function names, from main's callee to do_work."""
    rng = random.Random(seed)
    names = [f"f{i}" for i in range(FUNCTION_COUNT)]
    chains: list[tuple[str, ...]] = [()]
    if seed == BENCHMARK_SEED:
        for fan_out in BENCHMARK_FAN_OUTS:
            chains = [(*chain, name) for chain in chains for name in rng.sample(names, fan_out)]
    else:
        # Chains with a common prefix or suffix expose stale entries in the unwinder's cache.
        for _ in range(300):
            prefix, suffix = rng.choice(chains), rng.choice(chains)
            middle = rng.choices(names, k=rng.randint(1, 12))
            chains.append((*prefix[: rng.randint(0, 30)], *middle, *suffix[rng.randint(0, 30) :]))
    return [(*chain, "do_work") for chain in chains]


def generate_frame(rng: random.Random, is_simple: bool) -> list[str]:
    """Returns statements that set the size, alignment and saved registers of a frame."""
    size = rng.choice([8, 24, 72] if is_simple else [8, 24, 200, 5000, 40000])
    align = 8 if is_simple else rng.choice([8, 8, 8, 64, 512])
    lines = [f"char array[{size}] __attribute__((aligned({align})));", "KEEP(array);"]
    uses_alloca = not is_simple and rng.random() < 0.2
    if uses_alloca:
        lines.append("KEEP(__builtin_alloca(value % 512 + 1));")
    needs_rbp = is_simple or uses_alloca or align > 16
    unused_registers = [name for name in SAVED_REGISTERS if "rbp" not in name or not needs_rbp]
    for name in rng.sample(unused_registers, rng.randint(0, 4)):
        lines.append(f"CLOBBER({name});")
    return lines


def main() -> None:
    seed = int(sys.argv[1])
    rng = random.Random(seed)
    print('#include "chains/chains.h"\n#include "workload.h"')
    for i in range(FUNCTION_COUNT):
        print(f"FRAME long f{i}(const struct step *next_step, long value)")
        print("{", *generate_frame(rng, seed == BENCHMARK_SEED), sep="\n\t")
        print("\treturn next_step->call(next_step + 1, value) + 1;\n}")
    print("const struct step *const chains[] = {")
    for chain in generate_chains(seed):
        print("\t(const struct step[]){", *(f"{{ {name} }}," for name in chain), "},")
    print("};\nconst unsigned int nr_chains = sizeof(chains) / sizeof(*chains);")


if __name__ == "__main__":
    main()
