/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The in-memory profile that every input format is read into and every view reads.
 *
 * Entries refer to each other by array index, and within one array only to lower indexes. Members
 * marked "string" are ids in @strings. The arrays are append-only and may contain duplicates: views
 * merge by name.
 */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "base/array.h"
#include "base/strtab.h"

#define MAX_EVENTS 256
#define MAX_DECIMALS 9
#define MAX_INLINE_DEPTH 128
#define TRUNCATED_NAME "[truncated]"
#define UNKNOWN_NAME "[unknown]"

/* Recordings store the values of the enums below: only append. */

enum object_kind {
	OBJECT_USER, /* a program, a library or the vDSO */
	OBJECT_KERNEL, /* the kernel, a module, or code that the kernel generated */
	OBJECT_JIT, /* user code in anonymous memory; offsets are addresses */
	OBJECT_TRUNCATED, /* root marker of truncated stacks; offsets are truncation reasons */
	NR_OBJECT_KINDS
};

enum truncation_reason {
	TRUNCATED_UNSPECIFIED,
	TRUNCATED_MAX_STACK, /* deeper than --max-stack */
	TRUNCATED_NO_RULE, /* no unwind data, and no valid frame pointer */
	TRUNCATED_UNSUPPORTED_RULE, /* CFI that an unwind table cannot express */
	TRUNCATED_BAD_STACK, /* the stack was unreadable or invalid */
	TRUNCATED_NO_MAPPING, /* an address outside all known code */
	TRUNCATED_COMPAT, /* a 32-bit process */
	TRUNCATED_NO_TABLE, /* no unwind table yet, and the stack was too large to copy */
	TRUNCATED_NO_FILE, /* the mapped file could not be read */
	TRUNCATED_KERNEL_ERROR, /* the kernel's unwinder failed */
	TRUNCATED_SHORT_COPY, /* perf's stack dump was too small */
	TRUNCATED_TASK_RAN, /* the stack changed before it could be read */
	TRUNCATED_UPROBE, /* a uprobe had changed the IP or a return address */
	NR_TRUNCATION_REASONS
};

enum context {
	CONTEXT_USER,
	CONTEXT_KERNEL,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	CONTEXT_IDLE, /* the idle task, with no interrupt being served */
	NR_CONTEXTS,
	CONTEXT_MASK = 7,
	CONTEXT_IRQS_OFF = 8, /* flag that is ORed with one of the contexts */
};

enum unit {
	UNIT_SAMPLES,
	UNIT_NANOSECONDS,
	UNIT_EVENTS,
	UNIT_BYTES,
	NR_UNITS
};

/* A binary or other region of code that contains frames. */
struct object {
	u32 path; /* string: "/usr/lib/libz.so.1", "[vdso]", "[kernel]", "[ext4]" */
	u32 build_id; /* string: hexadecimal, or empty */
	u32 kind;

	/* A user file's size and mtime identify it if it has no build ID. 0 if unknown. */
	u64 size; /* bytes */
	u64 mtime; /* nanoseconds since 1970 */
	/* The file's largest executable segment, which a separate debug file does not locate. */
	u64 text_offset;
	u64 text_address;
	u64 text_size;
};

/* A source location. Source 0 is the unknown location. */
struct source {
	u32 file; /* string */
	u32 line; /* line number, or 0 if unknown */
	u32 function; /* string: the inlined function that contains the line, if @caller is set */
	u32 caller; /* source index of the inline call site; 0 if the line is not inlined */
};

/* One code location. The frame of a caller points inside its call instruction. */
struct frame {
	u32 object; /* index in the profile's @objects */
	u32 name; /* string: demangled, or empty if no symbol covers the frame */
	u64 offset; /* offset in the file, or in the kernel's or module's text */
	u64 start; /* offset of the enclosing function; equals @offset where that is unknown */
	u32 source; /* source index of the innermost inlined line */
	bool inlined; /* represents a function inlined at @offset: see profile/source_lines.h */
};

/* New symbol data for a frame that may already have been written to a recording. */
struct frame_update {
	u32 frame;
	u32 name;
	u32 source;
	u64 start;
};

