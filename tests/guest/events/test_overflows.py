# SPDX-License-Identifier: GPL-2.0-or-later
"""Counter overflows in NMIs, from a PMU driver that supplies known periods and precise addresses."""

import math
from pathlib import Path

from harness import BIN, KFLAME, GuestTest, get_workload_argv, x86_only

PARAMETERS = Path("/sys/module/fake_pmu/parameters")
MAX_SAMPLE_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"
OVERFLOW_COUNT = 40
# A sample is charged at most 4 ms of the CPU's budget, so overflows this far apart are never skipped.
UNTHROTTLED_INTERVAL_US = 5000


@x86_only
class Overflows(GuestTest):
    def start_target(self, depth):
        self.load_driver("fake_pmu")
        self.target = self.start_process("taskset", "-c", 1,
                                         *get_workload_argv("call_stacks", "call_recursively", 0, depth))
        self.wait_until(self.is_target_spinning)

    def is_target_spinning(self):
        fields = Path(f"/proc/{self.target.pid}/stat").read_text().split()
        return fields[1] == "(call_stacks)" and int(fields[13]) > 20

    def get_function_address(self, name):
        offset = next(line.split()[0] for line in (BIN / "call_stacks.symbols").read_text().splitlines()
                      if line.split()[-1] == name)
        return int(Path(f"/proc/{self.target.pid}/maps").read_text().split("-")[0], 16) + int(offset, 16)

    def record_overflows(self, *options, count=OVERFLOW_COUNT, interval_us=UNTHROTTLED_INTERVAL_US):
        (PARAMETERS / "interval_us").write_text(str(interval_us))
        return self.run_command("taskset", "-c", 0, KFLAME, "record", "-a", "-C", 1, *options, "--",
                                "sh", "-c", f"echo {count} >{PARAMETERS}/trigger_count")

    def record_precise_stack(self, address):
        """Returns the only stack of a recording whose events all happened at that address."""
        (PARAMETERS / "precise_ip").write_text(str(address))
        self.record_overflows("-e", "fake/event=1/pp", "-c", 1000)
        [stack] = self.fold_samples()
        self.assertEqual(stack.value, OVERFLOW_COUNT)
        return stack

    def test_frequency_mode_weights_add_up_to_the_count(self):
        self.start_target(2)
        self.record_overflows("-e", "fake/event=1/")
        [stack] = self.fold_weights()
        self.assertEqual(stack.get_frames_from_main(), ("main", "call_recursively", "call_recursively", "spin"))
        self.assertEqual(stack.value, int((PARAMETERS / "total_count").read_text()))

    def test_precise_address_replaces_the_frame_of_its_function(self):
        self.start_target(1)
        self.assertEqual(self.record_precise_stack(self.get_function_address("spin")).get_frames_from_main(),
                         ("main", "call_recursively", "spin"))
        self.assertEqual(self.run_kflame("script", "-F", "ip,sym,symoff").stdout.count("spin+0x0\n"), OVERFLOW_COUNT)

    def test_precise_address_in_a_caller_removes_the_callee(self):
        self.start_target(1)
        self.assertEqual(self.record_precise_stack(self.get_function_address("call_recursively"))
                         .get_frames_from_main(),
                         ("main", "call_recursively"))

    def test_precise_address_outside_the_stack_has_no_caller(self):
        self.start_target(1)
        stack = self.record_precise_stack(self.get_function_address("call_leaf"))
        self.assertEqual((stack.truncated, stack.user), (True, ("call_leaf",)))
        self.assertEqual(self.read_info()["truncated_by"]["moved"], OVERFLOW_COUNT)

    def test_throttled_overflows_keep_their_weight(self):
        self.start_target(900)
        self.record_overflows("-e", "fake/event=1/", "-c", 1, "-m", 8192, count=2000, interval_us=0)
        weights = [int(text) for text in self.run_kflame("script", "-F", "period").stdout.split()]
        self.assertEqual(self.read_info()["lost"], 0)
        self.assertGreater(self.read_info()["throttled"], 0)
        # A sample of weight W was kept with probability 1/W, which adds W * (W - 1) to the variance.
        deviation = math.sqrt(sum(weight * (weight - 1) for weight in weights))
        self.assertAlmostEqual(sum(weights), 2000, delta=8 * deviation)

    def test_frequency_is_lowered_to_half_the_kernels_limit(self):
        self.start_target(1)
        self.write_setting(MAX_SAMPLE_RATE, 1000)
        result = self.record_overflows("-e", "fake/event=1/", "-F", 4000, count=1)
        self.assertIn("sampled at 500 Hz instead of 4000 Hz", result.stderr)
