# SPDX-License-Identifier: GPL-2.0-or-later
"""--push, against a server on the guest's loopback that decodes each request."""

import base64
import gzip
import http.server
import io
import itertools
import os
import socket
import ssl
import threading
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from daemon.daemon_case import DaemonTest
from harness import get_workload_argv, slow

CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
MAX_SAMPLES = 16000
BURST_SIZE = 2 << 20
BYTES_PER_SECOND = 4 << 20
MAX_SERIES = 5000
SERIES_TIMEOUT_SECONDS = 600


def read_varints(stream):
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            yield value
            value = shift = 0


def parse_message(data):
    """Returns the values of each protobuf field by number. pprof uses only varints and bytes."""
    stream, fields = io.BytesIO(data), defaultdict(list)
    numbers = read_varints(stream)
    for key in numbers:
        value = next(numbers)
        fields[key >> 3].append(stream.read(value) if key & 7 == 2 else value)
    return fields


def decode_pprof(body):
    """Returns the sample types, and each sample's labels, functions from the leaf, and values."""
    profile = parse_message(gzip.decompress(body))

    def get_string(fields, number):
        return profile[6][sum(fields[number])].decode()

    def get_packed_values(fields, number):
        return list(read_varints(io.BytesIO(b"".join(fields[number]))))

    functions = {entry[1][0]: get_string(entry, 2) for entry in map(parse_message, profile[5])}
    names = {entry[1][0]: functions[parse_message(entry[4][0])[1][0]] for entry in map(parse_message, profile[4])}
    return ([(get_string(entry, 1), get_string(entry, 2)) for entry in map(parse_message, profile[1])],
            [({get_string(label, 1): get_string(label, 2) for label in map(parse_message, entry[3])},
              [names[location_id] for location_id in get_packed_values(entry, 1)], get_packed_values(entry, 2))
             for entry in map(parse_message, profile[2])])


