# SPDX-License-Identifier: GPL-2.0-or-later
"""Tracepoint fields in `kflame script`, decoded with the formats stored in the recording."""

import random
import struct

from command import CommandTest
from recording import Recording

FORMAT = """name: step
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:char comm[8];\toffset:8;\tsize:8;\tsigned:0;
\tfield:int share;\toffset:16;\tsize:4;\tsigned:1;

print fmt: "comm=%s share=%d", REC->comm, 100 / REC->share
"""


def pack_fields(share):
    return struct.pack("<Q8si", 7, b"app", share)


class TracepointFields(CommandTest):
    def run_script(self, data):
        return self.run_kflame("script", "-F", "event,trace", data=data)

    def test_samples_of_all_events_are_in_time_order(self):
        data = Recording().add_event("a", field_format=FORMAT).add_event("b", field_format=FORMAT)
        data.add_sample("f", time=3, fields=pack_fields(1)).add_sample(
            "f", time=2, event=1, fields=pack_fields(2)).add_sample("f", time=1,
                                                                    fields=pack_fields(4))
        self.assertEqual(self.run_script(data).stdout.splitlines(),
                         ["a: comm=app share=25", "b: comm=app share=50", "a: comm=app share=100"])

    def test_division_by_zero_does_not_affect_other_events(self):
        data = Recording().add_event("a", field_format=FORMAT).add_event("b", field_format=FORMAT)
        data.add_sample("f", fields=pack_fields(0)).add_sample("f", time=1, event=1,
                                                               fields=pack_fields(2))
        self.assertEqual(self.run_script(data).stdout.splitlines()[1], "b: comm=app share=50")

    def test_symbols_are_read_from_the_fields(self):
        field_format = FORMAT.replace("char comm[8]", "void * site").replace(
            '"comm=%s share=%d", REC->comm, 100 / REC->share', '"%ps %pS", REC->site, REC->site')
        data = Recording().add_event("a", field_format=field_format)
        data.add_sample("f", fields=struct.pack("<QIHHi", 7, 0x1C, 20, 0xC0DE, 0) + b"probe\0")
        data.add_sample("f", time=1, fields=struct.pack("<QQi", 7, 0x401000, 0))
        self.assertEqual(self.run_script(data).stdout.splitlines(),
                         ["a: probe probe+0x1c", "a: 0x401000 0x401000"])

    def test_corrupt_formats_omit_fields_but_keep_samples(self):
        rng, data = random.Random(1), Recording()
        for event in range(100):
            offset = rng.randrange(len(FORMAT))
            data.add_event(f"e{event}", field_format=FORMAT[:offset] + rng.choice('"([;,') +
                           FORMAT[offset + rng.randrange(40):])
            data.add_sample("f", event=event, fields=pack_fields(1))
        result = self.run_script(data)
        self.assertEqual(len(result.stdout.splitlines()), 100)
        self.assertIn("is invalid, so its fields are omitted", result.stderr)
