# SPDX-License-Identifier: GPL-2.0-or-later
"""A recording writer that is based only on docs/format.md, so the tests verify that page too."""

import struct

STRINGS, OBJECTS, FRAMES, STACKS, THREADS, METADATA, EVENTS, SAMPLES = range(1, 9)
CONTEXTS = {"user": 0, "kernel": 1, "softirq": 2, "hardirq": 3, "idle": 4}
IRQS_OFF = 8
UNITS = {"samples": 0, "ns": 1, "events": 2, "bytes": 3}
SECOND = 10**9
START_TIME = 100 * SECOND  # on the monotonic clock, in nanoseconds
START_DATE = 1_700_000_000  # the same instant, in seconds since the epoch


def compute_xxh32(data):
    p1, p2, p3, p4, p5 = 2654435761, 2246822519, 3266489917, 668265263, 374761393
    mask = 0xFFFFFFFF

    def rotate_left(value, bits):
        value &= mask
        return (value << bits | value >> (32 - bits)) & mask

    stripes_end, words_end = len(data) & ~15, len(data) & ~3
    lanes = [p1 + p2, p2, 0, -p1]
    for stripe in struct.iter_unpack("<4I", data[:stripes_end]):
        lanes = [rotate_left(lane + word * p2, 13) * p1 for lane, word in zip(lanes, stripe)]
    state = len(data) + (sum(map(rotate_left, lanes, (1, 7, 12, 18))) if stripes_end else p5)
    for (word,) in struct.iter_unpack("<I", data[stripes_end:words_end]):
        state = rotate_left(state + word * p3, 17) * p4
    for byte in data[words_end:]:
        state = rotate_left(state + byte * p5, 11) * p1
    for shift, prime in (15, p2), (13, p3), (16, 1):
        state &= mask
        state = (state ^ state >> shift) * prime
    return state & mask


def encode_varints(*values):
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def encode_ids(values):
    return [2 * value for value in values]


def encode_deltas(values):
    differences = [value - previous for previous, value in zip([0, *values], values)]
    return [2 * difference if difference >= 0 else -2 * difference - 1
            for difference in differences]


def encode_chunk(kind, raw, raw_size=None):
    """Returns a chunk of type KIND whose payload is RAW in one uncompressed zstd block.

    RAW_SIZE overrides the uncompressed size in the chunk header.
    """
    assert len(raw) < 128 * 1024
    payload = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(raw))
    payload += (len(raw) << 3 | 1).to_bytes(3, "little") + raw
    header = struct.pack("<4sIIIQQI", b"\x89KFC", kind, len(payload), raw_size or len(raw),
                         START_TIME, START_TIME + 10 * SECOND, compute_xxh32(payload))
    return header + struct.pack("<I", compute_xxh32(header)) + payload


def encode_table(first_row, rows, *encoders):
    """Returns ROWS, numbered from FIRST_ROW, in column order. ENCODERS has one entry per column."""
    columns = [encoder(column) for encoder, column in zip(encoders, zip(*rows))]
    return encode_varints(first_row, len(rows), *(value for column in columns for value in column))


def encode_file(chunks, version=1):
    """Returns a recording file: the header, CHUNKS and the trailer."""
    body = b"\x89KFLAME\n" + struct.pack("<Q", version) + b"".join(chunks)
    return body + b"\x89KFLEND\n" + struct.pack("<Q", len(body))


class Recording:
    """Builds a recording of the 10 seconds from START_TIME. bytes() returns the file.

    A frame is "NAME", "OBJECT!NAME" or "OBJECT!0xSTART". "!N" is the root frame of a stack that was
    truncated for reason N.
    """

    def __init__(self, **metadata):
        self.strings, self.stacks = {"": 0}, {None: 0}
        self.objects, self.frames, self.threads = {}, {}, {}
        self.metadata = [(self.intern_string(key), self.intern_string(value))
                         for key, value in metadata.items()]
        self.events, self.samples = [], []
        self.date = START_DATE

    def intern_string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add_event(self, name="cpu-clock", unit="ns", frequency=0, lost=0, profiler_samples=0,
                  throttled=0, field_format=""):
        self.events.append([self.intern_string(name), UNITS[unit], 0, frequency, 0,
                            lost + profiler_samples, lost, profiler_samples,
                            throttled, self.intern_string(field_format)])
        return self

    def intern_frame(self, text):
        path, name = text.split("!", 1) if "!" in text else ("/bin/app", text)
        kind = 3 if not path else 1 if path.startswith("[") else 0
        start = int(name, 0) if kind == 3 or name.startswith("0x") else None
        object_index = self.objects.setdefault((self.intern_string(path), 0, kind),
                                               len(self.objects))
        row = (object_index, self.intern_string(name if start is None else ""), start or 0,
               0 if kind == 3 else 4)
        return self.frames.setdefault(row, len(self.frames))

    def add_sample(self, frames, weight=1, comm="app", pid=10, tid=10, cpu=0, event=0,
                   context="user", irqs_off=False, time=0.0, fields=b""):
        """Adds a sample at TIME seconds after START_TIME, and returns the recording.

        FRAMES is a list or a space-separated string, with the outermost frame first.
        """
        if not self.events:
            self.add_event()
        stack = 0
        for text in frames.split() if isinstance(frames, str) else frames:
            stack = self.stacks.setdefault((stack, self.intern_frame(text)), len(self.stacks))
        thread = self.threads.setdefault((pid, tid, self.intern_string(comm)), len(self.threads))
        values = thread, cpu, event, CONTEXTS[context] | irqs_off * IRQS_OFF, weight
        self.samples.append((values, stack, START_TIME + int(time * SECOND), fields))
        self.events[event][5] += 1
        return self

    def encode_sample_chunk(self, samples):
        values, stacks, times, fields = zip(*samples)
        change_masks = bytes(0x3F if data else 0x1F for data in fields)
        columns = (change_masks, b"".join(encode_varints(*row) for row in values),
                   encode_varints(*encode_ids(stacks)), encode_varints(*encode_deltas(times)))
        if any(fields):
            columns += (b"".join(encode_varints(len(data)) + data for data in fields if data),)
        return encode_chunk(SAMPLES,
                            b"".join(encode_varints(len(column)) + column for column in columns))

    def encode_chunks(self):
        """Returns the list of chunks, with a separate chunk for each sample."""
        text = "".join(string + "\0" for string in list(self.strings)[1:])
        stacks = [(index - key[0], key[1]) for key, index in self.stacks.items() if key]
        return [
            encode_chunk(STRINGS, encode_varints(1) + text.encode(errors="surrogateescape")),
            encode_chunk(OBJECTS,
                         encode_table(0, self.objects, encode_ids, encode_ids, *[list] * 6)),
            encode_chunk(FRAMES, encode_table(0, self.frames, list, encode_ids, list, list)),
            encode_chunk(STACKS, encode_table(1, stacks, list, encode_ids)),
            encode_chunk(THREADS,
                         encode_table(0, self.threads, encode_deltas, encode_deltas, encode_ids)),
            encode_chunk(METADATA, encode_table(0, self.metadata, encode_ids, encode_ids)),
            encode_chunk(EVENTS, encode_varints(self.date * SECOND) + encode_table(0, self.events,
                                                                                   *[list] * 10)),
            *(self.encode_sample_chunk([sample]) for sample in self.samples),
        ]

    def __bytes__(self):
        return encode_file(self.encode_chunks())
