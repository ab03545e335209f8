# SPDX-License-Identifier: GPL-2.0-or-later
"""Commands that run the distribution's programs. Each one's work is proportional to its size."""

from collections.abc import Callable
from pathlib import Path

CXX_PRELUDE = """
template <class T> struct Tree {
    T key;
    Tree *child[2];
    Tree *find(const T &k) { return key == k ? this : child[key < k]->find(k); }
    template <class F> void each(F f) { for (Tree *c : child) if (c) c->each(f); f(key); }
};
"""

CXX_UNIT = """
struct Key@ {
    long part[@ % 3 + 2];
    bool operator==(const Key@ &o) const { return part[0] == o.part[0] && part[1] == o.part[1]; }
    bool operator<(const Key@ &o) const { return part[0] * @ < o.part[1]; }
};
long sum@(Tree<Key@> *tree, Key@ key)
{
    long sum = 0;
    tree->find(key)->each([&](const Key@ &k) { for (long p : k.part) sum += p % (@ + 3); });
    return sum;
}
"""

PYTHON = """
import json, re, sys
for round in range(int(sys.argv[1])):
    rows = [{"id": i, "name": f"row {i * 7919 % 1000}", "tags": [i % 7] * 3} for i in range(1500)]
    rows = sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"])
    sum(len(re.sub(r"[0-9]+", lambda m: hex(int(m[0])), row["name"])) for row in rows)
"""

SQL = """
CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, kind INTEGER);
CREATE INDEX by_name ON t(name);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
INSERT INTO t SELECT i, printf('row %d', i * 7919 % 100003), i % 97 FROM n;
SELECT count(*) FROM (SELECT a.kind, max(b.id) FROM t a JOIN t b USING (name) GROUP BY a.kind);
"""


def make_compiler_command(size: int, directory: Path) -> list[str]:
    source = directory / f"job{size}.cc"
    source.write_text(CXX_PRELUDE + "".join(CXX_UNIT.replace("@", str(i)) for i in range(size)))
    return ["/usr/bin/g++", "-O1", "-frandom-seed=1", "-c", "-o", f"{source}.o", str(source)]


def make_interpreter_command(size: int, directory: Path) -> list[str]:
    return ["/usr/bin/python3", "-S", "-c", PYTHON, str(size)]


def make_database_command(size: int, directory: Path) -> list[str]:
    return ["/usr/bin/sqlite3", ":memory:", SQL.format(rows=size * 2500)]


PROGRAMS: dict[str, Callable[[int, Path], list[str]]] = {
    "g++": make_compiler_command,
    "python3": make_interpreter_command,
    "sqlite3": make_database_command,
}