/* A call stack: its innermost frame and its caller's stack. Stack 0 is the empty stack. */
struct stack {
	u32 parent;
	u32 frame;
};

/* A thread with one comm. A comm change or an exec creates a new entry. */
struct thread {
	u32 pid;
	u32 tid;
	u32 comm; /* string */
	u32 cgroup; /* string: cgroup v2 path */
};

struct event {
	u32 name; /* string */
	u32 unit; /* enum unit */
	u32 format; /* string: tracefs format of the samples' fields, or empty */
	u32 decimals; /* weights are in units of 10^-decimals; nonzero only for text inputs */
	u64 frequency; /* requested frequency in Hz, or 0 if a period was requested */
	u64 period; /* requested period, in @unit */

	/* Running totals. Recorded samples + @nr_lost + @nr_in_profiler = @nr_triggered. */
	u64 nr_triggered;
	u64 nr_lost; /* samples lost, usually because the ring was full */
	u64 nr_in_profiler; /* samples in the profiler itself, which are excluded */
	u64 nr_throttled; /* samples taken at a reduced rate, with a proportionally larger weight */
	/* Samples filtered out of @nr_triggered. The three counters above still cover them. */
	u64 nr_filtered_out;
};

/* How a sample's timestamp relates to its duration: see profile/interval.h. */
enum timing {
	TIMING_POINT, /* no duration */
	TIMING_UNKNOWN, /* a sum of durations whose timestamps were not recorded */
	TIMING_START, /* the interval starts at the timestamp plus any queue wait */
	TIMING_END, /* the interval ends at the timestamp */
};

/* The data needed to restore a sample that was clipped to a time range. */
struct clip {
	u64 time_offset; /* the recorded time minus the clipped time, modulo 2^64 */
	u64 weight; /* weight before clipping */
};

struct sample {
	u64 time; /* nanoseconds on CLOCK_MONOTONIC */
	u64 weight; /* in the event's unit */
	u32 stack;
	u32 thread;
	u16 cpu;
	u8 event;
	u8 context;
	u32 repeats; /* number of additional samples represented; @weight is their total */
	u32 fields; /* index in the profile's @fields, or 0 for none */
	u32 timing : 2; /* enum timing */
	u32 clip : 30; /* index in the profile's @clips plus 1, or 0 if it was not clipped */
};

/* A key-value attribute of the profile, such as "command", "target", "kernel" or "outcome". */
struct metadata_entry {
	u32 key; /* string */
	u32 value; /* string */
};

/* Sample fields that the input format does not record. Those fields are zero. */
enum missing_field {
	MISSING_THREADS = 1 << 0,
	MISSING_TIMES = 1 << 1,
	MISSING_CPUS = 1 << 2,
	MISSING_CONTEXTS = 1 << 3,
	MISSING_OBJECTS = 1 << 4,
	MISSING_COUNTS = 1 << 5, /* a weight may represent any number of samples */
};

/* An unsampled time range between two merged recordings. */
struct gap {
	u64 start;
	u64 end;
};

