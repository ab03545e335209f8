# SPDX-License-Identifier: GPL-2.0-or-later
"""The files that `make install` creates, and shell completion. DKMS is not run."""

import os
import subprocess
from pathlib import Path

from command import KFLAME, CommandTest

ROOT = Path(__file__).parents[2]


def get_stdout(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


class Install(CommandTest):
    def run_make(self, target):
        """Runs `make TARGET`, and returns the paths of all files under DESTDIR."""
        get_stdout("make", "-C", ROOT, f"O={KFLAME.parent}", "-o", KFLAME,
                   f"DESTDIR={self.directory}", "PREFIX=/opt/k", target, umask=0o077)
        return [path for path in self.directory.rglob("*") if path.is_file()]

    def test_install_creates_files_that_uninstall_removes(self):
        files = self.run_make("install")
        prefix = self.directory / "opt/k"
        self.assertEqual([path for path in files if not path.stat().st_mode & 0o004], [])
        self.assertIn("ExecStart=/opt/k/bin/kflame daemon",
                      (prefix / "lib/systemd/system/kflame.service").read_text())
        self.assertEqual(len(list(self.directory.glob("usr/src/kflame-*/kmod/Kbuild"))), 1)
        for line in get_stdout(prefix / "bin/kflame", "--complete").splitlines():
            name = line.split()[0]
            with self.subTest(name):
                manual_page = (prefix / f"share/man/man1/kflame-{name}.1").read_text()
                self.assertNotRegex(manual_page, r"CAP\\f")
                self.assertRegex(manual_page[:300],
                                 rf"\.SH NAME\n(\..*\n)*kflame\\?-{name} \\?- \w")
        self.assertEqual(self.run_make("uninstall"), [])


class Completion(CommandTest):
    def get_completions(self, line):
        script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _kflame "$1"; '
                  'echo "${COMPREPLY[*]}"')
        return get_stdout("bash", "-c", script, ROOT / "dkms/completions/bash", KFLAME,
                          *line.split(" ")).split()

    def test_bash_completes_commands_and_options(self):
        self.assertEqual(self.get_completions("rep"), ["report"])
        self.assertEqual(self.get_completions("sch"), ["sched"])
        self.assertEqual(self.get_completions("sched lat"), ["latency"])
        self.assertEqual(self.get_completions("help doc"), ["doctor"])
        self.assertEqual(self.get_completions("fold --with"), ["--with-pid", "--with-tid"])
        self.assertEqual(self.get_completions("fold -i x --sin"), ["--since"])
        self.assertEqual(self.get_completions("fold --since -"), [])
        self.assertEqual(self.get_completions("nonsense -"), [])

    def test_zsh_completes_commands_and_options(self):
        """zsh completes only in its line editor, so the test types into a pseudo-terminal."""
        (self.directory / "_kflame").write_bytes((ROOT / "dkms/completions/zsh").read_bytes())
        script = r"""
            zmodload zsh/zpty; zpty shell zsh -f
            zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D'
            zpty -w shell $'kflame fol\t--sin\t1m --with-p\t\C-aecho typed:$((1+1)) '
            zpty -r shell output '*typed:2*'$'\n'; print -r -- $output"""
        output = get_stdout("zsh", "-fc", script, cwd=self.directory, timeout=60,
                            env=os.environ | {"PATH": f"{KFLAME.parent}:{os.environ['PATH']}"})
        self.assertIn("typed:2 kflame fold --since=1m --with-pid", output)
