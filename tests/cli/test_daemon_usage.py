# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage errors that `kflame daemon` reports before it samples or connects to a server."""

import socket

from command import CommandTest


class DaemonUsage(CommandTest):
    def setUp(self):
        super().setUp()
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        server.setblocking(False)
        self.addCleanup(self.assertRaises, BlockingIOError, server.accept)
        self.address = "%s:%d" % server.getsockname()
        self.url = f"http://{self.address}"

    def assert_rejected(self, message, *args, status=2):
        self.assert_fails(message, "daemon", "-o", "store", *args, status=status)
        self.assertFalse((self.directory / "store").exists())

    def test_invalid_option_values_are_rejected(self):
        for message, *args in [
            ("not a size", "--max-size", "1X"), ("at least 64K", "--max-size", "100"),
            ("not a duration such as", "--max-age", "7"), ("from 1 to", "--rotate", "0s"),
            ("requires --flight", "--flight-cpu", "90%"),
            ("requires --push", "--push-label", "a=b"),
            ("less than --freq", "--flight", "5s", "--flight-freq", "7"),
            ("exceeds 1,000,000", "--flight", "10m", "--flight-freq", "9999"),
            ("not KEY=VALUE", "--push", self.url, "--push-label", "a"),
            ("must consist of", "--push", self.url, "--push-label", "a=b},c"),
            ("must consist of", "--push", self.url, "--push-tenant", "a\r\nb: c"),
            ("--push-max-series", "--push", self.url, "--push-max-series", "1"),
            ("cannot be used with --freq", "--dump", "-F", "9"), ("no operands", "store"),
        ]:
            with self.subTest(args):
                self.assert_rejected(message, *args)

    def test_invalid_push_urls_are_rejected(self):
        for url in self.address, f"ftp://{self.address}", "":
            self.assert_rejected("starts with https://", "--push", url, status=1)
        self.assert_rejected("--push-credentials", "--push", f"http://a:b@{self.address}", status=1)

    def test_malformed_credentials_file_is_rejected(self):
        for content in b"", b"a:b\nc:d\n", b"two words\n", "a:b".encode("utf-16"):
            (self.directory / "secret").write_bytes(content)
            self.assert_rejected("must contain one line", "--push", self.url, "--push-credentials",
                                 "secret", status=1)

    def test_credentials_are_never_sent_unencrypted(self):
        """The URL is the test's local server, in a form that kflame does not treat as loopback."""
        (self.directory / "secret").write_text("a:b\n")
        url = self.url.replace("127.0.0.1", "[::ffff:7f00:1]")
        self.assert_rejected("unencrypted", "--push", url, "--push-credentials", "secret", status=1)

    def test_dump_fails_without_a_daemon(self):
        self.assert_fails("no daemon is running with --flight", "daemon", "--dump", "-o", ".")
