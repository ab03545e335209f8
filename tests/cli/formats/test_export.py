# SPDX-License-Identifier: GPL-2.0-or-later
"""The pprof, speedscope and Firefox Profiler output of `kflame export`, and pprof input."""

import base64
import collections
import gzip
import json
import random
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from command import CommandTest
from formats.test_text_formats import generate_recording
from recording import Recording

SPEEDSCOPE = Path(__file__).parents[3] / "node_modules/speedscope/dist/release/index.html"
GO_PROGRAM = """package main
import ("os"; "runtime"; "runtime/pprof")
var kept []byte
//go:noinline
func allocate() { kept = make([]byte, 1<<24) }
func main() { allocate(); runtime.GC(); runtime.GC(); pprof.WriteHeapProfile(os.Stdout) }
"""


class Export(CommandTest):
    def run_export(self, data, name):
        self.run_kflame("export", "-o", name, data=data)
        return (self.directory / name).read_bytes()

    def assert_stacks_match(self, exported_stacks, data):
        """Asserts that the (names, weight) pairs in EXPORTED_STACKS sum to DATA's stacks."""
        totals = collections.Counter()
        for names, weight in exported_stacks:
            totals[";".join(name.replace(";", ":") for name in names)] += weight
        self.assertCountEqual([f"{stack} {weight}" for stack, weight in totals.items()],
                              self.run_fold(data))

    def run_go(self, *args):
        return subprocess.run(["go", *args], cwd=self.directory, capture_output=True, check=True,
                              timeout=150).stdout

    def test_pprof_round_trips(self):
        for seed in range(5):
            data = generate_recording(seed)
            compressed = self.run_export(data, "out.pb.gz")
            for args in ("--kernel", "--with-tid"), ("--samples", ):
                self.assertEqual(self.run_fold(compressed, *args), self.run_fold(data, *args))
            self.assertEqual(self.run_fold(gzip.decompress(compressed)), self.run_fold(data))
        self.assertEqual(self.run_fold(self.run_export("a;b_[k] 3", "out"), "--kernel"),
                         ["a;b_[k] 3"])

    def test_corrupt_pprof_causes_no_crash(self):
        rng, pprof_data = (random.Random(1),
                           gzip.decompress(self.run_export(generate_recording(1), "out")))
        self.assert_fails("pprof profile is corrupt or truncated", "fold",
                          data=pprof_data[:len(pprof_data) // 2 + 1])
        self.assert_handles_corruption(pprof_data, rng)

    @unittest.skipUnless(shutil.which("go"), "needs go")
    def test_go_reads_pprof(self):
        self.run_export(Recording().add_sample(["main", "f(int)"], 30).add_sample(
            "main g", 10).add_sample("main g", 60), "out")
        table = self.run_go("tool", "pprof", "-top", "-unit=ns", "out").decode()
        self.assertEqual(re.findall(r"^ *(\d+)(?:ns)? .* (\d+)ns +\S+ +(.*)$", table, re.M),
                         [("70", "70", "g"), ("30", "30", "f(int)"), ("0", "100", "main")])

    @unittest.skipUnless(shutil.which("go"), "needs go")
    def test_go_heap_profile_is_read(self):
        (self.directory / "heap.go").write_text(GO_PROGRAM)
        data = self.run_go("run", "heap.go")
        self.assertIn(f"runtime.main;main.main;main.allocate {1 << 24}", self.run_fold(data))
        self.assertIn("runtime.main;main.main;main.allocate 1",
                      self.run_fold(data, "-e", "alloc_objects"))

    def test_speedscope_export_preserves_stacks(self):
        data = generate_recording(3)
        document = json.loads(self.run_export(data, "out.speedscope.json"))
        names = [frame["name"] for frame in document["shared"]["frames"]]
        self.assert_stacks_match(
            [([profile["name"].rsplit(" ", 1)[0], *(names[n] for n in stack)], weight)
             for profile in document["profiles"]
             for stack, weight in zip(profile["samples"], profile["weights"], strict=True)], data)

    @unittest.skipUnless(SPEEDSCOPE.exists() and shutil.which("chromium"),
                         "needs speedscope and chromium")
    def test_speedscope_opens_the_export(self):
        text = self.run_export(Recording(target="the job").add_sample("main f", 5),
                               "speedscope.json")
        loader = self.directory / "load.js"
        loader.write_text(
            f"speedscope.loadFileFromBase64('x', '{base64.b64encode(text).decode()}')")
        dom = subprocess.run([
            "chromium", "--headless", "--no-sandbox", "--disable-background-networking",
            "--enable-unsafe-swiftshader", "--allow-file-access-from-files",
            "--virtual-time-budget=5000", f"--user-data-dir={self.directory}/profile", "--dump-dom",
            f"{SPEEDSCOPE.as_uri()}#localProfilePath={loader}"
        ], capture_output=True, text=True, timeout=150, check=True).stdout
        self.assertIn("<title>the job - speedscope</title>", dom)
        self.assertIn("app 10/10", dom)

    def test_firefox_export_preserves_stacks(self):
        data, exported_stacks = generate_recording(4), []
        for thread in json.loads(self.run_export(data, "out.json"))["threads"]:
            for table in thread.values():
                for column in table.values() if isinstance(table, dict) else ():
                    self.assertTrue(not isinstance(column, list) or len(column) == table["length"])
            samples, stacks = thread["samples"], thread["stackTable"]
            self.assertEqual(samples["time"], sorted(samples["time"]))
            paths = []
            for prefix, frame in zip(stacks["prefix"], stacks["frame"]):
                name = thread["stringArray"][thread["funcTable"]["name"][thread["frameTable"]
                                                                         ["func"][frame]]]
                paths.append([*([thread["name"]] if prefix is None else paths[prefix]), name])
            exported_stacks += [(paths[stack], round(weight * 1e6))
                                for stack, weight in zip(samples["stack"], samples["weight"])]
        self.assert_stacks_match(exported_stacks, data)
