# SPDX-License-Identifier: GPL-2.0-or-later
"""The base class of the tests. It runs the kflame executable that $KFLAME names."""

import hashlib
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

KFLAME = Path(os.environ.get("KFLAME", Path(__file__).parents[2] / "build/kflame")).resolve()


class CommandTest(unittest.TestCase):
    """Gives each test an empty temporary directory, which is kflame's working directory."""

    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_kflame(self, *args, data=None, status=0, **options):
        """Runs kflame with ARGS, asserts that it exits with STATUS, and returns the result.

        DATA is written to stdin, and saved in $KFLAME_SEEDS for the fuzzers if that is set. OPTIONS
        are passed to subprocess.run(). Both stdout and stderr must be valid UTF-8.
        """
        if data is None:
            options.setdefault("stdin", subprocess.DEVNULL)
        else:
            options["input"] = data.encode() if isinstance(data, str) else bytes(data)
            if "KFLAME_SEEDS" in os.environ:
                name = hashlib.sha1(options["input"]).hexdigest()
                Path(os.environ["KFLAME_SEEDS"], name).write_bytes(options["input"][:65536])
        options.setdefault("stdout", subprocess.PIPE)
        result = subprocess.run([KFLAME, *map(str, args)], cwd=self.directory, timeout=60,
                                stderr=subprocess.PIPE, **options)
        result.stdout, result.stderr = (result.stdout or b"").decode(), result.stderr.decode()
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def run_fold(self, data, *args):
        """Returns the output lines of `kflame fold ARGS`, with DATA on stdin."""
        return self.run_kflame("fold", *args, data=data).stdout.splitlines()

    def run_json(self, command, data, *args):
        """Returns the parsed output of `kflame COMMAND --json ARGS`, with DATA on stdin."""
        return json.loads(self.run_kflame(command, "--json", *args, data=data).stdout)

    def assert_fails(self, message, *args, status=1, **options):
        """Asserts that kflame exits with STATUS, with MESSAGE in stderr and an empty stdout."""
        result = self.run_kflame(*args, status=status, **options)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.stdout, "")

    def assert_stats_match_info(self, data: object) -> None:
        """Asserts that `info --stats` differs from `info` only in what depends on stacks."""
        expected, actual = self.run_json("info", data), self.run_json("info", data, "--stats")
        for counters in expected, *expected["events"]:
            del counters["unnamed"], counters["truncated"], counters["truncated_by"]
        self.assertLessEqual(set(actual.pop("notices")), set(expected.pop("notices")))
        self.assertEqual(actual, expected)

    def assert_handles_corruption(self, data, rng, iterations=60):
        """Asserts that `kflame fold` never crashes on ITERATIONS corrupted copies of DATA."""
        for _ in range(iterations):
            corrupted = bytearray(data)
            for _ in range(rng.randint(1, 12)):
                corrupted[rng.randrange(len(data))] = rng.choice([0, 1, 9, 64, 128, 255])
            result = subprocess.run([KFLAME, "fold"], input=corrupted, capture_output=True,
                                    timeout=60)
            self.assertIn(result.returncode, (0, 1))
            self.assertRegex(result.stderr, rb"\A(kflame: .*\n)*\Z")
