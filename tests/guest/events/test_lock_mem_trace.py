# SPDX-License-Identifier: GPL-2.0-or-later
"""The lock, mem and trace commands, on workloads with known event counts."""

import json
import os
import platform
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from harness import BIN, BUILD, HAS_LOCK_TRACEPOINTS, KFLAME, GuestTest, get_workload_argv, needs_lock_tracepoints

shutil.copy(BUILD / "libkflame-malloc.so", BIN)

IS_RT = "PREEMPT_RT" in platform.version()
# Without paravirtual spinlocks, a guest's spinlocks do not queue.
SPINLOCKS_QUEUE = os.cpu_count() > 2 and " hypervisor" not in Path("/proc/cpuinfo").read_text()
MIB = 1 << 20


def get_event_loop_args(name, count):
    return ["--", *get_workload_argv("event_loops", name, count)]


def get_driver_args(action, count):
    return ["--", "taskset", "1", "sh", "-c", f"echo {count} >/sys/module/lock_alloc_test/parameters/{action}"]


class TraceCommandTest(GuestTest):
    def read_tables(self, command, *args):
        """Runs `command` with --json, live or on a recording, and returns its tables."""
        self.run_kflame(*command.split(), "--json", "-o", "view.json", *args)
        tables = json.loads(Path("view.json").read_text())
        self.assertEqual(tables["lost"], 0)
        return tables

    def find_row(self, rows, key, prefix):
        matches = [row for row in rows if row[key].startswith(prefix)]
        self.assertEqual(len(matches), 1, rows)
        return matches[0]

    def assert_near(self, value, expected):
        self.assertAlmostEqual(value / expected, 1, delta=0.05)

    def run_with_stopped_recorder(self, command, *args, workload_argv):
        """Runs `workload_argv` while the recorder is stopped, so that a small ring overflows."""
        recorder = self.start_process(KFLAME, *command.split(), "-m", 64, *args, "--", "sh", "-c",
                                      f"kill -STOP $PPID; {' '.join(workload_argv)}; kill -CONT $PPID")
        return self.wait_for_exit(recorder)


class Trace(TraceCommandTest):
    def test_each_call_prints_one_decoded_line(self):
        lines = self.run_kflame("trace", *get_event_loop_args("make_syscalls", 30)).stdout.splitlines()
        self.assertRegex(lines[0], rf'^ +[\d.]+ \( *[\d.]+ ms\): event_loops/\d+ execve\("{BIN}/event_loops", .* = 0$')
        self.assertRegex(lines[-1], r"exit_group\(0\) = \?$")
        failure = r'openat(AT_FDCWD, "/no/such \"file\"\x0a", 0, 0) = -1 ENOENT (No such file or directory)'
        calls = [line.split(": ", 1)[1].split(" ", 1)[1] for line in lines[-331:-1]]
        self.assertEqual(calls, ([calls[0]] * 10 + [failure]) * 30)
        self.assertRegex(calls[0], r"^getppid\(\) = \d+$")

    def test_summary_is_exact(self):
        rows = self.read_tables("trace -s", *get_event_loop_args("make_syscalls", 2000))["syscalls"]
        getppid, openat = self.find_row(rows, "syscall", "getppid"), self.find_row(rows, "syscall", "openat")
        self.assertEqual((getppid["calls"], getppid["errors"], getppid["comm"]), (20000, 0, "event_loops"))
        loader = self.find_row(self.read_tables("trace -s", *get_event_loop_args("make_syscalls", 0))["syscalls"],
                               "syscall", "openat")
        self.assertEqual(openat["errors"] - loader["errors"], 2000)
        self.assertTrue(0 < getppid["min_ns"] <= getppid["average_ns"] <= getppid["max_ns"])

    def test_summary_includes_a_cpu_that_went_offline(self):
        online = "/sys/devices/system/cpu/cpu1/online"
        self.addCleanup(Path(online).write_text, "1")
        script = (f"taskset -c 1 {' '.join(get_workload_argv('event_loops', 'make_syscalls', 2000))} && "
                  f"echo 0 > {online}")
        rows = self.read_tables("trace -s", "--", "sh", "-c", script)["syscalls"]
        calls = {(row["comm"], row["syscall"]): row["calls"] for row in rows}
        self.assertEqual(calls["event_loops", "getppid"], 20000)

    def test_duration_omits_short_calls(self):
        stdout = self.run_kflame("trace", "--json", "--duration", 900, "-e", "!execve", "sleep", 1).stdout
        [call] = [call for call in map(json.loads, stdout.splitlines()) if "sleep" in call["syscall"]]
        self.assertGreaterEqual(call["duration_ns"], 1e9)
        self.assertNotIn("exit_group", stdout)

    def test_recording_has_stacks(self):
        self.run_kflame("trace", "record", "-e", "getpp*", *get_event_loop_args("make_syscalls", 20))
        stacks = self.fold_samples()
        self.assertEqual(stacks.total, 200)
        self.assert_call_chain(stacks, "main", "make_syscalls", "call_getppid")
        self.assertEqual(len(self.run_kflame("trace", "-i", "kflame.data").stdout.splitlines()), 200)
        self.assertEqual(self.read_tables("trace report -s", "kflame.data")["syscalls"][0]["calls"], 200)

    def test_attached_process_is_traced_live_until_interrupt(self):
        cat = self.start_process("cat", stdin=subprocess.PIPE)
        tracer = self.start_process(KFLAME, "trace", "-e", "read,write", "-p", cat.pid, "-o", "log")

        def is_echo_traced():
            os.write(cat.stdin.fileno(), b"hello")
            return Path("log").exists() and ", 5) = 5" in Path("log").read_text()

        self.wait_until(is_echo_traced, 0.2)
        self.wait_until(lambda: Path(f"/proc/{cat.pid}/syscall").read_text().split()[1:2] == ["0x0"])
        tracer.send_signal(signal.SIGINT)
        self.wait_for_exit(tracer)
        self.assertRegex(Path("log").read_text(), r"read\(0, .*\) = \?\n$")

    def test_own_system_calls_are_not_traced(self):
        stdout = self.run_kflame("trace", "-a", "--json", "sleep", 0.3).stdout
        comms = {json.loads(line)["comm"] for line in stdout.splitlines()}
        self.assertIn("sleep", comms)
        self.assertNotIn("kflame", comms)

    def test_ring_overflow_is_counted(self):
        result = self.run_with_stopped_recorder("trace -e getppid",
                                                workload_argv=get_workload_argv("event_loops", "call_getppid", 20000))
        lost = sum(int(line.split()[1].replace(",", "")) for line in result.stderr.splitlines())
        self.assertGreater(lost, 0)
        self.assertEqual(result.stdout.count("event_loops/") + lost, 20000)


