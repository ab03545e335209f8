# SPDX-License-Identifier: GPL-2.0-or-later
"""The checks of `kflame doctor`, and the remedies that it suggests."""

import json
from pathlib import Path

from harness import BUILD, HAS_LOCK_TRACEPOINTS, KFLAME, GuestTest, get_nobody_prefix, slow


class Doctor(GuestTest):
    def run_doctor(self, *command, status=0):
        results = json.loads(self.run_command(*command, "doctor", "--json", status=status).stdout)
        self.assertEqual(list(results), ["kernel", "headers", "DKMS", "signing", "lockdown",
                                         "permission", "module", "ABI", "PMU", "locks", "symbols",
                                         "profile"])
        for result in results.values():
            self.assertEqual("cure" in result, result["verdict"] in ("warning", "failed"))
        return results

    def assert_check_result(self, result, expected_status, remedy=""):
        self.assertEqual(result["verdict"], expected_status, result)
        self.assertIn(remedy, result.get("cure", ""))

    def test_working_system_passes(self):
        results = self.run_doctor(KFLAME)
        for check in "kernel", "signing", "permission", "module", "ABI", "symbols", "profile":
            self.assert_check_result(results[check], "ok")
        self.assert_check_result(results["locks"], "ok" if HAS_LOCK_TRACEPOINTS else "warning")

    @slow
    def test_missing_capabilities_are_reported(self):
        results = self.run_doctor(*get_nobody_prefix(), KFLAME, status=1)
        self.assert_check_result(results["permission"], "failed", "setcap")
        self.assert_check_result(results["profile"], "skipped")
        results = self.run_doctor(*get_nobody_prefix("perfmon"), KFLAME)
        self.assert_check_result(results["symbols"], "warning", "CAP_SYSLOG")

    def test_module_of_another_abi_is_reported(self):
        self.assert_check_result(self.run_doctor(BUILD / "other-abi/kflame", status=1)["ABI"], "failed")

    @slow
    def test_unsigned_module_under_lockdown_is_reported(self):
        self.addCleanup(self.run_command, "modprobe", "kflame")
        self.wait_until(lambda: Path("/sys/module/kflame/refcnt").read_text() == "0\n")
        self.run_command("rmmod", "kflame")
        fake_lockdown_script = ("mount -t tmpfs none /sys/kernel && mkdir /sys/kernel/security && "
                                'echo "none [integrity]" >/sys/kernel/security/lockdown && exec "$@"')
        results = self.run_doctor("unshare", "-m", "sh", "-c", fake_lockdown_script, "sh", KFLAME, status=1)
        self.assert_check_result(results["module"], "failed", "modprobe")
        self.assert_check_result(results["signing"], "failed", "mokutil")
