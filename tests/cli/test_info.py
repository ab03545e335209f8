# SPDX-License-Identifier: GPL-2.0-or-later
"""How the report commands show a profile's quality counters and a corrupt or truncated file."""

import re
import subprocess

import recording
from command import KFLAME, CommandTest
from recording import Recording, encode_chunk, encode_file, encode_varints

VIEWS = "report", "flame", "fold", "info"


def make_lossy_recording():
    """Returns a recording with lost, throttled, truncated, unnamed, idle and profiler samples."""
    data = Recording(command="./app 1", kernel="6.12.0", notice="kernel frames are hidden")
    data.add_event(frequency=1000, lost=4, profiler_samples=1, throttled=2).add_event(
        "faults", "events", lost=1)
    for frames in "!1 f", "!1 f g", "!2 /lib/libx.so!0x10", "/lib/libx.so!0x20 f":
        data.add_sample(frames, 2_000_000)
    return data.add_sample("[kernel]!do_idle", 5, event=1, context="idle")


class Quality(CommandTest):
    def test_json_has_the_quality_counters_and_metadata(self):
        info = self.run_json("info", make_lossy_recording())
        expected_totals = dict(samples=5, lost=5, own=1, fired=11, throttled=2, truncated=3,
                               unnamed=1, idle=1, duration_ns=10**10,
                               truncated_by={"max_stack": 2, "no_rule": 1},
                               notices=["kernel frames are hidden"], warnings=[])
        expected_event = dict(name="cpu-clock", unit="ns", weight=8_000_000, samples=4, lost=4,
                              frequency=1000, achieved=250)
        self.assertEqual({key: info[key] for key in expected_totals}, expected_totals)
        self.assertEqual({key: info["events"][0][key] for key in expected_event}, expected_event)
        self.assertEqual(info["facts"]["command"], "./app 1")

    def test_stats_option_gives_the_same_counts_for_every_format(self):
        data = make_lossy_recording()
        for converted in (data, "a;b 3\na 2\n", self.run_kflame("script", data=data).stdout,
                          subprocess.run([KFLAME, "export", "--format", "pprof"], check=True,
                                         input=bytes(data), capture_output=True).stdout):
            self.assert_stats_match_info(converted)

    def test_stats_option_omits_only_the_stack_counters_from_text(self):
        full, stats = (self.run_kflame("info", *options, data=make_lossy_recording()).stdout
                       for options in ([], ["--stats"]))
        self.assertEqual(stats.splitlines(),
                         [line for line in full.splitlines()
                          if not re.search(r"truncated|unnamed|^ +\d+: ", line)])

    def test_fired_count_of_text_input_includes_lost_samples(self):
        self.assertEqual(self.run_json("info", "a;b 3\na 2\n")["fired"], 5)
        text = "a 1 1.0: 7 cycles:\n\t1 f (/x)\n\na 1 2.0: PERF_RECORD_LOST lost 2\n"
        self.assertEqual(self.run_json("info", text)["fired"], 3)

    def test_duration_rounds_up_to_the_next_unit(self):
        text = "a 1 1.0: cycles:\n\t1 f (/x)\n\na 1 1.99997: cycles:\n\t1 f (/x)\n"
        self.assertIn("2 samples in 1.00 s", self.run_kflame("info", data=text).stdout)

    def test_text_output_reports_the_cause_of_each_counter(self):
        text = self.run_kflame("info", data=make_lossy_recording()).stdout
        for pattern in (r"Kernel +6.12.0", r"Notice +kernel frames are hidden",
                        r"4 samples in 10.0 s at 250 Hz \(1,000 Hz requested\)",
                        r"4 lost \(44.4%: the ring was full", r"2: deeper than --max-stack",
                        r"1 unnamed \(25.0%: no symbol in libx.so"):
            self.assertRegex(text, pattern)

    def test_filters_do_not_change_quality_percentages(self):
        data = Recording().add_event(frequency=1000, lost=8, profiler_samples=2, throttled=10)
        for second in range(10):
            data.add_sample("main rare" if second == 3 else "main common", 1_000_000, time=second)
        for options in ([], ["--focus", "rare"], ["--time", "+3,+4"],
                        ["--since", f"@{recording.START_DATE + 9}"]):
            text = self.run_kflame("info", *options, data=data).stdout
            for expected in ("8 lost (40.0%", "10 throttled (50.0%",
                             "kflame itself, excluded (10.0%)", "at 556 Hz"):
                self.assertIn(expected, text)

    def test_loss_is_reported_once_when_stderr_is_stdout(self):
        text = subprocess.check_output([KFLAME, "info"], input=bytes(make_lossy_recording()),
                                       stderr=subprocess.STDOUT)
        self.assertEqual(text.count(b"2 throttled"), 1)

    def test_each_notice_is_shown_once(self):
        data = Recording().add_sample("main")
        data.metadata += [(data.intern_string("notice"), data.intern_string(text))
                          for text in ("first", "first; second", "first; second; third", "first")]
        self.assertEqual(self.run_json("info", data)["notices"], ["first", "second", "third"])
        for view in "info", "report":
            self.assertEqual(self.run_kflame(view, data=data).stdout.count("first"), 1)

    def test_report_shows_profiler_samples_above_one_percent(self):
        for profiler_samples, expected in ((1, "0 unnamed\n"),
                                           (33, "0 unnamed; 25.0% in kflame itself")):
            data = Recording().add_event(profiler_samples=profiler_samples)
            for _ in range(99):
                data.add_sample("main")
            self.assertIn(expected, self.run_kflame("report", data=data).stdout)

    def test_every_view_reports_lost_samples(self):
        for view in VIEWS:
            self.assertIn("4 lost", self.run_kflame(view, data=make_lossy_recording()).stderr)
        for args in ["report"], ["flame"], ["flame", "--subtitle", "mine"]:
            self.assertIn("4 lost", self.run_kflame(*args, data=make_lossy_recording()).stdout)

    def test_every_view_warns_about_an_empty_recording(self):
        for view in VIEWS:
            self.assertIn("no samples", self.run_kflame(view, data=Recording().add_event()).stderr)

    def test_control_characters_are_escaped(self):
        text = "\x1b[2J\n\x9b\udcc3"
        data = Recording(target=text, notice=text, **{text: text}).add_event(text, lost=1)
        data.add_sample([f"/lib/{text}!{text}", f"/lib/{text}!0x1"], comm=text)
        for args in *zip(VIEWS), ("report", "-g"), ("report", "-g", "--json"), ("info", "--json"):
            with self.subTest(args=args):
                result = self.run_kflame(*args, data=data)
                self.assertNotRegex(result.stdout + result.stderr, "[\0-\10\13-\37\x7f-\x9f]")
                self.assertIn(r"\x1b[2J\x0a\xc2\x9b\xc3", result.stdout.replace("\\\\", "\\"))


