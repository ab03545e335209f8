# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads a real recording of each format version. Every later release must give the same output.

The recordings are never regenerated. Each comes from a different boot and machine than the test
runs on, and the binaries that it refers to no longer exist.
"""

import json
from pathlib import Path

from command import CommandTest

RECORDINGS_DIRECTORY = Path(__file__).parents[1] / "recordings"


class RecordingVersions(CommandTest):
    def test_version_1_gives_the_expected_output(self):
        path = RECORDINGS_DIRECTORY / "1.data"
        info = json.loads(self.run_kflame("info", "--json", path).stdout)
        lines = [f"{event['name']}: {line}" for event in info["events"]
                 for line in self.run_fold(None, "--lines", "--inline", "--kernel", "--with-tid",
                                           "--idle", "-e", event["name"], path)]
        self.assertEqual(lines, (RECORDINGS_DIRECTORY / "1.txt").read_text().splitlines())
        result = self.run_kflame("script", "-F", "comm,tid,cpu,time,event,trace", path)
        self.assertEqual((len(result.stdout.splitlines()), result.stderr), (info["samples"], ""))
        self.assertIn("filename=./old", result.stdout)
