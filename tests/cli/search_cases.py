# SPDX-License-Identifier: GPL-2.0-or-later
"""Search queries for which the SVG, the HTML report and the TUI must give the same result."""

# The weights sum to 100, so each is also a percentage.
STACKS = """\
main;Vec::operator[] 1
main;f(int) 2
main;gzip+0x4710 4
main;wait;[preempted] 8
main;fint 16
main;gzipp0x4710;LEAF 32
main;a.c;f(int) 5
main;abc 7
main;operator|| 10
main;op(<b>, (x) 15
"""

# Maps each query to the percentage of the weight that it matches, or to None if it is invalid.
QUERIES = {
    "operator[]": 1, "vec::operator[]": 1, "f(int)": 7, "gzip+0x4710": 4, "[preempted]": 8,
    "[truncated]": 0, "[jit]+0x10": 0, "operator||": 10, "op(<": 15, "a.c": 5, "(a.c)": 12,
    "leaf": 32, "Leaf": 0, r"^\Seaf|^abc$": 39, "^[fg]i": 16, "all": 0, "main": 100, "x(": None,
}