class Locks(TraceCommandTest):
    def assert_waits(self, action, kind):
        self.load_driver("lock_alloc_test")
        rows = self.read_tables("lock contention", *get_driver_args(action, 10))["locks"]
        row = self.find_row([row for row in rows if row["waits"] == 10], "caller", f"acquire_{action}")
        if f"shared_{action}" in self.run_command("grep", "lock_alloc_test", "/proc/kallsyms").stdout:
            self.assertEqual(row["lock"], f"shared_{action}")
        else:
            self.assertNotIn("lock_alloc_test", row["lock"])
        self.assertRegex(row["kind"], kind)
        self.assert_near(row["total_ns"], int(Path("/sys/module/lock_alloc_test/parameters/wait_time_ns").read_text()))

    @needs_lock_tracepoints
    def test_mutex_waits_match_the_driver(self):
        self.assert_waits("mutex", "mutex")

    @needs_lock_tracepoints
    def test_rwlock_waits_match_the_driver(self):
        self.assert_waits("rwlock", "^rwlock(-rt)?:W$")

    @unittest.skipUnless(SPINLOCKS_QUEUE or IS_RT, "this kernel reports no waits for spinlocks")
    @needs_lock_tracepoints
    def test_spinlock_waits_match_the_driver(self):
        self.assert_waits("spinlock", "rt-mutex" if IS_RT else "spinlock")

    @unittest.skipIf(HAS_LOCK_TRACEPOINTS, "this kernel has the lock contention tracepoints")
    def test_missing_tracepoints_are_reported(self):
        reason = "does not have the lock contention tracepoints"
        self.assertIn(reason, self.run_kflame("record", "-e", "lock-wait", "--", "true", status=1).stderr)
        self.assertIn(reason, self.run_kflame("lock", "record", "--", "true").stderr)
        self.assertEqual([event["name"] for event in self.read_info()["events"]], ["futex-wait"])
        self.assertEqual([line.split()[0] for line in self.run_kflame("list", "*-wait").stdout.splitlines()
                          if ":" not in line.split()[0]], ["futex-wait"])
        check_result = json.loads(self.run_kflame("doctor", "--json").stdout)["locks"]
        self.assertEqual(check_result["verdict"], "warning")
        self.assertIn(reason, check_result["text"])

    def test_futex_waits_match_the_workload(self):
        wait_time_ns = int(self.run_kflame("lock", "record", *get_event_loop_args("contend_for_mutex", 4)).stdout)
        rows = self.read_tables("lock contention", "-i", "kflame.data")["futexes"]
        [row] = [row for row in rows if "acquire_mutex < contend_for_mutex < main" in row["caller"]]
        self.assertEqual(row["waits"], 4)
        self.assert_near(row["total_ns"], wait_time_ns)
        stacks = self.fold_weights("-e", "futex-wait").filter_by_frame("acquire_mutex")
        self.assertEqual(stacks.total, row["total_ns"])


