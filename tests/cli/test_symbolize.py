# SPDX-License-Identifier: GPL-2.0-or-later
"""Function names, source lines and inlined frames from each supported form of debug information."""

import collections
import os
import random
import re
import resource
import signal
import socket
import subprocess
import time
import urllib.request

from programs import SOURCE, ProgramTest, add_distribution_flags

CPP_SOURCE = """namespace { template <class T> __attribute__((always_inline)) inline T twice(T n) { return n * 2; } }
namespace ns { struct Box { volatile int n; void fill(int k) { n = twice(k) + n; } }; }
int main(int argc, char **)
{
	auto hot = [](int k) __attribute__((noinline)) { ns::Box box{}; box.fill(k); return box.n; };
	return hot(argc);
}
"""


class DebugInfo(ProgramTest):
    def check_build(self, command, post_build_script=None):
        """Builds with COMMAND, asserts that the chains match llvm-symbolizer's, and returns them.

        POST_BUILD_SCRIPT runs after llvm-symbolizer and before kflame.
        """
        self.build_program(command)
        self.write_recording()
        expected = self.get_expected_chains()
        self.assertIn("hot_loop (app.c:14);outer (app.c:9);inner (app.c:4)", expected.values())
        if post_build_script:
            self.run_shell(post_build_script)
        self.assertEqual(self.get_inline_chains(), expected)
        return expected

    def assert_no_inlined_frames(self, message):
        self.assertIn(message, self.run_kflame("symbolize").stderr)
        self.assertEqual({chain.split()[0] for chain in self.get_inline_chains().values()
                          if ";" not in chain}, {"main", "hot_loop"})
        self.assertEqual([chain for chain in self.get_inline_chains().values() if ";" in chain], [])

    def test_gcc_and_clang_dwarf_matches_llvm_symbolizer(self):
        for command in ("gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -g -gz", "gcc -g -no-pie",
                        "clang -gdwarf-4", "clang -gdwarf-5", "gcc -g -Wl,--build-id=none"):
            with self.subTest(command):
                self.check_build(command)

    def test_zstd_compressed_sections_are_read(self):
        self.build_program("gcc -g")
        expected = self.get_expected_chains()
        self.run_shell("objcopy --compress-debug-sections=zstd app")
        self.write_recording()
        self.assertEqual(self.get_inline_chains(), expected)

    def test_split_dwarf_is_read_from_the_dwo_file(self):
        for command in "gcc -gdwarf-4", "clang -gdwarf-5", "gcc -gdwarf-5":
            with self.subTest(command):
                self.build_program(command)
                expected = self.get_expected_chains()
                command = add_distribution_flags(command)
                self.run_shell(f"{command} -gsplit-dwarf -O2 -c app.c && {command} -o app app.o")
                self.write_recording()
                self.assertEqual(self.get_inline_chains(), expected)
        self.run_shell("rm app.dwo")
        self.assert_no_inlined_frames(".dwo file is missing")

    def test_dwz_supplementary_file_is_found(self):
        self.check_build("gcc -g",
                         "dwz --version && cp app twin && dwz -m shared -M shared app twin")
        self.run_shell("mkdir elsewhere && mv shared elsewhere/x && cp /bin/true shared")
        self.assertTrue(any(
            ";" in chain for chain in self.get_inline_chains("--debug-dir", "elsewhere").values()))
        self.assert_no_inlined_frames("shared, is missing")

    def test_debuglink_file_is_used_only_if_it_matches(self):
        split_command = "objcopy --only-keep-debug app .debug/side && strip app && "
        for build_id_style in "sha1", "none":
            with self.subTest(build_id_style):
                self.build_program(f"gcc -g -Wl,--build-id={build_id_style}")
                instructions, expected = self.list_instructions(), self.get_expected_chains()
                self.run_shell(f"mkdir -p .debug && {split_command} "
                               "objcopy --add-gnu-debuglink=.debug/side app")
                self.write_recording({(instruction,): 1 for instruction in instructions})
                self.assertEqual(self.get_inline_chains(), expected)
                self.run_shell("gcc -g -O1 -Wl,--build-id app.c -o .debug/side")
                self.assertIn("side: it is not the build of app",
                              self.run_kflame("symbolize").stderr)
                self.assertTrue(all(name.startswith("app+0x")
                                    for name in self.get_inline_chains().values()))

    def test_debug_file_is_found_by_build_id_without_the_program(self):
        expected = self.check_build("gcc -g -no-pie")
        self.run_shell("mkdir -p far/away && objcopy --only-keep-debug app far/away/x && rm app")
        self.run_kflame("symbolize", "--debug-dir", "far")
        self.run_shell("rm -r far")
        self.assertEqual(self.get_inline_chains(), expected)

    def test_gnu_debugdata_provides_function_names(self):
        self.build_program("gcc")
        self.write_recording()
        self.run_shell("objcopy --only-keep-debug app mini && xz mini && strip app && "
                       "objcopy --add-section .gnu_debugdata=mini.xz app")
        self.assertEqual(set(self.get_inline_chains().values()), {"main", "hot_loop"})

    def test_cpp_names_are_demangled_and_qualified(self):
        self.build_program("g++ -g -xc++", CPP_SOURCE)
        self.write_recording({(instruction,): 1
                              for instruction in self.list_instructions("_ZZ4main.*")})
        self.assertTrue(any(chain.startswith("main::{lambda")
                            and "(app.c:5);ns::Box::fill (app.c:2)" in chain
                            for chain in self.get_inline_chains().values()),
                        self.get_inline_chains())

    def get_function_sizes(self):
        return {name: int(size, 16)
                for size, name in re.findall(r"\w+ (\w+) [tT] (\w+)", self.run_shell("nm -S app"))}

    def key_by_function_offset(self, chains):
        """Returns CHAINS keyed by (function, offset), which no linker changes. Omits padding."""
        sizes = self.get_function_sizes()
        return {(name, address - start): chains[hex(address)]
                for address, name, start in self.list_instructions()
                if address - start < sizes[name]}

    def compare_discarding_linkers(self, compiler, unused_source,
                                   linkers=("bfd", "gold", "lld", "mold")):
        """Yields (linker, kflame's chains with --gc-sections, llvm-symbolizer's without it)."""
        (self.directory / "app.c").write_text(SOURCE + unused_source)
        self.run_shell(f"{compiler} -O2 -fPIE -c app.c")
        self.run_shell(add_distribution_flags("gcc -o app app.o"))
        expected = self.key_by_function_offset(self.get_expected_chains())
        unused_size = sum(size for name, size in self.get_function_sizes().items()
                          if name.startswith("unused"))
        for linker in linkers:
            self.run_shell(f"ld.{linker} --version && gcc -pie -fuse-ld={linker} "
                           "-Wl,--build-id,--gc-sections -o app app.o")
            self.assertFalse([name for name in self.get_function_sizes()
                              if name.startswith("unused")])
            self.assertGreater(unused_size, max(self.list_instructions())[0])
            self.write_recording()
            yield linker, self.key_by_function_offset(self.get_inline_chains()), expected

    def test_discarded_function_that_overlaps_live_code_is_ignored(self):
        unused = "void unused(int n) {" + 'inner(n); __asm__(".skip 64");\n' * 110 + "}"
        for compiler in "gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-5":
            for linker, chains, expected in self.compare_discarding_linkers(
                    f"{compiler} -ffunction-sections", unused):
                self.assertEqual(chains, expected, (compiler, linker))

    def test_discarded_section_with_many_functions_gives_no_wrong_lines(self):
        """gold leaves each function at its section offset, where it may look like live code."""
        unused = "".join(
            '__attribute__((section(".text.unused"))) '
            f'void unused_{index}(int n) {{ inner(n + {index}); }}\n'
            for index in range(120))
        [(_, chains, expected)] = self.compare_discarding_linkers("gcc -g", unused, ["gold"])
        with_lines = {key: chain for key, chain in chains.items() if "app.c" in chain}
        self.assertEqual(with_lines, {key: expected[key] for key in with_lines})
        self.assertGreater(len(with_lines), 0)

    def test_views_show_source_lines_and_inlined_frames(self):
        self.build_program()
        self.write_recording(with_names=True)
        rows = self.run_json("report", None, "-s", "srcline", "--no-children")["events"][0]["rows"]
        line_counts = collections.Counter(chain.rsplit("(", 1)[1][:-1]
                                          for chain in self.get_expected_chains().values())
        self.assertEqual({row["srcline"]: row["samples"] for row in rows}, line_counts)
        self.assertAlmostEqual(sum(row["self_percent"] for row in rows), 100, delta=0.1)
        self.assertIn("<title>inner (", self.run_kflame("flame", "--inline").stdout)
        self.assertNotIn("inner", self.run_kflame("fold").stdout)
        self.assertEqual({line.split()[0].split(";")[-1] for line in
                          self.run_fold(None, "--inline", "--focus", "^inner$")}, {"inner"})

    def test_debuginfod_is_used_only_when_configured(self):
        expected = self.check_build("gcc -g")
        self.run_shell("debuginfod --version && mkdir served && mv app served")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        offline_environment = {name: value for name, value in os.environ.items()
                               if not name.startswith("DEBUGINFOD") and "proxy" not in name.lower()}
        server = self.enterContext(subprocess.Popen(
            ["debuginfod", "-p", str(port), "-d", ":memory:", "-F", "served"], cwd=self.directory,
            env=offline_environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.addCleanup(server.kill)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        build_id = self.run_shell("readelf -n served/app").split("Build ID: ")[1].split()[0]
        for _ in range(600):
            try:
                opener.open(f"{url}/buildid/{build_id}/debuginfo").close()
                break
            except OSError:
                time.sleep(0.1)
        self.assertIn("added 0 names", self.run_kflame("symbolize", env=offline_environment).stderr)
        server_environment = offline_environment | {
            "DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(self.directory / "cache")}
        self.run_kflame("symbolize", env=server_environment)
        self.assertEqual(self.get_inline_chains(), expected)
        self.assertIn("total += n * 3",
                      self.run_kflame("annotate", "hot_loop", env=server_environment).stdout)


class Failures(ProgramTest):
    def setUp(self):
        super().setUp()
        self.build_program()
        self.write_recording()
        self.recording_path = self.directory / "kflame.data"

    def test_corrupt_binary_loses_no_samples(self):
        original, sample_count = ((self.directory / "app").read_bytes(),
                                  len(self.list_instructions()))
        rng = random.Random(4)
        for _ in range(60):
            image = bytearray(original)
            for _ in range(rng.choice((2, 20, 200))):
                image[rng.randrange(len(image) * 2 // 3, len(image))] = rng.randrange(256)
            (self.directory / "app").write_bytes(image[:rng.choice((None, None, None, -100))])
            self.run_kflame("symbolize", "-o", "out")
            self.assertEqual(self.run_json("info", None, "out")["samples"], sample_count)

    def test_write_error_preserves_the_input(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

        before = self.recording_path.read_bytes()
        self.run_kflame("symbolize", "-o", "sound")
        self.run_kflame("symbolize", "-o", "/dev/full", status=1)
        subprocess.run([self.run_kflame("--version").args[0], "symbolize"], cwd=self.directory,
                       preexec_fn=limit_file_size, capture_output=True)
        self.assertEqual(self.recording_path.read_bytes(), before)
        self.assertEqual(list(self.directory.glob("kflame.data.*")), [])

    def test_in_place_keeps_the_mode_and_the_previous_recording(self):
        self.recording_path.chmod(0o640)
        (self.directory / "kflame.data.old").write_text("previous")
        self.run_kflame("symbolize")
        self.assertEqual(self.recording_path.stat().st_mode & 0o777, 0o640)
        self.assertEqual((self.directory / "kflame.data.old").read_text(), "previous")
        self.assertIn("added 0 names and 0 lines", self.run_kflame("symbolize").stderr)

    def test_invalid_inputs_and_options_are_rejected(self):
        self.recording_path.write_bytes(self.recording_path.read_bytes()[:-30])
        self.assert_fails("only partially read: use -o", "symbolize")
        self.assert_fails("not a kflame recording", "symbolize", "-", data="main;f 1\n")
        self.assert_fails("cannot read nowhere", "symbolize", "--debug-dir", "nowhere", status=2)
        self.assert_fails("not an ELF file", "symbolize", "--vmlinux", "app.c", status=2)