class Corruption(CommandTest):
    def setUp(self):
        super().setUp()
        self.chunks = Recording().add_sample("a").add_sample("b").add_sample("c").encode_chunks()

    def test_truncated_file_is_read_with_a_warning_in_every_view(self):
        data = encode_file(self.chunks)[:-20]
        self.assertEqual(self.run_fold(data), ["app;a 1", "app;b 1"])
        for view in VIEWS:
            result = self.run_kflame(view, data=data)
            self.assertIn("recording is truncated", result.stderr)
            self.assertEqual("recording is truncated" in result.stdout, view != "fold")
        self.assertIn("recording is truncated", self.run_json("report", data)["warnings"][0])

    def test_file_truncated_before_its_events_is_rejected(self):
        self.assert_fails("header is truncated", "info", data=encode_file(self.chunks)[:5])
        self.assert_fails("recording is truncated", "info", data=encode_file(self.chunks)[:70])

    def test_corrupt_chunk_is_skipped_and_its_offset_reported(self):
        offset = 16 + sum(map(len, self.chunks[:-2]))
        for chunk_offset in 0, 9, 45:
            data = bytearray(encode_file(self.chunks))
            data[offset + chunk_offset] ^= 1
            result = self.run_kflame("fold", data=data)
            self.assertEqual(result.stdout, "app;a 1\napp;c 1\n")
            self.assertIn(f"corrupt at byte {offset}", result.stderr)

    def test_unknown_chunks_are_skipped(self):
        result = self.run_kflame("fold",
                                 data=encode_file([encode_chunk(999, b"later"), *self.chunks]))
        self.assertEqual((result.stdout.count("\n"), result.stderr), (3, ""))

    def test_newer_format_version_is_rejected(self):
        self.assert_fails("format version 2", "info", data=encode_file(self.chunks, version=2))

    def test_invalid_chunks_are_skipped(self):
        for name, invalid_chunk in {
            "own parent": encode_chunk(recording.STACKS, encode_varints(4, 1, 0, 0)),
            "parent before the first": encode_chunk(recording.STACKS, encode_varints(4, 1, 5, 0)),
            "missing frame": encode_chunk(recording.STACKS, encode_varints(4, 1, 1, 2 * 3)),
            "gap": encode_chunk(recording.STACKS, encode_varints(5, 1, 1, 0)),
            "huge count": encode_chunk(recording.STACKS, encode_varints(4, 2**60)),
            "missing string": encode_chunk(recording.METADATA, encode_varints(0, 1, 0, 2 * 99)),
            "unknown object kind": encode_chunk(recording.OBJECTS, encode_varints(1, 1, 0, 0, 9)),
            "fewer events": encode_chunk(recording.EVENTS, encode_varints(0, 0, 0)),
            "short column": encode_chunk(recording.SAMPLES, encode_varints(1, 0, 0, 0, 0)),
            "huge raw size": encode_chunk(recording.SAMPLES, b"x", raw_size=2**31),
        }.items():
            with self.subTest(name):
                info = self.run_json("info", encode_file([*self.chunks, invalid_chunk]))
                self.assertEqual(info["samples"], 3)
                self.assertRegex(" ".join(info["warnings"]), "^the recording is corrupt")

    def test_samples_of_missing_stacks_are_counted(self):
        orphan_chunk = Recording().encode_sample_chunk([((0, 0, 0, 0, 1), 77, 0, b"")])
        result = self.run_kflame("fold", data=encode_file([*self.chunks, orphan_chunk]))
        self.assertIn("missing: 1\n", result.stderr)
