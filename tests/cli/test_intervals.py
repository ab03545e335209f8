# SPDX-License-Identifier: GPL-2.0-or-later
"""Samples that represent a time interval, which ranges, timelines and tables must clip."""

import json
import random
import struct
from collections import Counter

from browser.base import BrowserTest
from command import CommandTest
from recording import SECOND, START_DATE, START_TIME, Recording
from test_trace_views import MS, pack_block_request, pack_lock, pack_syscall

# For each event, whether a sample's timestamp is the start (True) or the end of its interval.
STARTS_AT_TIME = {"off-cpu": True, "wall": True, "block-io": True, "slice": False,
                  "syscalls": False, "futex-wait": False, "lock-wait": False, "offcpu-time": False}
SLEEP_STACK = "main nap [kernel]![sleeping]"


def add_interval(recording, event_name, start, end, frames=SLEEP_STACK, **options):
    """Adds a sample from START to END, in nanoseconds since START_TIME. Returns RECORDING."""
    recording.add_sample(frames, end - start, **options)
    values, stack, _, fields = recording.samples[-1]
    recording.samples[-1] = (values, stack,
                             START_TIME + (start if STARTS_AT_TIME[event_name] else end), fields)
    return recording


def make_sleep_recording(event_name="off-cpu"):
    """Returns a recording with one interval, from second 2 to second 6."""
    return add_interval(Recording().add_event(event_name), event_name, 2 * SECOND, 6 * SECOND)


def pack_slice(delay):
    return struct.pack("<HHIQ", 0xFF00, 1, 0, delay)


def format_seconds(nanoseconds):
    return f"{nanoseconds // SECOND}.{nanoseconds % SECOND:09}"


def generate_intervals(rng, end):
    """Returns (tid, start, end) for intervals that do not overlap within a thread."""
    intervals = []
    for tid in range(1, 4):
        boundaries = sorted(rng.sample(range(0, end + 1, 50 * MS), 2 * rng.randint(1, 6)))
        intervals += [(tid, start + rng.randrange(3), stop)
                      for start, stop in zip(boundaries[::2], boundaries[1::2])]
    return intervals


class IntervalTest(CommandTest):
    def get_thread_weights(self, *args, data=None):
        report = json.loads(self.run_kflame("report", "--json", "-s", "tid", *args,
                                            data=data).stdout)
        return Counter({row["tid"]: row["self"] for row in report["events"][0]["rows"]})

    def assert_partition_adds_up(self, intervals, boundaries, get_weights):
        total, expected_total = Counter(), Counter()
        for range_start, range_end in zip(boundaries, boundaries[1:]):
            weights, expected = get_weights(range_start, range_end), Counter()
            for tid, start, end in intervals:
                expected[tid] += max(0, min(end, range_end) - max(start, range_start))
            self.assertEqual(weights, +expected)
            self.assertLessEqual(max(weights.values(), default=0), range_end - range_start)
            total += weights
        for tid, start, end in intervals:
            expected_total[tid] += end - start
        self.assertEqual(total, expected_total)


