# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs each fuzz target for $KFLAME_FUZZ_SECONDS. The corpora persist in the build directory."""

import os
import re
import signal
import struct
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
import recording

BUILD = Path(os.environ["KFLAME"]).parent
FUZZ_SECONDS = int(os.environ.get("KFLAME_FUZZ_SECONDS", 4))
SYSFS_FILES = {
    "bus/event_source/devices/cpu/type": "4",
    "bus/event_source/devices/cpu/format/event": "config:0-7,32-35",
    "bus/event_source/devices/cpu/events/loads": "event=0xcd,config1=3",
    "kernel/tracing/events/sched/sched_switch/id": "7",
}
FIELD_KIND_BY_EVENT = {"slice": 0xFF00, "syscalls": 0xFF80, "lock-wait": 0xFF82, "block-io": 0xFF85, "malloc": 0}


def mask_kernel_identity(seed):
    """Returns `seed` with the running kernel's release and build ID overwritten.

    A perf.data of the running kernel makes the reader parse /proc/kallsyms, which takes 0.1 s.
    """
    notes = Path("/sys/kernel/notes")
    build_ids = re.findall(rb"(?s)\x03\0\0\0GNU\0(.{20})", notes.read_bytes()) if notes.exists() else []
    for identifier in os.uname().release.encode(), *build_ids:
        seed = seed.replace(identifier, b"x" * len(identifier))
    return seed


class Fuzz(unittest.TestCase):
    def run_fuzzer(self, target, seeds, max_length=4096, **env):
        """Fuzzes `target` from `seeds`, with inputs of at most `max_length` bytes and `env` set."""
        corpus_directory = BUILD / "fuzz/corpus" / target
        corpus_directory.mkdir(parents=True, exist_ok=True)
        self.assertTrue(seeds)
        for index, seed in enumerate(seeds):
            (corpus_directory / f"seed-{index}").write_bytes(seed)
        signal.alarm(FUZZ_SECONDS + 600)
        result = subprocess.run(
            [BUILD / "fuzz/tests/fuzz" / target, f"-max_total_time={FUZZ_SECONDS}", f"-max_len={max_length}",
             "-timeout=30", "-close_fd_mask=2", f"-artifact_prefix={corpus_directory}-", corpus_directory],
            cwd=corpus_directory, env=os.environ | env, capture_output=True, errors="replace", check=False)
        self.assertEqual(result.returncode, 0, result.stderr[-6000:])
        print("#", target, result.stderr.splitlines()[-1])

    def test_format_readers_do_not_crash(self):
        """The seeds are the input files that the cli tests saved."""
        saved_inputs = [mask_kernel_identity(path.read_bytes()) for path in (BUILD / "seeds").glob("*")]
        self.run_fuzzer("format_readers",
                        [b"main;f 1\n", *(seed for seed in saved_inputs if len(seed) <= 32768)], 32768)

    def test_chunk_decoder_does_not_crash(self):
        example = recording.Recording(command="app").add_sample("main f g").add_sample("!1 [kernel]!h", cpu=1)
        for index, (name, kind) in enumerate(FIELD_KIND_BY_EVENT.items(), 1):
            example.add_event(name).add_sample("main f", event=index, fields=struct.pack("<H78x", kind))
        with mock.patch.object(recording, "encode_chunk",
                               lambda kind, raw: struct.pack("<BH", kind, len(raw)) + raw):
            self.run_fuzzer("recording_chunks", [b"".join(example.encode_chunks())])

    def test_elf_readers_do_not_crash(self):
        self.run_fuzzer("elf_files", [(BUILD / "workloads" / name).read_bytes()
                                      for name in ("plugin", "debug-frame", "no-sections", "call_stacks")], 32768)

    def test_unwinder_does_not_crash_on_valid_tables(self):
        rules = b"".join(struct.pack("<iBBBBh6b", 16, kind, 7, 3, 0, 8, -2, 0, 0, 0, 0, 0) for kind in range(11))
        rows = b"".join(struct.pack("<HH", 4096 * row, row) for row in range(11))
        self.run_fuzzer("unwind_tables",
                        [struct.pack("<QIIII", 0, 16, 11, 1, 11) + rules + struct.pack("<II", 0, 11) + rows])

    def test_event_parser_does_not_crash(self):
        sysfs = BUILD / "fuzz/sysfs"
        for name, text in SYSFS_FILES.items():
            (sysfs / name).parent.mkdir(parents=True, exist_ok=True)
            (sysfs / name).write_text(text)
        seeds = b"cycles:upp,r1a8", b"cpu/event=0xd1,name=X,period=7/u,loads", b"sched:*,kprobe:f+0x10", b"uprobe:a:f"
        self.run_fuzzer("event_spec", seeds, 200, KFLAME_SYSFS=str(sysfs))
