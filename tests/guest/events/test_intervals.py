# SPDX-License-Identifier: GPL-2.0-or-later
"""Time ranges of real recordings, unfinished waits, and function names in tracepoint fields."""

import json
import re
import sys
from pathlib import Path

from harness import HAS_LOCK_TRACEPOINTS, GuestTest

MS = 10**6

# The first reader of a terminal holds a mutex while it sleeps, so the second blocks on that mutex.
BLOCK_THREADS = """
import os, threading, time
_, terminal = os.openpty()
lock = threading.Lock()
lock.acquire()
for target, args in [(os.read, (terminal, 1))] * 2 + [(lock.acquire, ())]:
    threading.Thread(target=target, args=args, daemon=True).start()
time.sleep(0.5)
os.kill(os.getppid(), 2)
time.sleep(60)
"""


class Intervals(GuestTest):
    def run_json(self, *args):
        return json.loads(self.run_kflame(*args, "--json").stdout)

    def test_range_inside_a_sleep_clips_its_weight(self):
        for command, event in [(["record", "--off-cpu"], "off-cpu"), (["record", "--wall"], "wall"),
                               (["trace", "record"], "syscalls")]:
            self.run_kflame(*command, "--", "sleep", 0.5)
            text = self.run_kflame("script", "-e", event, "-F", "time,period", "--ns").stdout
            weight, time = max((int(weight), float(time)) for time, weight in re.findall(r"([\d.]+): +(\d+)", text))
            middle = time + (-weight if event == "syscalls" else weight) / 2e9
            report = self.run_json("report", "-e", event, "--time", f"{middle:.3f},{middle + 0.1:.3f}")
            self.assertEqual(report["events"][0]["shown_weight"], 100 * MS)

    def test_waits_in_progress_at_the_end_are_counted(self):
        self.run_kflame("lock", "record", "--", sys.executable, "-c", BLOCK_THREADS)
        tables = self.run_json("lock", "report")
        for key in ("locks", "futexes") if HAS_LOCK_TRACEPOINTS else ("futexes",):
            unfinished = [row["max_ns"] for row in tables[key] if row["caller"] == "[unknown]"]
            self.assertGreater(max(unfinished, default=0), 250 * MS, tables[key])


class CodeFields(GuestTest):
    def test_functions_are_named_and_their_addresses_are_not_kept(self):
        self.run_kflame("record", "-a", "-e", "timer:hrtimer_start,kmem:kmalloc", "--", "sleep", 0.01)
        text = self.run_kflame("script", "-F", "event,trace").stdout
        self.assertIn("function=hrtimer_wakeup ", text)
        symbols = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
        call_sites = re.findall(r"call_site=(\S+)", text)
        self.assertTrue(call_sites)
        for call_site in call_sites:
            self.assertRegex(call_site, r"\+0x[0-9a-f]{1,5}$")
            self.assertIn(call_site.partition("+")[0], symbols)

    def test_functions_of_an_unloaded_module_are_named(self):
        self.run_kflame("record", "-e", "kmem:kmalloc", "--", "sh", "-c",
                        'insmod "$KFLAME_DRIVERS/lock_alloc_test.ko"; '
                        'echo 5 >/sys/module/lock_alloc_test/parameters/blocks; rmmod lock_alloc_test')
        self.assertEqual(self.run_kflame("script", "-F", "trace").stdout.count("call_site=leak_block+0x"), 5)