class Ranges(IntervalTest):
    def test_each_event_is_clipped(self):
        for name in STARTS_AT_TIME:
            for time_range, seconds in (("+3,+3.5", 0.5), (",+3", 1), ("105,", 1), ("+6,", 0),
                                        (",+2", 0)):
                with self.subTest(event=name, time=time_range):
                    weights = self.get_thread_weights("--time", time_range,
                                                      data=make_sleep_recording(name))
                    self.assertEqual(weights.total(), seconds * SECOND)

    def test_weights_of_any_partition_sum_to_the_total(self):
        for seed, name in enumerate([*STARTS_AT_TIME] * 2):
            rng, recording = random.Random(seed), Recording().add_event(name)
            intervals = generate_intervals(rng, 10 * SECOND)
            for tid, start, end in intervals:
                add_interval(recording, name, start, end, tid=tid)
            data = bytes(recording)
            split_times = {rng.randrange(1, 200) * 50 * MS + rng.choice([0, 0, 1, 12345])
                           for _ in range(4)}

            def get_weights(start, end):
                return self.get_thread_weights(
                    *rng.choice([("--time", f"+{format_seconds(start)},+{format_seconds(end)}"),
                                 ("--time", f"{format_seconds(START_TIME + start)},"
                                            f"{format_seconds(START_TIME + end)}")]),
                    data=data)

            with self.subTest(seed=seed):
                self.assert_partition_adds_up(intervals, [0, *sorted(split_times), 10 * SECOND],
                                              get_weights)

    def test_interval_spans_the_files_of_a_directory(self):
        for seed, name in enumerate(STARTS_AT_TIME):
            rng, directory = random.Random(seed), self.directory / name
            intervals = [*generate_intervals(rng, 30 * SECOND), (4, SECOND, 29 * SECOND)]
            directory.mkdir()
            for index in range(3):
                recording, offset = Recording().add_event(name), index * 10 * SECOND
                recording.date += index * 10
                for tid, start, end in intervals:
                    if offset < end <= offset + 10 * SECOND:
                        add_interval(recording, name, start - offset, end - offset, tid=tid)
                recording.add_sample(SLEEP_STACK, 0, tid=4, time=5)
                (directory / f"{index}.data").write_bytes(bytes(recording))
            boundaries = [0, *sorted(rng.sample(range(SECOND, 30 * SECOND, SECOND), 4)),
                          30 * SECOND]
            with self.subTest(seed=seed):
                self.assert_partition_adds_up(
                    intervals, boundaries, lambda start, end: +self.get_thread_weights(
                        name, "--since", f"@{START_DATE + start // SECOND}",
                        "--until", f"@{START_DATE + end // SECOND}"))

    def test_time_range_is_applied_after_the_date_range(self):
        weights = self.get_thread_weights("--since", f"@{START_DATE + 3}",
                                          "--until", f"@{START_DATE + 5}", "--time", "+1.5,",
                                          data=make_sleep_recording())
        self.assertEqual(weights.total(), SECOND // 2)

    def test_on_cpu_wall_samples_are_not_intervals(self):
        data = make_sleep_recording("wall").add_sample("main spin", 10 * MS, time=1)
        self.assertEqual(self.run_fold(data, "--time", "+1,+1.001"), [f"app;main;spin {10 * MS}"])
        self.assertEqual(self.run_fold(data, "--time", "+1.001,+2"), [])

    def test_point_sample_on_a_boundary_counts_once(self):
        data = Recording().add_sample("a", time=0).add_sample("b", time=5).add_sample("c", time=10)
        for first, second in ("0%-50%", "50%-100%"), (",+5", "+5,+10"):
            self.assertEqual(self.run_fold(data, "--time", first), ["app;a 1"])
            self.assertEqual(self.run_fold(data, "--time", second), ["app;b 1", "app;c 1"])

    def test_diff_clips_to_each_range(self):
        (self.directory / "in.data").write_bytes(bytes(make_sleep_recording()))
        result = self.run_kflame("diff", "--folded", "in.data", "--since", f"@{START_DATE + 1}",
                                 "--since", f"@{START_DATE + 4}", "--until", "+2s")
        self.assertEqual(result.stdout.split()[-2:], [str(SECOND), str(2 * SECOND)])

    def test_script_text_keeps_its_intervals(self):
        for name in "off-cpu", "wall", "offcpu-time":
            text = self.run_kflame("script", data=make_sleep_recording(name)).stdout
            self.assertEqual(self.get_thread_weights("--time", "25%-50%", data=text).total(),
                             SECOND)

    def test_time_range_is_rejected_for_totals_without_times(self):
        syscall_stats = (Recording().add_event("syscalls")
                         .add_sample("main", SECOND, time=9, fields=struct.pack("<H38x", 0xFF81)))
        perf_totals = "app 1 18446744069.414584: 500 offcpu-time:\n\t1 main (/bin/app)\n\n"
        for data in syscall_stats, perf_totals:
            self.assert_fails("are totals without times", "report", "--time", "+1,+2", data=data)
            self.assertTrue(self.run_fold(data))

    def test_firefox_export_spreads_an_interval(self):
        for name in "off-cpu", "syscalls":
            text = self.run_kflame("export", "-f", "firefox", "--time", "+1,+5",
                                   data=make_sleep_recording(name)).stdout
            samples = json.loads(text)["threads"][0]["samples"]
            self.assertEqual(sum(samples["weight"]), 3000)
            self.assertEqual(sum(weight for time, weight in zip(samples["time"], samples["weight"])
                                 if 2000 <= time < 2100), 100)

    def test_speedscope_export_is_clipped(self):
        text = self.run_kflame("export", "-f", "speedscope", "--time", "+3,+4",
                               data=make_sleep_recording()).stdout
        self.assertEqual(json.loads(text)["profiles"][0]["weights"], [SECOND])


class Tables(CommandTest):
    def run_table(self, command, data, time_range, *args):
        return json.loads(self.run_kflame(*command.split(), "--json", "--time", time_range, *args,
                                          data=data).stdout)

    def test_trace_clips_only_the_total(self):
        data = (Recording().add_event("syscalls")
                .add_sample("main", 4 * SECOND, time=6, fields=pack_syscall(3, 7)))
        data.add_sample("main", 2 * SECOND, time=9, fields=pack_syscall(3, 7))
        (row,) = self.run_table("trace report", data, "+5,+8", "-s")["syscalls"]
        self.assertEqual([row[key]
                          for key in ("calls", "total_ns", "min_ns", "average_ns", "max_ns")],
                         [2, 2 * SECOND, 2 * SECOND, 3 * SECOND, 4 * SECOND])
        line = self.run_table("trace report", data, "+3,+3.1", "--duration", 3000)
        self.assertEqual((line["start_ns"], line["duration_ns"]),
                         (START_TIME + 2 * SECOND, 4 * SECOND))
        self.assertIn("only Total is clipped",
                      self.run_kflame("trace", "report", "-s", "--time", "+5,", data=data).stdout)

    def test_lock_clips_only_the_total(self):
        data = (Recording().add_event("lock-wait")
                .add_sample("[kernel]!f", 4 * SECOND, time=6, fields=pack_lock(32, 1)))
        (row,) = self.run_table("lock report", data, "+3,+4")["locks"]
        self.assertEqual([row[key] for key in ("waits", "total_ns", "average_ns", "max_ns")],
                         [1, SECOND, 4 * SECOND, 4 * SECOND])

    def test_io_service_time_starts_after_the_queue_time(self):
        data = (Recording().add_event("block-io")
                .add_sample("f", 2 * SECOND, time=1,
                            fields=pack_block_request(b"sda", 0, 512, 3 * SECOND)))
        for time_range, options, expected in [("+2,+3", [], []), ("+2,+3", ["-Q"], [(1, 5)]),
                                              ("+3,+5", [], [(1, 2)]), ("+3,+5", ["-Q"], [(2, 5)])]:
            issuers = self.run_table("io report", data, time_range, *options)["issuers"]
            self.assertEqual(
                [(row["total_ns"] / SECOND, row["max_ns"] / SECOND) for row in issuers], expected)

    def test_sched_clips_run_time_and_run_queue_waits(self):
        data = (Recording().add_event("slice")
                .add_sample([], 2 * SECOND, time=6, fields=pack_slice(3 * SECOND)))
        data.add_sample("f", SECOND, time=9, tid=11, fields=pack_slice(0))
        keys = "runtime_ns", "total_delay_ns", "max_delay_ns", "average_delay_ns"
        for time_range, seconds, switch_count in [("+2,+3", [0, 1, 3, 3], 0),
                                                  ("+3,+5", [1, 1, 3, 3], 0),
                                                  ("+5,+7", [1, 0, 0, 0], 1)]:
            (row,) = self.run_table("sched latency", data, time_range)
            self.assertEqual(([row[key] / SECOND for key in keys], row["switches"]),
                             (seconds, switch_count))
            line = self.run_table("sched timehist", data, time_range)
            self.assertEqual([line["runtime_ns"] / SECOND, line["delay_ns"] / SECOND], seconds[:2])
        self.assertEqual(self.run_fold(data, "--time", "+2,+3"), [])

    def test_sched_omits_ran_instead_when_it_is_ambiguous(self):
        data = (Recording().add_event("slice")
                .add_sample("f", 3 * SECOND, time=4, tid=1, fields=pack_slice(0)))
        data.add_sample("f", SECOND, time=5, tid=2, fields=pack_slice(0))
        data.add_sample("f", SECOND, time=6, tid=3, fields=pack_slice(4 * SECOND))
        for tids, expected in ("1,2,3", 1), ("1,3", 1), ("2,3", None):
            row = self.run_table("sched latency", data, ",", "--tid", tids)[0]
            self.assertEqual(row.get("ran_instead", {}).get("tid"), expected)


class HtmlReport(BrowserTest):
    def test_range_and_timelines_clip_intervals(self):
        data = make_sleep_recording("syscalls")
        self.run_kflame("flame", "-o", "report.html", data=data)
        self.page.open_file(self.directory / "report.html", "from=3&to=3.1")
        self.assertEqual(self.get_text("#total-weight"), "100% is 100.0 ms of 4.00 s")
        lanes, heat_map = self.page("evaluate", """(async () => {
            const profile = await readPayload(getElement("data").textContent);
            const samples = new Samples(profile, profile.events[0]), indexes = Uint32Array.of(0);
            return [[...new Lanes(samples, indexes, "cpu", 84).cells.filter((_, index) => index % 4 === 0)],
                    [...new HeatMap(samples, indexes, 500).cells]];
        })()""")
        self.assertEqual(lanes, [0] * 2 + [SECOND] * 4 + [0] * 4)
        self.assertEqual(heat_map, [0] * 100 + [20 * MS] * 200 + [0] * 200)
