# SPDX-License-Identifier: GPL-2.0-or-later
"""Compares `kflame mem` with the workloads' own counts, and checks that they run unchanged."""

import os
import re
import shutil
import unittest
from pathlib import Path

from folded_stacks import LIBC
from harness import BIN, BUILD, KFLAME, GuestTest, slow, tool_only

LIBRARY = "libkflame-malloc.so"
HEAP = BIN / "heap"
ALLOCATORS = ("libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2")
# Interrupts, and the allocations that the kernel's allocators make for their own bookkeeping.
INDIRECT = r"irq|interrupt|sysvec|rcu|stack_depot|kmemleak|slab|pte_alloc|pmd_alloc|vmap|vm_area"
INDIRECT_PAGES = re.compile(f"{INDIRECT}|kmalloc|kmem_cache")
INDIRECT_BLOCKS = re.compile(f"{INDIRECT}|vmalloc|sheaf|_pcs_")


def setUpModule():
    shutil.copy(BUILD / LIBRARY, BIN)
    shutil.copytree(BUILD / "libkflame-malloc.d", BIN / "libkflame-malloc.d", symlinks=True)
    shutil.copytree(BUILD / "heap", HEAP)


native_only = unittest.skipUnless((BUILD / "heap/operators").exists(), "the cross compiler lacks its libraries")


def parse_counts(text):
    """Returns a workload's (allocated, held) bytes by function, summed over its processes."""
    expected = {}
    for function, allocated, held in map(str.split, text.splitlines()):
        previous = expected.get(function, (0, 0))
        expected[function] = previous[0] + int(allocated), previous[1] + int(held)
    return expected


def sum_function(stacks, function):
    """Returns the total of the stacks through `function`, whose C++ name has a parameter list."""
    return stacks.filter_by(lambda stack: {function, f"{function}()"} & {*stack.user, *stack.kernel}).total


def is_requested_by(stack, function, event):
    """Returns whether the driver's `function` requested the block, and not an allocator or an interrupt."""
    if function not in stack.kernel:
        return False
    callees = stack.kernel[stack.kernel.index(function) + 1:]
    if "pages" in event:
        return not any(INDIRECT_PAGES.search(name) for name in callees)
    return not any(INDIRECT_BLOCKS.search(name) for name in callees)


class HeapTest(GuestTest):
    def record_heap(self, *command, **options):
        return self.run_kflame("mem", "record", "--malloc", "-c", 1, "-m", 4096, "--", *command, **options)

    def read_counts(self, functions):
        allocated, held = self.fold_weights("-e", "malloc"), self.fold_weights("-e", "malloc-held")
        return {name: (sum_function(allocated, name), sum_function(held, name)) for name in functions}

    def assert_exact(self, *command, **options):
        result = self.record_heap(*command, **options)
        expected = parse_counts(result.stdout)
        self.assertTrue(expected)
        self.assertEqual(self.read_counts(expected), expected, result.stderr)
        self.assertNotRegex(result.stderr, "cannot (trace|determine)")

    def assert_no_leak_claimed(self, notice, *command):
        result = self.record_heap(*command)
        self.assertRegex(result.stderr, notice)
        counts = self.read_counts(parse_counts(result.stdout))
        self.assertEqual({held for _, held in counts.values()}, {0})
        self.assertRegex(self.run_kflame("mem", "report").stdout.replace("\n", " "), "cannot +trace")
        return counts

    def assert_runs_unchanged(self, notice, *command):
        baseline, profiled = self.run_command(*command), self.record_heap(*command)
        self.assertEqual(profiled.stdout, baseline.stdout)
        self.assertEqual([line for line in profiled.stderr.splitlines() if not line.startswith("kflame:")],
                         baseline.stderr.splitlines())
        self.assertRegex(profiled.stderr, notice)


