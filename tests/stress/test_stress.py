# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs all sources under stressors for $KFLAME_STRESS_SECONDS, and reloads the module $KFLAME_STRESS_CYCLES times."""

import ctypes
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "guest"))
from harness import BIN, BUILD, KFLAME, GuestTest, get_workload_argv, make_load_command

SECONDS = int(os.environ.get("KFLAME_STRESS_SECONDS", 120))
CYCLES = int(os.environ.get("KFLAME_STRESS_CYCLES", 20))
FAILSLAB = Path("/sys/kernel/debug/failslab")

RECORD_OPTIONS = [
    ["-a", "-F", 100000],
    ["-a", "--check-unwinder", "-e", "cpu-clock,nmi-clock"],
    ["-a", "--wakers", "-m", 64],
    ["-a", "-e", "page-faults,cs,sched:sched_waking,kmem:kmalloc,kprobe:vfs_read", "-c", 50],
    ["-a", "-e", f"uprobe:{BIN}/calls:trigger_events,slice", "--call-graph", "fp"],
    ["-a", "-e", "lock-wait,futex-wait,block-io,syscalls", "-m", 64],
    ["-a", "-e", "kmem-slab,kmem-pages,cpu-clock", "-c", 100000, "--no-jitter"],
    ["-a", "-F", 20000, "--max-overhead", 10],
    ["--wall", "--", "sh", "-c", f"while :; do {BIN}/corrupt_stack 200; {BIN}/threads 100; done"],
]
STRESSORS = [
    f"{BIN}/corrupt_stack 300; {BIN}/calls 50; {BIN}/call_stacks run_vfork_loop 100",
    "sleep 2; echo 0 >/sys/devices/system/cpu/cpu2/online; sleep 1; echo 1 >/sys/devices/system/cpu/cpu2/online",
    f"insmod $KFLAME_DRIVERS/load_test.ko; {make_load_command('run_softirq_timer', 200)}; "
    f"{make_load_command('toggle_irqs', 100)}; rmmod load_test",
    "dd if=$LOOP of=/dev/null bs=4k count=200 iflag=direct; sleep 1",
    f"{BIN}/netlink_fuzzer $$$(date +%N | cut -c1-3) 3000; sleep 3",
]


class Stress(GuestTest):
    def start_recording(self, rng, path):
        return self.start_process(KFLAME, "record", "-o", path, *rng.choice(RECORD_OPTIONS))

    def inject_faults(self):
        """Makes 2% of atomic slab allocations fail. The module's probes make such allocations."""
        if FAILSLAB.exists():
            for name, value in ("verbose", 0), ("times", -1), ("probability", 2):
                self.write_setting(FAILSLAB / name, value)

    def test_nmi_sender_follows_hotplug(self):
        """CPU 1 gets its NMIs from CPU 2 while that is online, and from CPU 0 while it is not."""
        online = Path("/sys/devices/system/cpu/cpu2/online")
        self.write_setting(online, 0)
        spin = " ".join(["taskset -c 1", *get_workload_argv("call_stacks")])
        stacks = self.record_and_fold("-e", "nmi-clock", "-C", "1,2", "--", "sh", "-c",
                                      f"{spin} call_leaf 3000; echo 1 >{online}; {spin} use_alloca 3000;"
                                      f"echo 0 >{online}; {spin} use_large_frame 3000")
        for function in "call_leaf", "use_alloca", "use_large_frame":
            self.assert_min_samples(stacks.filter_by_frame(function))

    def test_stressors_cause_no_warning_or_miscount(self):
        rng, checked_count = random.Random(SECONDS), 0
        self.inject_faults()
        self.addCleanup(Path("/sys/devices/system/cpu/cpu2/online").write_text, "1")
        self.addCleanup(subprocess.run, ["rmmod", "load_test"], capture_output=True)
        subprocess.run(["modprobe", "-q", "loop"], check=False)
        Path("disk").write_bytes(bytes(1 << 20))
        os.environ["LOOP"] = self.run_command("losetup", "--find", "--show", "disk").stdout.strip()
        for stressor in STRESSORS:
            self.start_process("sh", "-c", f"while :; do {stressor}; done", stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
        recorders = {f"data{i}": self.start_recording(rng, f"data{i}") for i in range(3)}
        end_time = time.monotonic() + SECONDS
        while time.monotonic() < end_time or not checked_count:
            signal.alarm(600)
            path = rng.choice(list(recorders))
            recorder = recorders[path]
            time.sleep(rng.uniform(0, 4))
            recorder.send_signal(signal.SIGSTOP)
            time.sleep(rng.uniform(0, 1))
            if recorder.poll() is None:
                os.killpg(recorder.pid, rng.choice([signal.SIGINT, signal.SIGINT, signal.SIGKILL]))
            recorder.send_signal(signal.SIGCONT)
            stderr = recorder.communicate()[1]
            self.assertIn(recorder.returncode, (0, 1, -signal.SIGINT, -signal.SIGKILL), stderr)
            self.assertNotRegex(stderr, r"[1-9]\d* differed")
            if recorder.returncode == 0:
                self.assert_accounted(self.read_info(path))
                checked_count += 1
            recorders[path] = self.start_recording(rng, path)
            self.assert_no_warning()
        print(f"# {checked_count} recordings exited cleanly with consistent counts")

    def test_load_record_unload_causes_no_warning(self):
        """Calls init_module() directly, because starting insmod would take most of a cycle."""
        libc = ctypes.CDLL(None, use_errno=True)
        module = (BUILD / "kmod" / os.uname().release / "kflame.ko").read_bytes()
        self.addCleanup(self.run_command, "modprobe", "kflame")
        opener = self.start_process("bash", "-c", "while :; do true </dev/kflame; read -t 0.01; done",
                                    stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for _ in range(CYCLES):
            signal.alarm(600)
            opener.send_signal(signal.SIGSTOP)  # it races with unloading and loading, not with the recording
            self.run_command(KFLAME, "record", "-a", "-e", "cpu-clock,nmi-clock", "-F", 199, "-m", 64,
                             "--no-debug-data", *get_workload_argv("spin", 20))
            info = self.read_info()
            self.assert_accounted(info)
            self.assertGreater(info["samples"], 0)
            opener.send_signal(signal.SIGCONT)
            self.wait_until(lambda: not libc.delete_module(b"kflame", os.O_NONBLOCK), poll_interval=0.001)
            self.assertEqual(libc.init_module(module, ctypes.c_size_t(len(module)), b""), 0,
                             os.strerror(ctypes.get_errno()))
            self.assert_no_warning()