struct profile {
	struct strtab strings;
	ARRAY(struct object) objects;
	ARRAY(struct source) sources;
	ARRAY(struct frame) frames;
	/* Already applied to @frames; kept for the recording writer and the merger. */
	ARRAY(struct frame_update) frame_updates;
	ARRAY(struct stack) stacks;
	ARRAY(struct thread) threads;
	ARRAY(struct event) events;
	ARRAY(struct metadata_entry) metadata; /* the last entry with a key takes effect */
	ARRAY(struct sample) samples; /* unsorted; empty while recording */
	ARRAY(u32) fields; /* for each sample with field data: its length in bytes, then the data */
	ARRAY(struct clip) clips;
	u64 start_time; /* start of the sampled window, on the samples' clock */
	u64 end_time;
	u64 start_date; /* @start_time in nanoseconds since 1970 */
	ARRAY(struct gap) gaps;
	u32 missing_fields; /* enum missing_field */
	/* The window was narrowed to a time range, and samples were clipped to it. */
	bool has_range;
	bool is_differential; /* event 0 was measured after a change, and event 1 before it */
	ARRAY(u32) warnings; /* strings: problems found while reading the input */
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

static inline const char *profile_get_string(const struct profile *profile, u32 id)
{
	return strtab_get_text(&profile->strings, id);
}

/* Applies @update to its frame, and logs it in @frame_updates for the recording writer. */
void profile_update_frame(struct profile *profile, struct frame_update update);

/* Sets @key to @value, overriding any earlier value. Both strings are copied. */
void profile_set_metadata(struct profile *profile, const char *key, const char *value);
/* Returns the value of the metadata @key, or NULL if it is not set. */
const char *profile_get_metadata(const struct profile *profile, const char *key);

/*
 * Stores @length bytes of field @data. Returns the value for a sample's @fields, or 0 if the total
 * would exceed 16 GiB.
 */
u32 profile_add_fields(struct profile *profile, const void *data, u32 length);

/* Returns the field data of @sample and sets @length to its size, or returns NULL and sets 0. */
static inline const void *profile_get_fields(const struct profile *profile,
					     const struct sample *sample, u32 *length)
{
	*length = sample->fields ? profile->fields.items[sample->fields - 1] : 0;
	return sample->fields ? profile->fields.items + sample->fields : NULL;
}

/*
 * Copies the first @size bytes of @sample's field data to @out. Returns false if the data is
 * shorter or does not start with @type.
 */
bool profile_copy_fields(const struct profile *profile, const struct sample *sample, u16 type,
			 void *out, size_t size);

/* Stores @clip, and returns the value for a sample's @clip. */
static inline u32 profile_add_clip(struct profile *profile, struct clip clip)
{
	*array_push(&profile->clips) = clip;
	return profile->clips.count;
}

void profile_add_warning(struct profile *profile, const char *format, ...) __printf(2, 3);

/* Returns 0, or -1 with an error if any of @required_fields (enum missing_field) is missing. */
int profile_require_fields(const struct profile *profile, u32 required_fields);

/* Returns the base name of @object's path, or a bracketed name such as "[kernel]". */
const char *profile_get_object_name(const struct profile *profile, const struct object *object);

struct frame_name {
	char text[NAME_MAX + sizeof("+0xffffffffffffffff")];
};

/*
 * Returns the name of @frame. Without a symbol, formats the function's start offset in @buffer, as
 * in "libfoo.so+0x1234".
 */
const char *profile_get_frame_name(const struct profile *profile, const struct frame *frame,
				   struct frame_name *buffer);

static inline const char *profile_get_comm(const struct profile *profile, u32 comm)
{
	return comm ? profile_get_string(profile, comm) : UNKNOWN_NAME;
}

static inline const char *profile_get_event_name(const struct profile *profile, u32 id)
{
	return profile_get_string(profile, profile->events.items[id].name);
}

static inline u64 profile_get_duration(const struct profile *profile)
{
	return profile->end_time > profile->start_time ? profile->end_time - profile->start_time :
							 0;
}

/* Returns the duration of the window minus its gaps, in nanoseconds. */
u64 profile_get_sampled_time(const struct profile *profile);

/*
 * Recomputes each event's @nr_triggered from the profile's samples, @nr_lost and @nr_in_profiler.
 * Any decrease is added to @nr_filtered_out.
 */
void profile_count_triggered(struct profile *profile);

/* Adds the nr_* totals of @other to @event if @sign is 1, or subtracts them if it is -1. */
void event_add_totals(struct event *event, const struct event *other, int sign);

/*
 * Returns the number of samples that @sample represents. For an integer weight in UNIT_SAMPLES, as
 * in folded stacks, that is the weight.
 */
static inline u64 profile_get_sample_count(const struct profile *profile,
					   const struct sample *sample)
{
	const struct event *event = &profile->events.items[sample->event];

	return event->unit == UNIT_SAMPLES && !event->decimals ? sample->weight :
								 sample->repeats + 1ULL;
}

const char *get_unit_name(enum unit unit);
extern const char *const context_names[NR_CONTEXTS];

#endif
