# SPDX-License-Identifier: GPL-2.0-or-later
"""The base class and helpers of the guest tests. They run as root, in a guest that scripts/test boots."""

import contextlib
import json
import math
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from folded_stacks import Stacks

# Programs start much faster from the guest's memory than from the host's directories.
BIN = Path("/run/tests")
KFLAME = BIN / "kflame"

# Warnings that an emulated clock causes when the host is busy.
EMULATION_NOISE = re.compile("hrtimer: interrupt took|nmi_check_duration|clocksource|RT throttling|DL replenish")
# The kernel rate-limits its lockdown notices, and logs the suppression as a warning.
LOCKDOWN_NOISE = re.compile(r"lockdown_is_locked_down: \d+ callbacks suppressed")
LOG_WARNING = 4
READER_NICE = -10


def copy_libraries_to_memory(program):
    """Makes overlayfs copy the libraries of `program` into the guest's memory, by setting their modes."""
    listing = subprocess.check_output([program], env={"LD_TRACE_LOADED_OBJECTS": "1"}, text=True)
    for path in "/etc/ld.so.cache", *re.findall(r"\s(/\S+)", listing):
        os.chmod(path, os.stat(path).st_mode)


if not Path("/run/bin/kflame").is_symlink():
    raise RuntimeError("these tests unload the module, so they run only in a scripts/vm guest")
BUILD = Path("/run/bin/kflame").resolve().parent
# Hide the host's debug files, so that tests use only the debug data that they supply.
if os.path.isdir("/usr/lib/debug"):
    subprocess.run(["mount", "-t", "tmpfs", "none", "/usr/lib/debug"], check=True)
shutil.copytree(BUILD / "workloads", BIN, dirs_exist_ok=True)
shutil.copy(BUILD / "kflame", KFLAME)
copy_libraries_to_memory(KFLAME)

# On the debug kernel the recorder needs seconds to symbolize its first frames, so default rings fill.
IS_DEBUG = os.uname().release.endswith("-debug")
RING_OPTIONS = ("-m", 1024) if IS_DEBUG else ()
MIN_SAMPLES = 10 if IS_DEBUG else 30  # the debug kernel records far fewer samples
tool_only = unittest.skipIf("KFLAME_SKIP_TOOL_TESTS" in os.environ, "it tests only the tool, which 6.12 covers")

x86_only = unittest.skipUnless(os.uname().machine == "x86_64", "only x86 can send NMIs")
HAS_LOCK_TRACEPOINTS = Path("/sys/kernel/tracing/events/lock/contention_begin").exists()
needs_lock_tracepoints = unittest.skipUnless(HAS_LOCK_TRACEPOINTS, "this kernel has no lock contention tracepoints")
slow = unittest.skipUnless(os.environ.get("KFLAME_FULL"), "only with --full, on 6.12")


def to_argv(*args):
    return [str(arg) for arg in args]


def get_workload_argv(name, *args):
    return to_argv(BIN / name, *args)


def make_load_command(action, argument):
    """Returns a shell command that writes `argument` to the load_test driver's parameter `action`."""
    return f"echo {argument} >/sys/module/load_test/parameters/{action}"


def get_nobody_prefix(*capabilities):
    """Returns an argv prefix that runs a command as the user nobody, with only `capabilities`."""
    capability_list = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
            f"--inh-caps={capability_list}", f"--ambient-caps={capability_list}"]


def read_kernel_warnings(kmsg_fd):
    """Returns the unread messages of /dev/kmsg at warning level or above, except for known noise."""
    warnings = []
    with contextlib.suppress(BlockingIOError):
        while True:
            header, text = os.read(kmsg_fd, 8192).decode(errors="replace").split(";", 1)
            if int(header.split(",")[0]) <= LOG_WARNING and not (
                    EMULATION_NOISE.search(text) or LOCKDOWN_NOISE.match(text)):
                warnings.append(text)
    return "".join(warnings)