class Memory(TraceCommandTest):
    def test_user_leak_is_estimated(self):
        self.run_kflame("mem", "record", "--malloc", "-c", 4096, "-m", 4096, *get_event_loop_args("leak_memory", 45000))
        rows = self.read_tables("mem report", "kflame.data")["malloc"]
        leak, churn = self.find_row(rows, "stack", "leak_block <"), self.find_row(rows, "stack", "grow_and_free <")
        self.assertEqual(leak["held"], leak["allocated"])
        self.assert_near(leak["held"], 45000 * 1000)  # over six standard deviations
        self.assert_near(churn["allocated"], 45000 * 3096)
        self.assertEqual(churn["held"], 0)
        self.assert_call_chain(self.fold_samples("-e", "malloc-held"), "main", "leak_memory", "leak_block")

    def test_every_allocator_and_a_cross_thread_free_are_counted(self):
        row = self.find_row(self.read_tables("mem", *get_event_loop_args("use_all_allocators", 1))["malloc"], "stack",
                            "use_all_allocators <")
        self.assertEqual((row["allocated"], row["held"]), (5 * MIB, MIB))

    def test_page_faults_are_exact(self):
        rows = self.read_tables("mem --faults", *get_event_loop_args("touch_pages", 500))["faults"]
        self.assertEqual(self.find_row(rows, "stack", "touch_pages <")["faults"], 500)

    def test_kernel_leak_is_exact_at_period_1(self):
        self.load_driver("lock_alloc_test")
        tables = self.read_tables("mem --slab --page -c 1 -m 4096", *get_driver_args("pages", 300))
        self.assertEqual(self.find_row(tables["pages"], "stack", "leak_page <")["held"], 300 * 4096)
        freed = self.find_row(tables["pages"], "stack", "allocate_and_free_page <")
        self.assertEqual((freed["allocated"], freed["held"]), (300 * 4096, 0))
        bulk = self.find_row(tables["slab"], "stack", "allocate_and_free_in_bulk <")
        self.assertEqual((bulk["samples"], bulk["held"]), (64, 0))

    def test_kernel_leak_is_estimated(self):
        self.load_driver("lock_alloc_test")
        rows = self.read_tables("mem --slab -c 2048 -m 4096", *get_driver_args("blocks", 30000))["slab"]
        size = int(Path("/sys/kernel/slab/kmalloc-512/slab_size").read_text())  # KASAN doubles it
        self.assert_near(self.find_row(rows, "stack", "leak_block <")["held"], 30000 * size)
        self.assertEqual(self.find_row(rows, "stack", "allocate_and_free_block <")["held"], 0)

    def test_ring_overflow_is_counted_and_reports_no_leak(self):
        totals = []
        for iteration_count in "00000", "10000":
            self.run_with_stopped_recorder("mem record --malloc -c 1", workload_argv=get_workload_argv(
                "event_loops", "leak_memory", iteration_count))
            event = self.read_info()["events"][0]
            totals.append(event["samples"] + event["lost"])
        self.assertGreater(event["lost"], 20000)
        self.assertEqual(totals[1] - totals[0], 3 * 10000)
        self.assertEqual(self.fold_samples("-e", "malloc-held").filter_by_frame("grow_and_free").total, 0)
        self.assertIn("lost, so the totals are too low", self.run_kflame("mem", "-i", "kflame.data").stdout)

    def test_unsupported_targets_are_rejected(self):
        self.assertIn("requires a command", self.run_kflame("mem", "--malloc", "-a", status=1).stderr)
        self.assertIn("requires all CPUs",
                      self.run_kflame("record", "-e", "kmem-slab", "-C", 0, "true", status=1).stderr)
