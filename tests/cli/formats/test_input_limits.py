# SPDX-License-Identifier: GPL-2.0-or-later
"""Input that exceeds a limit is rejected in bounded time and memory, regardless of its size."""

import gzip
import resource
import subprocess

import recording
from command import CommandTest

MIB = 1 << 20


def limit_resources():
    resource.setrlimit(resource.RLIMIT_DATA, (512 * MIB, 512 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


class InputLimits(CommandTest):
    def assert_rejected(self, message, **options):
        self.assert_fails(message, "fold", preexec_fn=limit_resources, **options)

    def test_unbounded_line_is_rejected(self):
        with subprocess.Popen(["sh", "-c", r"echo 'a 1'; exec tr '\0' x </dev/zero"],
                              stdout=subprocess.PIPE) as source:
            self.assert_rejected("longer than", stdin=source.stdout)
            source.kill()

    def test_gzip_that_decompresses_to_gigabytes_is_rejected(self):
        for prefix, filler in ((b"a 1\n", b"x"),
                               (b"\x0a\x04\x08\x01\x10\x02\x32\x00\x32\xff\xff\xff\xff\x7f",
                                b"\0")):
            with self.subTest(prefix):
                self.assert_rejected("cannot read", data=gzip.compress(prefix) +
                                     gzip.compress(filler * 16 * MIB) * 256)

    def test_chunk_with_an_oversized_raw_size_is_skipped(self):
        chunks = recording.Recording().add_sample("main").encode_chunks()
        result = self.run_kflame("fold", preexec_fn=limit_resources, data=recording.encode_file(
            [*chunks, recording.encode_chunk(recording.SAMPLES, b"x", 2**32 - 1)]))
        self.assertEqual(result.stdout, "app;main 1\n")
        self.assertIn(f"at byte {16 + sum(map(len, chunks))}", result.stderr)

    def test_more_than_256_events_are_rejected(self):
        self.assert_rejected("256", data="".join(f"app 1 [000] 1.0: 1 e{n}:\n\t1 f (app)\n\n"
                                                 for n in range(300)))
