# SPDX-License-Identifier: GPL-2.0-or-later
"""Frames are symbolized from the file that was mapped at sample time, in any namespace."""

import json
import os
import shutil
from pathlib import Path

from harness import BUILD, KFLAME, GuestTest, get_nobody_prefix, get_workload_argv, slow

NAMES = BUILD / "names"
SOURCES = Path(__file__).resolve().parents[2] / "workloads"


def find_source_line(path, comment):
    lines = (SOURCES / path).read_text().splitlines()
    number = next(n for n, text in enumerate(lines, 1) if f"/* {comment} */" in text)
    return f"{Path(path).name}:{number}"


class SymbolTest(GuestTest):
    def copy_program(self, name, destination=None):
        if not (NAMES / name).exists():
            self.skipTest(f"the compiler for {name} is not installed")
        return Path(shutil.copy(NAMES / name, destination or name)).resolve()

    def read_report_rows(self, keys, *args):
        text = self.run_kflame("report", "--json", "--no-children", "-s", keys, *args).stdout
        return json.loads(text)["events"][0]["rows"]

    def assert_inlined(self, *args):
        """Requires the inlined frames and source lines of names/inlined.c."""
        chain = tuple(f"{name} ({find_source_line('names/inlined.c', 'line of ' + name)})"
                      for name in ("main", "run_hot_loop", "run_inner_loop"))
        stacks = self.fold_samples("--inline", "--lines", "--focus", "^count_to$", *args)
        self.assert_all_stacks(stacks, lambda stack: stack.user[-4:-1] == chain or stack.kernel, min_fraction=0.99)


class Files(SymbolTest):
    def test_lines_remain_after_the_binary_is_deleted(self):
        self.run_kflame("record", self.copy_program("inlined"), 1000)
        os.remove("inlined")
        self.assert_inlined()

    @slow
    def test_output_of_each_linker_is_symbolized(self):
        for path in NAMES.glob("linked-*"):
            with self.subTest(path.name):
                self.assert_call_chain(self.record_and_fold(self.copy_program(path.name), 600), "main", "run_hot_loop")
                self.assert_inlined()

    def test_stripped_program_is_symbolized_later(self):
        stacks = self.record_and_fold(self.copy_program("stripped"), 1000)
        self.assertEqual(stacks.filter_by_frame("run_hot_loop").total, 0)
        os.remove("stripped")
        os.mkdir("debug")
        self.copy_program("stripped.dbg", "debug/any-name")
        self.run_kflame("symbolize", "--debug-dir", "debug")
        self.assert_inlined()

    def test_replaced_binary_keeps_its_names(self):
        early = self.start_process(self.copy_program("inlined", "early"), 0)
        late = self.start_process(self.copy_program("inlined", "late"), 0)
        os.replace(self.copy_program("other"), "early")
        recorder = self.start_process(KFLAME, "record", "-p", f"{early.pid},{late.pid}")
        self.wait_for_samples(recorder, 200)
        os.replace(self.copy_program("other"), "late")
        self.interrupt_process(recorder)
        for comm in "early", "late":
            self.assert_inlined("--comm", comm)

    def test_lookalike_at_the_path_is_not_used_without_privilege(self):
        original, lookalike = self.copy_program("inlined"), Path("lookalike")
        lookalike.write_bytes(original.read_bytes().replace(b"run_hot_loop\0", b"run_bad_loop\0"))
        shutil.copystat(original, lookalike)
        target = self.start_process(original, 0)
        os.replace(lookalike, original)
        self.run_command(*get_nobody_prefix("perfmon"), KFLAME, "record", "-p", target.pid, "sleep", 0.8)
        self.assert_all_stacks(self.fold_samples(), lambda stack: "run_bad_loop" not in stack.user)
        self.assertGreater(self.read_info()["unnamed"], 0)

    def test_threads_are_named_after_the_main_thread_exits(self):
        target = self.start_process(self.copy_program("leaderless"))
        self.wait_until(lambda: ") Z " in Path(f"/proc/{target.pid}/stat").read_text())
        stacks = self.record_and_fold("-p", target.pid, "sleep", 0.8)
        self.assert_all_stacks(stacks, lambda stack: stack.user[-2:] == ("run_remaining_thread", "spin"),
                               min_fraction=0.95)

    @slow
    def test_300_libraries_are_named_with_128_descriptors(self):
        library = self.copy_program("hot-library.so")
        copies = [shutil.copy(library, f"./lib{n}.so") for n in range(300)]
        self.run_command("prlimit", "--nofile=128", KFLAME, "record", self.copy_program("libraries"), *copies)
        rows = [row for row in self.read_report_rows("dso,symbol,srcline") if f"./{row['dso']}" in copies]
        self.assertGreater(len({row["dso"] for row in rows}), 150)
        self.assertEqual([row for row in rows if "+0x" in row["symbol"]], [])
        self.assertEqual({row["srcline"].split(":")[0] for row in rows
                          if row["symbol"] == "spin_in_library"}, {"libraries.c"})

    def test_corrupt_debug_data_loses_only_lines(self):
        program = self.copy_program("inlined")
        Path("garbage").write_bytes(b"\xff" * 500)
        self.run_command("objcopy", "--update-section", ".debug_info=garbage", program)
        self.assertIn("debug data of", self.run_kflame("record", program, 800).stderr)
        self.assert_call_chain(self.fold_samples(), "main", "run_hot_loop")

    def test_signal_trampoline_without_rules_is_unwound(self):
        stacks = self.record_and_fold(self.copy_program("musl"), 1000).filter_by_frame("handle_timer_signal")
        chain = "main", "run_interrupted_code", "spin", "handle_timer_signal", "spin"
        self.assert_all_stacks(stacks, lambda stack: stack.user[-5:] == chain, min_fraction=0.95)