def kill_process_group(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    with process:
        pass


class GuestTest(unittest.TestCase):
    """Runs in an empty world-writable directory, and fails if the kernel logs a warning."""

    def setUp(self):
        self.kmsg_fd = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
        os.lseek(self.kmsg_fd, 0, os.SEEK_END)
        self.addCleanup(os.close, self.kmsg_fd)
        self.addCleanup(self.assert_no_warning)
        directory = self.enterContext(tempfile.TemporaryDirectory(dir="/run"))
        os.chmod(directory, 0o777)
        self.enterContext(contextlib.chdir(directory))

    def assert_no_warning(self):
        """Checks the kernel log. A long test must also call this before the log buffer wraps around."""
        self.assertEqual(read_kernel_warnings(self.kmsg_fd), "", "the kernel logged a warning")

    def start_process(self, *command, **options):
        """Starts `command` in a new process group, which is killed when the test ends."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        process = subprocess.Popen(to_argv(*command), start_new_session=True, errors="replace",
                                   **(pipes | options))
        self.addCleanup(kill_process_group, process)
        return process

    def wait_for_exit(self, process, status=0):
        stdout, stderr = process.communicate()
        self.assertEqual(process.returncode, status,
                         f"{' '.join(process.args)[:200]}\n{(stdout or '')[-2000:]}{stderr}")
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def run_command(self, *command, status=0, **options):
        return self.wait_for_exit(self.start_process(*command, **options), status)

    def load_driver(self, name):
        """Loads the driver `name` of tests/workloads/kernel until the test ends."""
        self.run_command("insmod", Path(os.environ["KFLAME_DRIVERS"], f"{name}.ko"))
        self.addCleanup(self.run_command, "rmmod", name)

    def write_setting(self, path, value):
        """Writes `value` to a file of /proc or /sys, and restores it when the test ends."""
        self.addCleanup(Path(path).write_text, Path(path).read_text())
        Path(path).write_text(str(value))

    def pin_to_cpu(self, cpu):
        """Runs the test, and the processes that it starts from now on, on `cpu` only."""
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cpu})

    def run_kflame(self, *args, **options):
        if args[0] == "record":
            args = args[0], *RING_OPTIONS, *args[1:]
        return self.run_command(KFLAME, *args, **options)

    def read_recording(self, *args):
        """Returns the output of a command that reads a recording. Spinning targets do not delay it."""
        process = self.start_process(KFLAME, *args)
        os.setpriority(os.PRIO_PROCESS, process.pid, READER_NICE)
        return self.wait_for_exit(process).stdout

    def fold_samples(self, *args):
        return Stacks.parse_text(self.read_recording("fold", "--samples", "--kernel", *args))

    def fold_weights(self, *args):
        """Returns stacks whose values are weights, such as nanoseconds, which throttling does not bias."""
        return Stacks.parse_text(self.read_recording("fold", "--kernel", *args))

    def read_info(self, path="kflame.data"):
        return json.loads(self.read_recording("info", "--json", path))

    def record_and_fold(self, *args, **options):
        self.run_kflame("record", *args, **options)
        return self.fold_samples()

    def wait_until(self, condition, poll_interval=0.05):
        """Polls `condition` every `poll_interval` seconds. The only timeout is the test runner's."""
        while not condition():
            time.sleep(poll_interval)

    def wait_for_samples(self, recorder, count=50, path="kflame.data", poll_interval=0.3):
        def has_enough_samples():
            if recorder.poll() is not None:
                self.fail(f"the recorder exited early: {recorder.stderr.read()}")
            info = subprocess.run([KFLAME, "info", "--json", path], capture_output=True)
            return not info.returncode and json.loads(info.stdout)["samples"] >= count

        self.wait_until(has_enough_samples, poll_interval)

    def interrupt_process(self, recorder):
        """Sends SIGINT to the process group, as Ctrl-C does, and waits for exit status 0."""
        os.killpg(recorder.pid, signal.SIGINT)
        return self.wait_for_exit(recorder)

    def assert_sample_count(self, count, minimum, details):
        """Requires `count` >= `minimum`. On this message, tests/run.py repeats the test with longer workloads."""
        self.assertGreaterEqual(count, minimum, f"too few samples:\n{details}")

    def assert_min_samples(self, stacks, minimum=MIN_SAMPLES):
        self.assert_sample_count(stacks.total, minimum, stacks)

    def assert_all_stacks(self, stacks, condition, min_fraction=1.0):
        """Requires enough samples, and that `min_fraction` of them satisfy `condition`."""
        self.assert_min_samples(stacks)
        failing = stacks.filter_by(lambda stack: not condition(stack))
        self.assertLessEqual(failing.total, math.ceil((1 - min_fraction) * stacks.total),
                             f"of {stacks.total} samples, these fail the condition:\n{failing}")

    def assert_complete(self, stacks, *programs):
        """Requires 99% of stacks to reach a root. `programs` lists stripped programs, for their entry points."""
        self.assert_all_stacks(stacks, lambda stack: stack.reaches_root(programs), min_fraction=0.99)

    def assert_call_chain(self, stacks, *chain):
        """Requires the stacks through the last function of `chain` to be complete, and to start with `chain`."""
        stacks = stacks.filter_by_frame(chain[-1])
        self.assert_complete(stacks)
        self.assert_all_stacks(stacks.filter_by(lambda stack: not stack.truncated),
                               lambda stack: stack.get_frames_from_main()[: len(chain)] == chain)

    def assert_fraction(self, subset, stacks, expected, bias=0.0):
        """Compares the fraction with `expected`, within `bias` plus six standard deviations (p = 2e-9)."""
        self.assert_min_samples(stacks, 200)
        tolerance = 6 * math.sqrt(expected * (1 - expected) / stacks.total)
        self.assertAlmostEqual(subset.total / stacks.total, expected, delta=tolerance + bias, msg=stacks)

    def assert_accounted(self, info):
        """Compares the recording with the module's count of triggers.

        It cannot fail for waits, block requests, allocations, top or the daemon, where the tool derives
        that count from the samples. Compare those with the workload's own count instead.
        """
        for event in info["events"]:
            self.assertEqual(event["samples"] + event["lost"] + event["own"], event["fired"], event)
        self.assertEqual(sum(event["samples"] for event in info["events"]), info["samples"])

    def assert_truncated(self, stacks, reason):
        truncated, info = stacks.filter_by(lambda stack: stack.truncated), self.read_info()
        self.assertEqual(info["truncated"], truncated.total)
        self.assertGreater(info["events"][0]["truncated_by"][reason], 0.9 * truncated.total, info)

    def assert_matches_cpu_time(self, script, *options):
        """Records a shell script, and compares the total weight with the CPU time that `times` reports."""
        stdout = self.run_kflame("record", *options, "--", "sh", "-c", f"{script}; times").stdout
        cpu_seconds = sum(60 * int(m) + float(s) for m, s in re.findall(r"(\d+)m([\d.]+)s", stdout))
        self.assertAlmostEqual(self.fold_weights().total / 1e9 / cpu_seconds, 1, delta=0.15)