class HeapCounts(HeapTest):
    def test_glibc_counts_are_exact(self):
        self.assert_exact(HEAP / "c_api")
        self.assertNotIn(LIBRARY, self.run_kflame("script").stdout)
        stacks = self.fold_weights("-e", "malloc").filter_by_frame("resize_block")
        self.assertEqual({stack.get_frames_from_main() for stack in stacks}, {("main", "resize_block")})

    @tool_only
    @native_only
    def test_operator_new_counts_are_exact(self):
        self.assert_exact(HEAP / "operators", "throw")

    @tool_only
    @native_only
    def test_preloaded_allocator_counts_are_exact(self):
        for library in ALLOCATORS:
            # mimalloc, built as C, aborts instead of throwing.
            throw = "" if "mimalloc" in library else "throw"
            with self.subTest(library):
                self.assert_exact("sh", "-c", f"export LD_PRELOAD={library}:$LD_PRELOAD TCMALLOC_LARGE_ALLOC_"
                                  f"REPORT_THRESHOLD=0; {HEAP}/c_api && {HEAP}/operators {throw}")

    def test_callers_in_the_allocators_translation_unit_are_counted(self):
        self.assert_exact("sh", "-c", f"{HEAP}/bump && {HEAP}/bump-symbolic")

    @unittest.skipUnless("Seccomp:" in Path("/proc/self/status").read_text(), "this kernel has no seccomp")
    def test_seccomp_allow_list_is_not_violated(self):
        self.assert_exact(HEAP / "simple", "seccomp", 100)

    @slow
    def test_preloaded_wrapper_counts_are_exact(self):
        self.assert_exact(HEAP / "c_api", env=os.environ | {"LD_PRELOAD": str(HEAP / "shim.so")})

    @slow
    def test_musl_counts_are_exact(self):
        self.assert_exact(HEAP / "c_api-musl")

    @slow
    def test_allocator_in_the_executable_is_counted(self):
        self.assert_exact(HEAP / "c_api-jemalloc")

    @slow
    def test_replaced_operators_are_counted(self):
        self.assert_exact("sh", "-c", f"{HEAP}/operators-forward throw && {HEAP}/operators-pool throw")

    @slow
    def test_libraries_that_bind_their_own_symbols_are_counted(self):
        for mode, library in ("deepbind", "plugin"), ("deepbind", "jemalloc"), ("namespace", "plugin"):
            with self.subTest(mode=mode, library=library):
                # jemalloc needs more static TLS than glibc reserves for dlopen().
                self.assert_exact(HEAP / "loader", mode, HEAP / f"loader-{library}.so",
                                  env=os.environ | {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=8192"})

    @slow
    @unittest.skipUnless(os.uname().machine == "x86_64", "on arm64 the hook replaces the first instruction")
    def test_uprobe_attached_later_coexists_with_the_hook(self):
        recorder = self.start_process(KFLAME, "mem", "record", "--malloc", "-c", 1, "--",
                                      "sh", "-c", f"echo $$ >pid; exec {HEAP}/simple stop 100")
        self.wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
        pid = int(Path("pid").read_text())
        self.wait_until(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text())
        self.run_kflame("record", "-a", "-o", "uprobe.data", "-e", f"uprobe:{LIBC}:malloc", "--", "sh", "-c",
                        f"kill -CONT {pid}; while grep -qs '^State:.[RSTD]' /proc/{pid}/status; do sleep 0.1; done")
        expected = parse_counts(self.wait_for_exit(recorder).stdout)
        self.assertEqual(self.read_counts(expected), expected)
        self.assertEqual(self.fold_samples("uprobe.data").filter_by_comm("simple").total, 100)

    @slow
    def test_many_live_blocks_are_counted(self):
        result = self.run_kflame("mem", "record", "--malloc", "-c", 1, "-m", 16384, HEAP / "simple", "leak", 200000)
        self.assertEqual(self.read_counts(["leak_blocks"]), parse_counts(result.stdout))

    @slow
    def test_full_table_is_named_as_the_cause(self):
        """At this period, the module's table has 2^18 slots, and every block is sampled."""
        result = self.run_kflame("mem", "record", "--malloc", "-c", 4096, "-m", 16384, HEAP / "sparse", 250000)
        self.assertIn("the table of live blocks was full; raise -c", result.stderr)
        self.assertNotIn("raise -m", result.stderr + self.run_kflame("mem", "report").stdout)
        event = self.read_info()["events"][0]
        self.assertEqual(event["samples"] + event["lost"], 250000)

    @slow
    def test_frees_delayed_by_a_full_ring_are_counted(self):
        self.run_kflame("mem", "record", "--malloc", "-c", 1, "-m", 64, HEAP / "simple", "release", 12000)
        allocated, held = self.read_counts(["release_blocks"])["release_blocks"]
        self.assertGreater(allocated, 40 * 6000)
        self.assertEqual(held, 0)


class InvisibleAllocators(HeapTest):
    def test_static_program_runs_unchanged(self):
        self.assert_runs_unchanged("allocator of simple-static: a statically linked",
                                   "sh", "-c", f"{HEAP}/simple-static leak 5; true")

    @unittest.skipUnless((BUILD / "heap/compat").exists(), "only x86-64 has a 32-bit loader here")
    @tool_only
    def test_32_bit_program_runs_unchanged(self):
        self.assert_runs_unchanged("allocator of compat: 32-bit", "sh", "-c", f"{HEAP}/compat; true")

    @slow
    def test_address_sanitizer_runs_unchanged(self):
        self.assert_runs_unchanged("allocator in libasan.so.* of simple-asan: it belongs to a sanitizer",
                                   "env", "ASAN_OPTIONS=detect_leaks=0", HEAP / "simple-asan", "leak", 5)

    @slow
    def test_setuid_program_runs_unchanged(self):
        shutil.copy(HEAP / "simple", "setuid")
        os.chown("setuid", 65534, 65534)
        os.chmod("setuid", 0o4755)
        self.assert_runs_unchanged("allocator of setuid: a setuid", "./setuid", "leak", 5)

    @slow
    def test_cleared_environment_is_reported(self):
        self.assert_runs_unchanged("allocator of simple: .*LD_PRELOAD was cleared",
                                   "env", "-i", HEAP / "simple", "leak", 5)

    @slow
    def test_library_outside_the_root_is_reported(self):
        for name in "usr", "lib", "lib64":
            Path("root", name).mkdir(parents=True)
        shutil.copy(HEAP / "simple", "root")
        script = "for d in usr lib lib64; do mount --bind /$d root/$d; done; chroot root /simple leak 5"
        self.assert_runs_unchanged("allocator of simple: .*inaccessible", "unshare", "-m", "sh", "-c", script)

    @slow
    def test_inherited_seccomp_filter_is_reported(self):
        self.assert_runs_unchanged("allocator in libc.so.6 of simple: it was loaded under a seccomp filter",
                                   HEAP / "simple", "seccomp-exec", HEAP / "simple", "leak", 5)

    @slow
    def test_inlined_allocator_reports_no_leak(self):
        self.assert_no_leak_claimed("executable bump-inlined: the compiler may have inlined", HEAP / "bump-inlined")

    @slow
    def test_stripped_allocator_reports_no_leak(self):
        self.assertRegex(self.record_heap(HEAP / "bump-stripped").stderr, "executable bump-stripped: .* is stripped")
        allocated, held = (event["samples"] for event in self.read_info()["events"])
        self.assertEqual((allocated, held), (4 * 50, 0))

    @slow
    def test_allocator_without_symbols_is_reported(self):
        self.assertIn("cannot trace the jemalloc in the executable simple-hidden: the symbol table is stripped",
                      self.record_heap(HEAP / "simple-hidden", "leak", 5).stderr)

    @slow
    def test_free_by_an_unknown_function_reports_no_leak(self):
        counts = self.assert_no_leak_claimed(r"calloc\(\) returned a block that was still live", HEAP / "bump", "reuse")
        self.assertEqual(counts["reuse_without_free"], (1000, 0))


class PageFaults(GuestTest):
    @tool_only
    def test_library_adds_no_frame_and_no_fault(self):
        command = "setarch", "-R", HEAP / "simple", "leak", 20000
        self.run_kflame("mem", "record", "--faults", "-o", "alone.data", "--", *command)
        self.run_kflame("mem", "record", "--", *command)
        self.assertNotIn(LIBRARY, self.run_kflame("script").stdout)
        baseline, profiled = (self.fold_samples("-e", "page-faults", path).filter_by_comm("simple")
                              for path in ("alone.data", "kflame.data"))
        # The library's thread-local data and stack frames can move a page boundary.
        self.assertAlmostEqual(profiled.filter_by_frame("main").total, baseline.filter_by_frame("main").total, delta=3)
        self.assertAlmostEqual(profiled.total, baseline.total, delta=4)


class KernelCounts(GuestTest):
    def test_every_context_and_path_is_counted(self):
        """The recorder runs on the CPU that allocates, so interrupts also arrive while it runs."""
        self.load_driver("allocations")
        parameters = Path("/sys/module/allocations/parameters")
        result = self.run_command("taskset", 1, KFLAME, "mem", "record", "-a", "-c", 1, "-m", 8192, "--",
                                  "sh", "-c", f"echo 200 >{parameters}/start")
        self.assertEqual(self.read_info()["lost"], 0, result.stderr)
        expected = {name: [*map(int, counts)]
                    for name, *counts in map(str.split, (parameters / "counts").read_text().splitlines())}
        self.assertEqual(expected["allocate_in_hardirq"], [400, 200, 400, 200])
        actual = {name: [] for name in expected}
        for event in "kmem-slab", "kmem-slab-held", "kmem-pages", "kmem-pages-held":
            # Pages are counted by size, because vmalloc() can allocate them in one high-order block.
            stacks, unit = ((self.fold_weights("-e", event), os.sysconf("SC_PAGE_SIZE")) if "pages" in event
                            else (self.fold_samples("-e", event), 1))
            for name, counts in actual.items():
                counts.append(stacks.filter_by(lambda stack, name=name, event=event:
                                               is_requested_by(stack, name, event)).total / unit)
        self.assertEqual(actual, expected)