class Containers(SymbolTest):
    def test_host_binary_at_the_same_path_is_not_used(self):
        self.copy_program("other", "program")
        self.copy_program("inlined")
        script = "mount --bind inlined program && exec ./program 1200"
        self.run_kflame("record", "unshare", "-mpf", "sh", "-c", script)
        self.assert_inlined()

    @slow
    def test_binary_on_overlayfs_is_symbolized(self):
        for name in "lower", "upper", "work", "merged":
            os.mkdir(name)
        self.copy_program("inlined", "lower/program")
        script = ("mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged && "
                  "exec merged/program 1200")
        self.run_kflame("record", "unshare", "-m", "sh", "-c", script)
        self.assert_inlined()

    @slow
    def test_profiler_in_a_container_uses_its_pids(self):
        """The profiler's /proc is still the host's, where its PIDs refer to other processes."""
        self.run_command("unshare", "-pf", KFLAME, "record", self.copy_program("jit"), 700, "dump", "inside")
        self.assert_min_samples(self.fold_samples().filter_by_frame("inside"))
        self.assertLess(max(row["pid"] for row in self.read_report_rows("pid")), 10)

    def test_cgroup_filter_includes_descendants(self):
        os.mkdir("groups")
        self.run_command("mount", "-t", "cgroup2", "none", "groups")
        self.addCleanup(self.run_command, "umount", "groups")
        groups = [f"/{Path.cwd().name}{suffix}" for suffix in ("", "/inner", "-other")]
        for group in groups:
            os.mkdir(f"groups{group}")
        inside, outside = (self.start_process(*get_workload_argv("spin", 0)) for _ in range(2))
        Path(f"groups{groups[2]}/cgroup.procs").write_text(str(outside.pid))
        move_script = f"echo {inside.pid} >groups{groups[1]}/cgroup.procs; sleep 0.5"
        self.assert_call_chain(self.record_and_fold("--cgroup", groups[0], "sh", "-c", move_script), "main", "spin")
        self.assertEqual([(row["cgroup"], row["pid"]) for row in self.read_report_rows("cgroup,pid")],
                         [(groups[1], inside.pid)])
        self.run_kflame("record", "-a", "sleep", 0.3)
        self.run_kflame("export", "-o", "out.pb.gz")
        for path in "kflame.data", "out.pb.gz":
            self.assertEqual([row["pid"] for row in self.read_report_rows("pid", "--cgroup", groups[0], path)],
                             [inside.pid])
        self.assertIn("cannot open the cgroup", self.run_kflame("record", "-G", "none", status=1).stderr)