class IngestHandler(http.server.BaseHTTPRequestHandler):
    """Enforces the defaults of Pyroscope's pkg/validation/limits.go, and its distributor's rate limit."""

    def check_limits(self):
        """Returns the status and the body of the response."""
        server, now = self.server, time.monotonic()
        if not self.body.startswith(b"\x1f\x8b"):
            return 200, ""
        data = gzip.decompress(self.body)
        server.tokens = min(BURST_SIZE, server.tokens + (now - server.refill_time) * BYTES_PER_SECOND)
        server.refill_time = now
        if len(data) > server.tokens:
            return server.rate_limit_status, "resource_exhausted: push rate limit exceeded"
        server.tokens -= len(data)
        profile = parse_message(data)
        if len(profile[2]) > MAX_SAMPLES:
            return 400, "invalid_argument: too many samples"
        return self.check_series(profile, now)

    def check_series(self, profile, now):
        """As in pkg/ingester/limiter.go. A series is a sample type with a set of labels."""
        active = self.server.series = {series: last_use for series, last_use in self.server.series.items()
                                       if now - last_use <= SERIES_TIMEOUT_SECONDS}
        label_sets = [frozenset((profile[6][sum(label[1])], profile[6][sum(label[2])])
                                for label in map(parse_message, labels))
                      for labels in {tuple(parse_message(sample)[3]) for sample in profile[2]}]
        for series in itertools.product([self.query["name"]], range(len(profile[1])), label_sets):
            if series not in active and len(active) >= MAX_SERIES:
                return self.server.rate_limit_status, "resource_exhausted: Maximum active series limit exceeded"
            active[series] = now
        return 200, ""

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.query = dict(parse_qsl(urlsplit(self.path).query))
        self.status, text = (self.server.statuses.pop(0), "") if self.server.statuses else self.check_limits()
        self.time = time.time()
        self.server.requests.append(self)
        self.send_response(self.status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


class Push(DaemonTest):
    def start_server(self, *statuses, tls=None):
        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), IngestHandler))
        server.statuses, server.requests, server.series = list(statuses), [], {}
        server.tokens, server.refill_time, server.rate_limit_status = BURST_SIZE, time.monotonic(), 429
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        return server

    def start_pushing_daemon(self, url, *args):
        return self.start_daemon("--push", url, "--push-interval", "1s", "-F", 99, *args)

    def test_request_has_the_headers_labels_and_samples(self):
        server, group = self.start_server(), Path("/sys/fs/cgroup/shop")
        group.mkdir(exist_ok=True)
        (group / "cgroup.procs").write_text(str(self.start_spin_workload().pid))
        Path("secret").write_bytes(b"\xef\xbb\xbf# for the fleet\r\n\r\nalice:p w:d\r\n")
        start_time = int(time.time())
        daemon = self.start_pushing_daemon(server.url + "/base/", "--push-credentials", "secret", "--push-tenant",
                                           "team-a", "--push-service", "shop", "--push-label", "rack=7")
        self.wait_until(lambda: len(server.requests) >= 2)
        self.stop_daemon(daemon)

        pushed_ns = 0
        for request in server.requests:
            self.assertEqual(urlsplit(request.path).path, "/base/ingest")
            self.assertEqual((request.query["name"], request.query["format"]),
                             (f"shop{{rack=7,host={socket.gethostname()}}}", "pprof"))
            self.assertTrue(start_time <= int(request.query["from"]) <= int(request.query["until"])
                            <= request.time, request.query)
            self.assertEqual(request.headers["X-Scope-OrgID"], "team-a")
            self.assertEqual(request.headers["Authorization"],
                             f"Basic {base64.b64encode(b'alice:p w:d').decode()}")
            types, samples = decode_pprof(request.body)
            self.assertEqual(types, [("samples", "count"), ("cpu", "nanoseconds")])
            for labels, stack, values in samples:
                if labels["comm"] == "spin" and "spin" in stack:
                    self.assertEqual(labels, {"comm": "spin", "cgroup": "/shop"})
                    self.assertEqual(stack[stack.index("spin") + 1], "main")
                    pushed_ns += values[1]
        stored_ns = self.fold_weights("store").filter_by_comm("spin").filter_by_frame("spin").total
        self.assertTrue(0 < pushed_ns <= stored_ns)
        if not os.listdir("store/spool"):
            self.assertEqual(pushed_ns, stored_ns)

    @slow
    def test_retries_back_off_and_keep_the_order(self):
        server = self.start_server(503, 429, 401, 200, 400)
        self.start_spin_workload()
        daemon = self.start_pushing_daemon(server.url)
        self.assertIn("returned HTTP 503", self.wait_for_message(daemon, "failed to push"))
        self.assertIn("returned HTTP 400", self.wait_for_message(daemon, "dropped"))
        self.wait_for_message(daemon, "works again")
        self.stop_daemon(daemon)
        attempts, later_requests = server.requests[:4], server.requests[3:]
        self.assertEqual(len({request.body for request in attempts}), 1)
        for min_delay, before, after in zip((1, 2, 4), attempts, attempts[1:]):
            self.assertGreaterEqual(after.time - before.time, min_delay)
        starts = [int(request.query["from"]) for request in later_requests]
        self.assertEqual(starts, sorted(set(starts)))

    @slow
    def test_large_profile_is_split_to_fit_the_limits(self):
        server = self.start_server()
        server.rate_limit_status = 422
        self.start_process(*get_workload_argv("unique_stacks"))
        daemon = self.start_pushing_daemon(server.url, "-F", 4999, "--push-interval", "10m")
        self.wait_for_samples(daemon, 1, "store")
        self.wait_until(lambda: self.fold_samples("store").filter_by_comm("unique_stacks").total > 2 * MAX_SAMPLES,
                        poll_interval=4)
        self.assertNotIn("dropped", self.stop_daemon(daemon).stderr)
        expected = self.fold_weights("store").filter_by_comm("unique_stacks").total
        daemon = self.start_pushing_daemon(server.url, "--push-interval", "10m")
        self.wait_until(lambda: not os.listdir("store/spool"))
        # A request that the first daemon abandoned as it exited is sent again.
        parts = {request.body for request in server.requests if request.status == 200}
        samples = [sample for body in parts for sample in decode_pprof(body)[1] if sample[0]["comm"] == "unique_stacks"]
        self.assertGreater(len(samples), MAX_SAMPLES)
        self.assertEqual(sum(values[1] for _, _, values in samples), expected)
        self.assertEqual(len({parse_message(gzip.decompress(body))[9][0] // 10**6 for body in parts}), len(parts))

    @slow
    def test_hosts_with_many_containers_fit_the_series_limit(self):
        server, hosts, processes = self.start_server(), ("first", "second", "third"), []
        options = "--push", server.url, "--push-interval", "10m", "-F", 99
        daemons = [self.start_daemon(*options, "--push-label", f"host={host}", directory=host) for host in hosts]
        for number, prefix in enumerate(("app-a", "app-b", "app-c", "kworker/")):
            group = Path(f"/sys/fs/cgroup/container-{number}")
            group.mkdir(exist_ok=True)
            processes.append(self.start_process(*get_workload_argv("rename_self", prefix)))
            (group / "cgroup.procs").write_text(str(processes[-1].pid))
        for host in hosts:
            self.wait_until(lambda: 2 * len(self.fold_samples(host).comms) > MAX_SERIES / len(hosts), poll_interval=2)
        for process in processes:
            process.kill()
        for daemon in daemons:
            self.assertIn("reached --push-max-series 500", self.stop_daemon(daemon).stderr)

        for host in hosts:
            # A new daemon sends what the first left in the spool, and may repeat an abandoned request.
            daemon = self.start_daemon(*options, "--push-label", f"host={host}", directory=host)
            self.wait_until(lambda: not os.listdir(f"{host}/spool"))
            daemon.kill()
            bodies = {request.body for request in server.requests if f"host={host}" in request.query["name"]}
            samples = [sample for body in bodies for sample in decode_pprof(body)[1] if "spin" in sample[1]]
            self.assertEqual(sum(values[1] for _, _, values in samples),
                             self.fold_weights(host).filter_by_frame("spin").total)
            self.assertLessEqual({"kworker", "[other]"}, {labels["comm"] for labels, _, _ in samples})
            self.assertLessEqual(sum(f"host={host}" in name for name, _, _ in server.series), 500)
        self.assertEqual({request.status for request in server.requests}, {200})

    @slow
    def test_rejected_profile_does_not_block_later_ones(self):
        oversized = gzip.compress(bytes(BURST_SIZE + 1))
        Path("store/spool").mkdir(parents=True)
        Path("store/spool/kflame-00000001-20200101T000000Z.pb.gz").write_bytes(oversized)
        server = self.start_server()
        server.rate_limit_status = 422
        self.start_spin_workload()
        daemon = self.start_pushing_daemon(server.url)
        self.assertRegex(self.wait_for_message(daemon, "deferred"), "00000001.*accepts newer.*resource_exhausted")
        self.wait_for_message(daemon, "works again")
        self.assertNotIn("dropped", self.stop_daemon(daemon).stderr)
        self.assertEqual(min(Path("store/spool").iterdir()).read_bytes(), oversized)
        self.assertEqual([request.body == oversized for request in server.requests[:7]],
                         [True] * 4 + [False, True, False])

    @slow
    def test_intermittent_failure_drops_nothing(self):
        server = self.start_server(503, 503, 503, 503, 200, 503)
        self.start_spin_workload()
        daemon = self.start_pushing_daemon(server.url)
        self.wait_for_message(daemon, "deferred")
        self.wait_until(lambda: server.requests[0].body in [entry.body for entry in server.requests[6:]])
        self.assertNotIn("dropped", self.stop_daemon(daemon).stderr)

    @slow
    def test_outage_drops_nothing(self):
        server = self.start_server(*[503] * 5)
        self.start_spin_workload()
        daemon = self.start_pushing_daemon(server.url)
        self.wait_until(lambda: len(server.requests) >= 8)
        self.assertNotIn("dropped", self.stop_daemon(daemon).stderr)
        self.assertEqual(server.requests[5].body, server.requests[0].body)

    @slow
    def test_unresponsive_server_blocks_nothing_and_the_spool_is_bounded(self):
        unresponsive = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        spool = Path("store/spool")
        spool.mkdir(parents=True)
        for number in range(1, 9):
            (spool / f"kflame-{number:08}-20200101T000000Z.pb.gz").write_bytes(bytes(20000))
        self.start_spin_workload()
        daemon = self.start_pushing_daemon(f"http://127.0.0.1:{unresponsive.getsockname()[1]}", "--max-size", "512K")
        self.wait_for_samples(daemon, 500, "store")
        self.stop_daemon(daemon)
        self.assertEqual(self.read_info("store")["lost"], 0)
        spooled = [path.read_bytes() for path in sorted(spool.iterdir())]
        self.assertLessEqual(sum(map(len, spooled)), 64 << 10)

        server = self.start_server()
        daemon = self.start_pushing_daemon(server.url)
        self.wait_until(lambda: len(server.requests) >= len(spooled))
        self.assertEqual([request.body for request in server.requests[: len(spooled)]], spooled)

    @slow
    def test_tls_is_verified(self):
        for name in "other", "cert":
            self.run_command("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout",
                             "key", "-out", name, "-subj", f"/CN={name}", "-addext",
                             "subjectAltName=IP:127.0.0.1")
        # An emulated CPU takes too long to parse the system's CA bundle.
        self.run_command("mount", "--bind", "other", CA_BUNDLE)
        self.addCleanup(self.run_command, "umount", CA_BUNDLE)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain("cert", "key")
        server = self.start_server(tls=tls)
        Path("token").write_text("abc.123\n")
        self.start_spin_workload()
        daemon = self.start_pushing_daemon(server.url, "--push-credentials", "token")
        self.assertIn("certificate", self.wait_for_message(daemon, "failed to push"))
        self.stop_daemon(daemon)
        self.assertEqual(server.requests, [])
        self.start_pushing_daemon(server.url, "--push-credentials", "token", "--push-ca", "cert")
        self.wait_until(lambda: server.requests)
        self.assertEqual(server.requests[0].headers["Authorization"], "Bearer abc.123")
