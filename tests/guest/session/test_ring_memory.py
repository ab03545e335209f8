# SPDX-License-Identifier: GPL-2.0-or-later
"""The size and the NUMA node of each CPU's ring, as the kernel reports them."""

import mmap
import re
import unittest
from pathlib import Path

from harness import KFLAME, GuestTest

NODE_DIRECTORY = Path("/sys/devices/system/node")
KIB, MIB = 1 << 10, 1 << 20


def get_mapping_size(ring_size):
    """Returns the bytes of a ring's header page, its records and its overflow area."""
    return mmap.PAGESIZE + ring_size + min(ring_size // 2, 256 * KIB)


def parse_ring_ranges(text):
    """Returns the address range of each CPU's ring by CPU number, from the text of /proc/PID/maps."""
    rows = re.findall(r"^(\w+)-(\w+) r--s (\w+) .*/dev/kflame$", text, re.M)
    return {(int(offset, 16) >> 32) - 1: range(int(start, 16), int(end, 16)) for start, end, offset in rows}


def parse_page_counts(text, address):
    """Returns each node's pages of the mapping at address, from the text of /proc/PID/numa_maps."""
    row = re.search(rf"^{address:08x} .*", text, re.M)[0]
    return {int(node): int(count) for node, count in re.findall(r" N(\d+)=(\d+)", row)}


def get_cpu_node(cpu):
    return int(next(NODE_DIRECTORY.glob(f"node*/cpu{cpu}")).parent.name.removeprefix("node"))


class RingMemory(GuestTest):
    def read_recorder_files(self, names, *options, cpu=0):
        """Returns the contents of the files `names` in /proc/PID of a recorder that runs on cpu."""
        return self.run_command("taskset", "-c", cpu, KFLAME, "record", "-F", 9, *options, "--",
                                "sh", "-c", f"cd /proc/$PPID && exec cat {names}").stdout

    def test_ring_size_follows_the_option(self):
        for options, expected_size in ((), MIB), (("-m", 65), 128 * mmap.PAGESIZE), (("-m", "256K"), 256 * KIB):
            ranges = parse_ring_ranges(self.read_recorder_files("maps", *options))
            self.assertEqual({len(addresses) for addresses in ranges.values()}, {get_mapping_size(expected_size)})

    @unittest.skipUnless((NODE_DIRECTORY / "node1").exists(), "it requires two NUMA nodes")
    def test_ring_is_on_the_node_of_its_cpu(self):
        self.assertNotEqual(get_cpu_node(0), get_cpu_node(1))
        page_count = get_mapping_size(4 * MIB) // mmap.PAGESIZE
        for recorder_cpu in 0, 1:
            text = self.read_recorder_files("maps numa_maps", "-m", "4M", cpu=recorder_cpu)
            page_counts = {cpu: parse_page_counts(text, addresses.start)
                           for cpu, addresses in parse_ring_ranges(text).items()}
            self.assertEqual(page_counts, {cpu: {get_cpu_node(cpu): page_count} for cpu in (0, 1)})
