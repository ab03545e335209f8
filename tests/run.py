#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the unittest files in a directory, and prints a TAP line for each test."""

import argparse
import os
import signal
import sys
import textwrap
import time
import unittest
from pathlib import Path
from types import FrameType
from unittest import mock

TIMEOUT_SECONDS = int(os.environ.get("KFLAME_TIME_LIMIT", 300))
# A test whose only failures have this message is repeated once, with its workloads running longer.
TOO_FEW_SAMPLES = "too few samples"
RETRY_TIME_SCALE = 6


class TapResult(unittest.TestResult):
    """Reports a test once, however many of its subtests and cleanups fail."""

    def __init__(self) -> None:
        super().__init__()
        self.start_time = 0.0
        self.any_failed = False

    def startTest(self, test: unittest.TestCase) -> None:
        self.report_fixtures()
        super().startTest(test)
        self.start_time = time.monotonic()

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        if self.needs_longer_run():
            self.repeat_test(test)
        else:
            self.report_result(f"{test.id()} ({time.monotonic() - self.start_time:.1f} s)")

    def needs_longer_run(self) -> bool:
        """Returns whether a first attempt failed only because it had too few samples to check."""
        return (bool(self.failures) and not self.errors and "KFLAME_TIME_SCALE" not in os.environ
                and all(f" : {TOO_FEW_SAMPLES}" in text for _, text in self.failures))

    def repeat_test(self, test: unittest.TestCase) -> None:
        print(f"# {test.id()}: {TOO_FEW_SAMPLES}, "
              f"so its workloads run {RETRY_TIME_SCALE} times as long")
        self.failures.clear()
        self.skipped.clear()
        signal.alarm(TIMEOUT_SECONDS)
        with mock.patch.dict(os.environ, KFLAME_TIME_SCALE=str(RETRY_TIME_SCALE)):
            test.run(self)

    def report_fixtures(self) -> None:
        """Reports the errors and skips of class and module fixtures, which belong to no test."""
        fixture_results = self.errors + self.skipped
        if fixture_results:
            self.report_result(", ".join(str(fixture) for fixture, _ in fixture_results))

    def report_result(self, name: str) -> None:
        """Prints the pending outcomes as test `name`, clears them and restarts the timeout."""
        failures = self.errors + self.failures
        failures += [(test, "unexpected success") for test in self.unexpectedSuccesses]
        skips = self.skipped + [(test, "expected failure") for test, _ in self.expectedFailures]
        if failures:
            print(f"not ok - {name}")
            for test, text in failures:
                print(textwrap.indent(f"{test}\n{text}".rstrip(), "#   ", lambda _: True))
        else:
            print(f"ok - {name} # SKIP {skips[0][1]}" if skips else f"ok - {name}")
        sys.stdout.flush()
        self.any_failed |= bool(failures)
        for outcomes in self.errors, self.failures, self.skipped, self.expectedFailures:
            outcomes.clear()
        self.unexpectedSuccesses.clear()
        signal.alarm(TIMEOUT_SECONDS)


def handle_timeout(signum: int, frame: FrameType | None) -> None:
    signal.alarm(TIMEOUT_SECONDS)
    raise AssertionError(f"timed out after {TIMEOUT_SECONDS} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("-k", action="append", default=[], metavar="TEXT",
                        help="run only the tests whose names contain TEXT; repeatable")
    args = parser.parse_args()

    sys.dont_write_bytecode = True
    sys.path.append(str(Path(__file__).resolve().parent.parent))
    # A shell ignores SIGINT in background jobs, and the tests' subprocesses would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, handle_timeout)
    signal.alarm(TIMEOUT_SECONDS)

    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{text}*" for text in args.k] or None
    result = TapResult()
    loader.discover(args.directory).run(result)
    result.report_fixtures()
    return int(result.any_failed)


if __name__ == "__main__":
    sys.exit(main())
