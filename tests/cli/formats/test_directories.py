# SPDX-License-Identifier: GPL-2.0-or-later
"""Directories of recordings as input, and the --since and --until options."""

import fcntl
import gzip
import json
import lzma
import os
import random
import subprocess
import time
from collections import Counter
from datetime import datetime
from unittest import mock

from command import KFLAME, CommandTest
from recording import SECOND, START_DATE, START_TIME, Recording


def format_date(seconds):
    """Returns the --since or --until value for SECONDS after START_DATE."""
    return f"@{START_DATE + seconds}"


class Directories(CommandTest):
    def setUp(self):
        super().setUp()
        (self.directory / "store").mkdir()

    def save_recording(self, name, start, *stacks):
        """Writes store/NAME, dated START seconds after START_DATE, and returns its path.

        STACKS are (frames, second) pairs. All files cover the same range of the monotonic clock, as
        if each came from a different boot.
        """
        recording = Recording()
        recording.date += start
        for frames, second in stacks:
            recording.add_sample(frames, time=second)
        (self.directory / "store" / name).write_bytes(bytes(recording))
        return self.directory / "store" / name

    def save_three_recordings(self):
        self.save_recording("c", 0, ("main early", 1), ("main both", 9))
        self.save_recording("b", 10, ("main both", 1), ("main late", 9))
        return self.save_recording("a", 3600, ("main last", 5))

    def fold_store(self, *args, **options):
        return self.run_kflame("fold", "store", *args, **options).stdout.splitlines()

    def get_store_info(self, *args):
        return json.loads(self.run_kflame("info", "--json", "store", *args).stdout)

    def test_all_recordings_are_merged_into_one_profile(self):
        self.save_three_recordings()
        (self.directory / "store/notes.txt").write_text("main;intruder 1\n")
        (self.directory / "store/flight").mkdir()
        self.save_recording("flight/x", 0, ("main twice", 1))
        os.mkfifo(self.directory / "store/pipe")
        self.assertEqual(self.fold_store(), ["app;main;both 2", "app;main;early 1",
                                             "app;main;last 1", "app;main;late 1"])
        info = self.get_store_info()
        self.assertEqual((info["start_date_ns"], info["duration_ns"]),
                         (START_DATE * SECOND, 3610 * SECOND))
        self.assertIn("nothing was recorded for", self.run_kflame("fold", "store").stderr)

    def test_range_spans_files(self):
        self.save_three_recordings()
        window = "--since", format_date(5), "--until", "+14s"
        self.assertEqual(self.fold_store(*window), ["app;main;both 2"])
        info = self.get_store_info(*window)
        self.assertEqual((info["samples"], info["events"][0]["fired"], info["duration_ns"]),
                         (2, 2, 14 * SECOND))
        self.assertEqual(self.run_kflame("fold", "store", *window).stderr, "")
        self.assertEqual(self.fold_store(*window, "--time", "+5,"), ["app;main;both 1"])

    def test_random_ranges_select_exactly_their_samples(self):
        rng = random.Random(8)
        samples = []
        for i, start in enumerate(rng.sample(range(0, 100, 5), 8)):
            stacks = [(" ".join(rng.choices("abc", k=rng.randint(1, 4))), rng.randrange(10))
                      for _ in range(20)]
            self.save_recording(str(i), start, *stacks)
            samples += [(frames, start + second) for frames, second in stacks]
        for _ in range(20):
            since = rng.choice(samples)[1]
            until = since + rng.randint(1, 40)
            counts = Counter(frames for frames, date in samples if since <= date < until)
            self.assertEqual(
                sorted(self.fold_store("--since", format_date(since),
                                       "--until", format_date(until))),
                sorted(f"app;{frames.replace(' ', ';')} {n}" for frames, n in counts.items()))

    def test_compressed_recordings_are_included(self):
        self.save_three_recordings()
        ranges = ([], ["--since", format_date(5), "--until", format_date(15)],
                  ["--since", format_date(3000)])
        expected = [self.fold_store(*args) for args in ranges]
        for name, compress in ("a", gzip.compress), ("c", lzma.compress), ("b", gzip.compress):
            path = self.directory / "store" / name
            path.with_suffix(".z").write_bytes(compress(path.read_bytes()))
            if name != "b":
                path.unlink()
        self.assertEqual([self.fold_store(*args) for args in ranges], expected)
        self.assertIn("skipped b.z: it duplicates", self.run_kflame("fold", "store").stderr)

    def test_perf_data_is_skipped_with_a_warning(self):
        self.save_recording("a", 0, ("main", 1))
        (self.directory / "store/perf.data").write_bytes(b"PERFILE2" + bytes(96))
        self.assertIn("skipped perf.data", self.run_kflame("fold", "store").stderr)

    def test_unrecorded_time_is_clipped_to_the_time_filter(self):
        self.save_three_recordings()
        self.assertIn("nothing was recorded for 30.0 s",
                      self.run_kflame("fold", "store", "--time", "+5,+50").stderr)
        self.assertEqual(self.run_kflame("fold", "store", "--since", format_date(-50),
                                         "--time", "+0,+15").stderr, "")

    def test_date_range_applies_to_a_single_file(self):
        self.save_three_recordings()
        self.assertEqual(self.run_kflame("fold", "store/c", "--until", format_date(5)).stdout,
                         "app;main;early 1\n")
        self.assert_fails("records no dates", "fold", "--since", "-1h", data="a;b 1\n")

    def test_dates_are_in_the_local_time_zone(self):
        self.save_three_recordings()
        berlin_environment = os.environ | {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
        self.assertEqual(self.fold_store("--since", "2023-11-15 00:13", "--until", "00:14",
                                         env=berlin_environment), ["app;main;last 1"])

    def test_ranges_handle_daylight_saving_transitions(self):
        berlin_environment = os.environ | {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
        for since, until, start, minutes in [
            ("2026-10-25 02:15", "02:45", "2026-10-25T00:15Z", 30),
            ("2026-10-25 02:15", "2026-10-25 02:45", "2026-10-25T00:15Z", 30),
            ("2026-10-25 02:45", "2026-10-25 02:15", "2026-10-25T00:45Z", 30),
            ("2026-10-25 02:45", "02:15", "2026-10-25T00:45Z", 30),
            ("2026-10-25 02:15+0100", "02:45", "2026-10-25T01:15Z", 30),
            ("2026-10-25 01:30", "03:00", "2026-10-24T23:30Z", 150),
            ("2026-03-29 02:15", "03:10", "2026-03-29T01:00Z", 10),
            ("2026-03-29 01:50", "02:30", "2026-03-29T00:50Z", 10),
        ]:
            with self.subTest(since=since, until=until):
                range_start = int(datetime.fromisoformat(start).timestamp()) - START_DATE
                range_end = range_start + minutes * 60
                self.save_recording("a", range_start - 5, ("before", 4), ("first", 5))
                self.save_recording("b", range_end - 5, ("last", 4), ("after", 5))
                self.assertEqual(self.fold_store("--since", since, "--until", until,
                                                 env=berlin_environment),
                                 ["app;first 1", "app;last 1"])

    def test_range_is_not_read_as_a_utc_offset(self):
        self.save_three_recordings()
        for text in ("09:00-10:00", "9:00 - 10:00", "09:00-10", "09:00:00-10:00", "23:00-01:00",
                     "yesterday 09:00-10:00", "2023-11-14 09:00-10:00", "2023-11-14T14:00-15:00",
                     "2023-11-14 09:00:00-09:10"):
            self.assert_fails("may be a range", "fold", "store", "--since", text, status=2)
        for text in "2023-11-14T13:00-10:00", "2023-11-14 13:00:00-10:00", "2023-11-14 13:00-1000":
            self.assertEqual(self.fold_store("--since", text), ["app;main;last 1"])

    def test_relative_dates_count_back_from_the_current_time(self):
        now = int(time.time()) - START_DATE
        self.save_recording("old", now - 1200, ("old", 1))
        self.save_recording("new", now - 300, ("new", 1))
        self.assertEqual(self.fold_store("--since", "-10m"), ["app;new 1"])
        self.assertEqual(self.fold_store("--until", "10 minutes ago"), ["app;old 1"])

    def test_empty_range_error_reports_the_recorded_range(self):
        self.assert_fails("no recording found in the directory", "report", "store")
        self.save_three_recordings()
        self.assert_fails("run from 2023-11-14 22:13:20 UTC to 2023-11-14 23:13:30 UTC", "report",
                          "store", "--since", format_date(100), "--until", format_date(200),
                          env=os.environ | {"TZ": "UTC"})

    def test_corrupt_file_does_not_affect_other_files(self):
        last_path = self.save_three_recordings()
        last_path.write_bytes(last_path.read_bytes()[:-20])
        (self.directory / "store/stub").write_bytes(b"\x89KFLAME\n\x01")
        (self.directory / "store/empty").touch()
        result = self.run_kflame("fold", "store")
        self.assertEqual(len(result.stdout.splitlines()), 3)
        self.assertRegex(result.stderr, "(?s)skipped stub.*a: the recording is truncated")
        self.assertNotIn("recording is truncated",
                         self.run_kflame("fold", "store", "--until", format_date(20)).stderr)

    def test_gap_before_a_corrupt_file_is_reported(self):
        last_path = self.save_three_recordings()
        last_path.write_bytes(last_path.read_bytes()[:-16] + bytes(4096))
        self.assertIn("nothing was recorded for 3580.0 s", self.run_kflame("fold", "store").stderr)

    def test_file_being_written_is_not_reported_as_truncated(self):
        path = self.save_recording("live", 0, ("main", 1))
        path.write_bytes(path.read_bytes()[:-16])
        with path.open("ab") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            self.assertEqual(self.run_kflame("fold", "store").stderr, "")
        self.assertIn("recording is truncated", self.run_kflame("fold", "store").stderr)

    def test_unreadable_file_causes_a_warning(self):
        self.save_three_recordings()
        (self.directory / "store/notes.txt").touch(mode=0)
        # Without these capabilities, root is subject to file modes too.
        prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
        result = subprocess.run([*prefix, KFLAME, "fold", "store"], cwd=self.directory, text=True,
                                capture_output=True, check=True)
        self.assertEqual(len(result.stdout.splitlines()), 4)
        self.assertIn("skipped notes.txt: failed to open: Permission denied", result.stderr)

    def test_unrecorded_time_at_either_end_of_the_range_is_reported(self):
        self.save_recording("a", 0, ("main", 5))
        for path in "store", "store/a":
            for since, until, expected in (-3, 10, "3.00 s"), (4, 11, "1.00 s"), (-3, 14, "7.00 s"):
                result = self.run_kflame("fold", path, "--since", format_date(since),
                                         "--until", format_date(until))
                self.assertIn(f"nothing was recorded for {expected} of", result.stderr)
            self.assertEqual(self.run_kflame("fold", path, "--until", format_date(10)).stderr, "")

    def test_range_without_until_ends_at_the_current_time(self):
        self.save_recording("live", int(time.time()) - START_DATE - 1000, ("main", 5))
        self.assertRegex(self.run_kflame("fold", "store", "--since", "-1000s").stderr,
                         r"nothing was recorded for 99\d\.\d s of the requested range")

    def test_copies_are_counted_once(self):
        original = self.save_recording("m", 0, ("main a", 1), ("main b", 9))
        self.save_recording("later", 10, ("main a", 1))
        (self.directory / "store/copy").write_bytes(original.read_bytes())
        (self.directory / "store/a-partial").write_bytes(original.read_bytes()[:-30])
        (self.directory / "store/link").symlink_to("m")
        self.run_kflame("symbolize", original, "-o", "store/symbolized")
        result = self.run_kflame("fold", "store")
        self.assertEqual(result.stdout, "app;main;a 2\napp;main;b 1\n")
        self.assertEqual(result.stderr.count("counted once"), 4)
        self.assertEqual(self.get_store_info()["events"][0]["fired"], 3)
        self.assertEqual(self.fold_store("--since", format_date(5), "--until", format_date(10)),
                         ["app;main;b 1"])

    def test_copy_with_more_names_is_preferred(self):
        for unnamed_file, named_file in "ab", "ba":
            self.save_recording(unnamed_file, 0, ("main /bin/app!0x40", 1))
            self.save_recording(named_file, 0, ("main parse", 1))
            result = self.run_kflame("fold", "store")
            self.assertEqual(result.stdout, "app;main;parse 1\n")
            self.assertIn(f"skipped {unnamed_file}: it duplicates samples of {named_file}",
                          result.stderr)

    def test_overlapping_dumps_of_one_session_are_counted_once(self):
        for start in 0, 4, 8:
            with mock.patch("recording.START_TIME", START_TIME + start * SECOND):
                self.save_recording(f"dump{start}", start,
                                    *((f"f{start + n:02}", n) for n in range(10)))
        self.assertEqual(self.fold_store(), [f"app;f{second:02} 1" for second in range(18)])

    def test_concurrent_sessions_are_summed(self):
        self.save_recording("a", 0, ("main", 1))
        self.save_recording("b", 0, ("main", 1.001))
        result = self.run_kflame("fold", "store")
        self.assertEqual((result.stdout, result.stderr), ("app;main 2\n", ""))

    def test_output_never_replaces_a_recording(self):
        before = self.save_three_recordings().read_bytes()
        self.assert_fails("will not write", "fold", "store", "-o", "store/a")
        self.assertEqual((self.directory / "store/a").read_bytes(), before)

    def test_diff_compares_two_ranges(self):
        self.save_three_recordings()
        result = self.run_kflame("diff", "--folded", "store", "--since", format_date(0),
                                 "--since", format_date(10), "--until", "+10s")
        self.assertEqual(result.stdout.splitlines(),
                         ["app;main;both 1 1", "app;main;early 1 0", "app;main;late 0 1"])

    def test_invalid_ranges_are_rejected(self):
        for message, *args in [("not a time", "--since", "teatime"),
                               ("not after its start", "--since", "-1m", "--until", "-2m"),
                               ("only once", "--since", "-1m", "--since", "-2m")]:
            self.assert_fails(message, "report", "store", *args, status=2)
