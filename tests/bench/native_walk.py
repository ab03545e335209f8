# SPDX-License-Identifier: GPL-2.0-or-later
"""Times the module's user stack walk and a frame-pointer walk on the host's processor."""

import sys

from .formats import print_row
from .profilers import run_command

CALL_COUNT = 2000000

print_row("Workload", "Caches", "kflame", "Frame pointers")
print_row("---", "---", "---:", "---:")
for shape in "mostly-new", "deep":
    # The first line of the output is the workload's own.
    columns = [run_command(sys.argv[1] + suffix, shape, "user", "0", str(CALL_COUNT)).split()[1:]
               for suffix in ("", "-fp")]
    for state, *nanoseconds in zip(("warm", "evicted"), *columns):
        print_row(shape, state, *(f"{value} ns" for value in nanoseconds))
