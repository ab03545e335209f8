/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The userspace ABI of the kflame module: netlink commands, ring buffers and records.
 *
 * Opening /dev/kflame creates a session, and closing the file destroys it. The session is
 * controlled by generic netlink commands that carry its file descriptor. Samples are written to
 * per-CPU rings, which are mapped from that descriptor. open(), mmap() and every command except
 * HELLO require CAP_PERFMON or CAP_SYS_ADMIN in the initial user namespace. mmap() also requires
 * CAP_SYSLOG unless the session has KFLAME_HIDE_KERNEL.
 */
#ifndef _UAPI_KFLAME_H
#define _UAPI_KFLAME_H

#include <linux/types.h>

#include "kflame_unwind.h"

#define KFLAME_NAME "kflame" /* name of the device and of the netlink family */
#ifndef KFLAME_ABI
#define KFLAME_ABI 4
#endif

#define KFLAME_MAX_SESSIONS 32 /* system-wide */
#define KFLAME_MAX_SYMBOL_FRAMES 32
#define KFLAME_MAX_EVENTS 64 /* per session */
#define KFLAME_MAX_CORE_TYPES 4 /* struct kflame_counter entries per event */
#define KFLAME_MAX_OFF_CPU_SAMPLE_SIZE 28672 /* bytes */
#define KFLAME_MAX_FIELDS 8192 /* bytes of field data per sample; the excess is truncated */
#define KFLAME_MAX_CGROUPS 16 /* target cgroups per session */
#define KFLAME_MAX_CPUS 8192
#define KFLAME_MAX_STACK 16384 /* frames per sample */
#define KFLAME_MIN_RING_SIZE (256U << 10) /* bytes */
#define KFLAME_MAX_RING_PAGES 65536
#define KFLAME_MIN_PERIOD_NS 10000ULL
#define KFLAME_MAX_PERIOD_NS 60000000000ULL
#define KFLAME_MAX_OVERHEAD_DIVISOR 10000 /* largest COUNT for SET_BUDGET */
#define KFLAME_MAX_TABLE_BYTES (256U << 20) /* total size of all sessions' unwind tables */

/**
 * enum kflame_cmd - netlink commands
 *
 * Each entry lists the request's attributes, without the KFLAME_ATTR_ prefix; optional ones are in
 * brackets. Every command except HELLO also requires SESSION, and all of those except CONFIGURE
 * require a configured session. A command in the wrong session state fails with EBADFD. A failure
 * may carry an extended ACK message.
 *
 * @KFLAME_CMD_UNSPEC: Unused.
 * @KFLAME_CMD_HELLO: Replies with ABI. This command is identical in every ABI version.
 * @KFLAME_CMD_CONFIGURE: RING_SIZE, MAX_STACK, FLAGS (enum kflame_session_flags), [CPUS]. Allocates
 *	the rings; valid only once. CPUS defaults to all present CPUs. Replies with CPUS (those that
 *	have a ring) and FLAGS (those in effect). The tasks that share the sender's address space
 *	become the session's owner, which is not sampled in task context. Process IDs are in the
 *	sender's PID namespace. With a RING_SIZE of 0, the session can count events but not sample
 *	them.
 * @KFLAME_CMD_ADD_EVENT: SOURCE, PERIOD, FLAGS (enum kflame_event_flags), and the attributes that
 *	enum kflame_source lists for SOURCE. Events are indexed from 0 in the order of addition.
 *	Valid only before START.
 * @KFLAME_CMD_ADD_TARGET: Exactly one of PID, TID and FD. PID adds all threads of a process, and
 *	TID one thread; the threads and processes that a target creates afterwards are targets too.
 *	If FD is a cgroup v2 directory, a task is a target while it is in that cgroup or a
 *	descendant. If FD is another running session, its current targets are added, except its
 *	cgroups. Valid only before ADD_EVENT.
 * @KFLAME_CMD_START: Starts sampling; valid only once. Replies with TIME and UNRESOLVED.
 * @KFLAME_CMD_STOP: Stops sampling. No record is written after it returns, but IDs can still be
 *	queried. Replies with TIME, UNRESOLVED, MISSED and [DETACHED].
 * @KFLAME_CMD_ADD_FILE: FD. Replies with ID, which the file will have once a target maps it.
 * @KFLAME_CMD_GET_FILE: ID. Replies with PATH, SIZE, MTIME, [DEVICE, INODE], and a new read-only FD
 *	if the sender has CAP_DAC_READ_SEARCH and may read the file. Fails with ENOENT once the
 *	module has released the file: about a second after its last mapping is removed, or up to a
 *	minute if a sample refers to the file and it has not been queried.
 * @KFLAME_CMD_GET_SYMBOLS: DATA, an array of up to KFLAME_MAX_SYMBOL_FRAMES kernel frames. Replies
 *	with SYMBOLS, which has a nested attribute for as many of them as fit, and at least one.
 *	Each has PATH (name) and DATA (build ID) of the module that contains the frame, if any, and
 *	NAME, FRAME (first byte) and SIZE of its function, if known. These remain available for a
 *	limited time after the code is unloaded. It has ENABLES_IRQS if the code just before the
 *	frame appears to enable interrupts. Fails with EPERM without CAP_SYSLOG or under lockdown.
 * @KFLAME_CMD_LOAD_TABLE: KEY, SIZE, OFFSET, DATA. Uploads an unwind table (struct kflame_table) of
 *	SIZE bytes in consecutive chunks; DATA is the chunk at OFFSET. After the last chunk, the
 *	table is validated and stored under KEY, which the sender chooses.
 * @KFLAME_CMD_BIND_TABLE: ID, KEY. Permanently assigns the table KEY to the file ID. Fails with
 *	ENOKEY if there is no such table; a table that no file has used for a minute is freed.
 * @KFLAME_CMD_READ_COUNTER: EVENT, [CPU]. Replies with COUNT, ENABLED and RUNNING. CPU requires
 *	KFLAME_ALL_TASKS; the command fails with ENOENT if the event does not count on that CPU.
 * @KFLAME_CMD_GET_OFF_CPU_TASK: EVENT, a KFLAME_SOURCE_OFF_CPU event, and OFFSET, an index from 0
 *	into the targets that were off-CPU at START or, after STOP, at STOP. Replies with the task's
 *	CPU and with DATA, a struct kflame_sample whose role is KFLAME_SWITCH_OUT for START and
 *	KFLAME_SWITCH_IN for STOP. An OFFSET past the last task fails with ENOENT and frees the
 *	list.
 * @KFLAME_CMD_GET_CGROUP: CGROUP. Replies with PATH. Fails with ENOENT if the cgroup has been
 *	removed or is not visible to the sender.
 * @KFLAME_CMD_SET_BUDGET: COUNT, TIME. Limits the session's clock events to 1/COUNT of each CPU, by
 *	lengthening their periods; a COUNT of 0 removes this limit. TIME is the reader's cost per
 *	sample. It is added to each sample's cost in the module, but capped at four times that cost.
 */
enum kflame_cmd {
	KFLAME_CMD_UNSPEC,
	KFLAME_CMD_HELLO,
	KFLAME_CMD_CONFIGURE,
	KFLAME_CMD_ADD_EVENT,
	KFLAME_CMD_ADD_TARGET,
	KFLAME_CMD_START,
	KFLAME_CMD_STOP,
	KFLAME_CMD_ADD_FILE,
	KFLAME_CMD_GET_FILE,
	KFLAME_CMD_GET_SYMBOLS,
	KFLAME_CMD_LOAD_TABLE,
	KFLAME_CMD_BIND_TABLE,
	KFLAME_CMD_READ_COUNTER,
	KFLAME_CMD_GET_OFF_CPU_TASK,
	KFLAME_CMD_GET_CGROUP,
	KFLAME_CMD_SET_BUDGET,
};

/* Netlink attributes, with their payload types. */
enum kflame_attr {
	KFLAME_ATTR_UNSPEC,
	KFLAME_ATTR_ABI, /* u32: KFLAME_ABI of the module */
	KFLAME_ATTR_PAD, /* padding that aligns u64 attributes */
	KFLAME_ATTR_SESSION, /* u32: file descriptor of /dev/kflame */
	KFLAME_ATTR_FLAGS, /* u32: enum kflame_session_flags or enum kflame_event_flags */
	KFLAME_ATTR_RING_SIZE, /* u64: bytes per CPU; a power of two, or 0 */
	KFLAME_ATTR_MAX_STACK, /* u32: frames per sample; they must fit in RING_SIZE / 4 */
	KFLAME_ATTR_CPUS, /* binary: CPU n is bit n % 8 of byte n / 8 */
	KFLAME_ATTR_SOURCE, /* u32: enum kflame_source */
	KFLAME_ATTR_PERIOD, /* u64: sampling period; the unit depends on SOURCE */
	KFLAME_ATTR_PID, /* u32 */
	KFLAME_ATTR_TID, /* u32 */
	KFLAME_ATTR_FD, /* u32: file descriptor in the sender */
	KFLAME_ATTR_ID, /* u32: file ID, as returned by kflame_get_frame_id() */
	/*
	 * string: a file's path is relative to the sender's root if reachable from it, or else to
	 * the root of the file's mount tree
	 */
	KFLAME_ATTR_PATH,
	KFLAME_ATTR_SIZE, /* u64: bytes */
	KFLAME_ATTR_MTIME, /* u64: the file's mtime when it was mapped, in nanoseconds */
	KFLAME_ATTR_NAME, /* string: kernel symbol name */
	KFLAME_ATTR_FRAME, /* u64: encoded frame; see kflame_unwind.h */
	KFLAME_ATTR_KEY, /* u32: identifies an unwind table */
	KFLAME_ATTR_OFFSET, /* u64 */
	KFLAME_ATTR_DATA, /* binary */
	KFLAME_ATTR_MISSED, /* u64: new tasks and mappings not tracked for lack of memory */
	KFLAME_ATTR_EVENT, /* u32: event index */
	KFLAME_ATTR_CPU, /* u32 */
	KFLAME_ATTR_COUNT, /* u64 */
	KFLAME_ATTR_ENABLED, /* u64: nanoseconds for which the counter was enabled */
	KFLAME_ATTR_RUNNING, /* u64: nanoseconds for which the counter was counting */
	KFLAME_ATTR_ENABLES_IRQS, /* flag */
	KFLAME_ATTR_CGROUP, /* u64: cgroup ID, as in struct kflame_thread */
	KFLAME_ATTR_DEVICE, /* u64: st_dev, as stat() returns it */
	KFLAME_ATTR_INODE, /* u64: st_ino, as stat() returns it */
	KFLAME_ATTR_TIME, /* u64: nanoseconds; timestamps are on CLOCK_MONOTONIC */
	KFLAME_ATTR_UNRESOLVED, /* u64: bit n: event n is a kprobe whose symbol is not found */
	KFLAME_ATTR_DETACHED, /* flag: a target lost its counters by executing a setuid program */
	KFLAME_ATTR_SYMBOLS, /* nested: an array of nested attributes */
	KFLAME_NR_ATTRS
};

/**
 * enum kflame_session_flags - FLAGS of KFLAME_CMD_CONFIGURE
 * @KFLAME_ALL_TASKS: Sample all tasks, not only the targets.
 * @KFLAME_FRAME_POINTERS: Unwind user stacks by frame pointers instead of unwind tables.
 * @KFLAME_HIDE_KERNEL: Replace the kernel frames of a sample with one KFLAME_ID_HIDDEN frame.
 *	Forced without CAP_SYSLOG and under lockdown.
 * @KFLAME_CHECK_UNWINDER: Also run the kernel's unwinder, and count mismatches in struct
 *	kflame_ring.
 * @KFLAME_POLL_MAPPINGS: Detect new executable mappings by polling, and therefore with a delay.
 *	Forced if kprobes are unavailable or RING_SIZE is 0.
 * @KFLAME_NO_JITTER: Clock events tick at fixed intervals, not at a random time in each period.
 * @KFLAME_TIME_STAGES: Fill in struct kflame_stage_times.
 * @KFLAME_SESSION_FLAGS: Mask of all valid flags.
 */
enum kflame_session_flags {
	KFLAME_ALL_TASKS = 1 << 0,
	KFLAME_FRAME_POINTERS = 1 << 1,
	KFLAME_HIDE_KERNEL = 1 << 2,
	KFLAME_CHECK_UNWINDER = 1 << 3,
	KFLAME_POLL_MAPPINGS = 1 << 4,
	KFLAME_NO_JITTER = 1 << 5,
	KFLAME_TIME_STAGES = 1 << 6,
	KFLAME_SESSION_FLAGS = (1 << 7) - 1
};

/**
 * enum kflame_source - event sources
 *
 * Each entry lists the additional attributes of KFLAME_CMD_ADD_EVENT and the meaning of PERIOD.
 * kflame_fields.h defines spans, and the field data of KFLAME_SOURCE_SYSCALLS and later sources.
 *
 * @KFLAME_SOURCE_TIMER: A clock event, driven by an hrtimer. PERIOD is in nanoseconds, from
 *	KFLAME_MIN_PERIOD_NS to KFLAME_MAX_PERIOD_NS.
 * @KFLAME_SOURCE_NMI: A clock event, driven by NMIs from another CPU; x86 only. PERIOD is as for
 *	KFLAME_SOURCE_TIMER.
 * @KFLAME_SOURCE_COUNTER: DATA, [CPUS]. A hardware, software or tracepoint event of the kernel's
 *	perf core. DATA holds one struct kflame_counter for each core type. PERIOD is in events; 0
 *	counts without sampling.
 * @KFLAME_SOURCE_KPROBE: NAME, OFFSET. Samples one in PERIOD hits on each CPU. NAME is looked up
 *	again in each module that is loaded later.
 * @KFLAME_SOURCE_UPROBE: FD, and OFFSET in that file. Samples one in PERIOD hits on each CPU.
 *	Requires CAP_SYS_ADMIN.
 * @KFLAME_SOURCE_OFF_CPU: Samples the start and end of each interval that a target spends off-CPU;
 *	see union kflame_switch. PERIOD is ignored.
 * @KFLAME_SOURCE_SCHED_SLICE: Writes a sample without a stack when a target is switched out. Its
 *	weight is the nanoseconds that the task ran, and its field data is a struct kflame_slice.
 *	PERIOD is ignored.
 * @KFLAME_SOURCE_SYSCALLS: DATA, a struct kflame_syscall_settings. Samples system calls. PERIOD
 *	must be 1.
 * @KFLAME_SOURCE_LOCKS: Samples each wait for a contended kernel lock. PERIOD must be 1.
 * @KFLAME_SOURCE_BLOCK: Records a span for each block request. PERIOD must be 1. Like every source
 *	of spans, it requires a ring on all present CPUs.
 * @KFLAME_SOURCE_SLAB: Records a span for one slab allocation per PERIOD bytes, on average. PERIOD
 *	is from 1 to KFLAME_MAX_BYTE_PERIOD.
 * @KFLAME_SOURCE_PAGES: Records spans for the page allocator. PERIOD is as for KFLAME_SOURCE_SLAB.
 * @KFLAME_SOURCE_MALLOC: FD, and the OFFSET of KFLAME_HEAP_PROBE in that file. Records a span for
 *	each allocation that a target reports through the probe; see kflame_heap.h. PERIOD is as for
 *	KFLAME_SOURCE_SLAB.
 * @KFLAME_NR_SOURCES: Number of sources.
 */
enum kflame_source {
	KFLAME_SOURCE_TIMER,
	KFLAME_SOURCE_NMI,
	KFLAME_SOURCE_COUNTER,
	KFLAME_SOURCE_KPROBE,
	KFLAME_SOURCE_UPROBE,
	KFLAME_SOURCE_OFF_CPU,
	KFLAME_SOURCE_SCHED_SLICE,
	KFLAME_SOURCE_SYSCALLS,
	KFLAME_SOURCE_LOCKS,
	KFLAME_SOURCE_BLOCK,
	KFLAME_SOURCE_SLAB,
	KFLAME_SOURCE_PAGES,
	KFLAME_SOURCE_MALLOC,
	KFLAME_NR_SOURCES
};

/**
 * enum kflame_event_flags - FLAGS of KFLAME_CMD_ADD_EVENT
 * @KFLAME_SKIP_USER: Exclude user mode.
 * @KFLAME_SKIP_KERNEL: Exclude kernel mode.
 * @KFLAME_FREQUENCY: The PERIOD of a KFLAME_SOURCE_COUNTER event is a frequency in Hz.
 * @KFLAME_WITH_GUESTS: A KFLAME_SOURCE_COUNTER event also counts in virtual machine guests.
 * @KFLAME_WITH_WAKERS: A KFLAME_SOURCE_OFF_CPU event also samples the task that wakes a target.
 * @KFLAME_EVENT_FLAGS: Mask of all valid flags.
 */
enum kflame_event_flags {
	KFLAME_SKIP_USER = 1 << 0,
	KFLAME_SKIP_KERNEL = 1 << 1,
	KFLAME_FREQUENCY = 1 << 2,
	KFLAME_WITH_GUESTS = 1 << 3,
	KFLAME_WITH_WAKERS = 1 << 4,
	KFLAME_EVENT_FLAGS = (1 << 5) - 1
};

#define KFLAME_MAX_CODE_FIELDS 8

/**
 * struct kflame_counter - a perf event, for KFLAME_SOURCE_COUNTER
 * @type: type of struct perf_event_attr
 * @precise: precise_ip of struct perf_event_attr, from 0 to 3
 * @config: config, config1 and config2 of struct perf_event_attr
 * @code_fields: offsets of a tracepoint's 8-byte fields that hold code addresses; 0 ends the list.
 *	In samples, each such value that is KFLAME_FRAME_KERNEL or higher is replaced with its
 *	frame.
 */
struct kflame_counter {
	__u32 type;
	__u32 precise;
	__u64 config[3];
	__u16 code_fields[KFLAME_MAX_CODE_FIELDS];
};

/*
 * Memory mappings of the device, which must be MAP_SHARED:
 *
 * - Offset 0 is the only writable mapping. It holds a struct kflame_cursor for each CPU number, up
 *   to the highest that has a ring.
 * - KFLAME_RING_OFFSET(cpu) is that CPU's ring: one page that starts with struct kflame_ring, then
 *   RING_SIZE bytes of records, then an overflow area of KFLAME_RING_OVERFLOW_SIZE() bytes.
 *
 * The head and tail positions count bytes and only increase. The record at position p starts at
 * byte p % RING_SIZE and is contiguous: instead of wrapping, it extends into the overflow area.
 *
 *	module				reader
 *	(A) load-acquire tail		(C) load-acquire head
 *	    write records		    read records
 *	(B) store-release head		(D) store-release tail
 *
 * B pairs with C, and D with A. poll() returns POLLIN when a ring is a quarter full or a sample
 * needs an unwind table. Readers should also drain the rings on a timer.
 */
#define KFLAME_RING_OFFSET(cpu) (((__u64)(cpu) + 1) << 32)
#define KFLAME_RING_OVERFLOW_SIZE(ring_size) \
	((ring_size) / 2 < (256U << 10) ? (ring_size) / 2 : (256U << 10))

struct kflame_cursor {
	__u64 tail; /* position up to which the reader has consumed the ring */
	__u64 pad[15];
};

/**
 * struct kflame_event_stats - counters of one event on one CPU
 * @nr_triggered: occurrences of the event: the sum of the samples written, @nr_lost and
 *	@nr_in_profiler
 * @nr_lost: occurrences dropped because the ring was full, plus @nr_skipped
 * @nr_in_profiler: occurrences dropped because the session's owner was running, in task context
 * @nr_throttled: occurrences while the sampling rate was throttled
 * @nr_skipped: occurrences dropped because the source's table was full or the kernel missed a
 *	kprobe
 */
struct kflame_event_stats {
	__u64 nr_triggered;
	__u64 nr_lost;
	__u64 nr_in_profiler;
	__u64 nr_throttled;
	__u64 nr_skipped;
};

/* The stages of sampling that KFLAME_TIME_STAGES measures. */
enum kflame_stage {
	KFLAME_STAGE_KERNEL_WALK, /* unwinding the kernel stack */
	KFLAME_STAGE_USER_WALK, /* unwinding or copying the user stack */
	KFLAME_NR_WALKS,
	KFLAME_STAGE_RING = KFLAME_NR_WALKS, /* all other work to write a sample */
	KFLAME_STAGE_TIMER_LATENCY, /* delay from a clock timer's expiry to its handler */
	KFLAME_NR_STAGES
};

#define KFLAME_HISTOGRAM_BUCKETS 32

/**
 * struct kflame_histogram - log2 histogram of durations in nanoseconds
 * @total: sum of all durations
 * @counts: bucket n counts the durations with n significant bits; the last also counts all longer
 *	ones
 */
struct kflame_histogram {
	__u64 total;
	__u64 counts[KFLAME_HISTOGRAM_BUCKETS];
};

/* Every array is indexed by enum kflame_stage. */
struct kflame_stage_times {
	struct kflame_histogram histograms[KFLAME_NR_STAGES];
	__u64 nr_frames[KFLAME_NR_WALKS]; /* frames unwound */
	__u64 nr_cache_misses[KFLAME_NR_WALKS]; /* frames whose rule was not in the cache */
};

/**
 * struct kflame_ring - first page of a CPU's ring mapping
 * @head: position up to which records are complete
 * @nr_checked: kernel stacks compared under KFLAME_CHECK_UNWINDER
 * @nr_mismatched: compared stacks for which the two unwinders differed
 * @events: counters, by event index
 * @stage_times: filled in under KFLAME_TIME_STAGES
 */
struct kflame_ring {
	__u64 head;
	__u64 nr_checked;
	__u64 nr_mismatched;
	struct kflame_event_stats events[KFLAME_MAX_EVENTS];
	struct kflame_stage_times stage_times;
};

/**
 * enum kflame_record_type - types of records in a ring
 * @KFLAME_RECORD_SAMPLE: A struct kflame_sample.
 * @KFLAME_RECORD_STACK_COPY_SAMPLE: A struct kflame_sample with only its kernel frames, followed by
 *	a struct kflame_stack_copy.
 * @KFLAME_RECORD_FIELDS: A struct kflame_fields, which belongs to the sample that follows it.
 */
enum kflame_record_type {
	KFLAME_RECORD_SAMPLE,
	KFLAME_RECORD_STACK_COPY_SAMPLE,
	KFLAME_RECORD_FIELDS,
};

/* The execution context of a sample. */
enum kflame_context {
	KFLAME_CONTEXT_USER,
	KFLAME_CONTEXT_KERNEL,
	KFLAME_CONTEXT_SOFTIRQ,
	KFLAME_CONTEXT_HARDIRQ,
	KFLAME_CONTEXT_IDLE,
	KFLAME_CONTEXT_IRQS_OFF = 8, /* flag, ORed with the context: interrupts were disabled */
};

/* The task of a sample. @pid and @tid are in the PID namespace of the session's owner. */
struct kflame_thread {
	__u32 pid;
	__u32 tid;
	char comm[16];
	__u64 cgroup; /* cgroup ID in the unified (v2) hierarchy */
};

/*
 * Flag in kflame_sample.unwind_status: the first frame is the address that a precise event
 * reported, and the other frames are the stack at its interrupt. The first frame is counted in
 * @nr_kernel even if it is a user frame.
 */
#define KFLAME_SAMPLE_PRECISE 0x80

/**
 * struct kflame_sample - sample record
 * @size: record size in bytes; a multiple of 8, and possibly more than the contents need
 * @type: enum kflame_record_type. Every record starts with @size and @type.
 * @event: event index
 * @context: enum kflame_context
 * @unwind_status: enum kflame_unwind_status, optionally ORed with KFLAME_SAMPLE_PRECISE
 * @time: timestamp in nanoseconds, on CLOCK_MONOTONIC
 * @weight: amount that the sample represents, in the source's unit; for KFLAME_SOURCE_OFF_CPU, a
 *	union kflame_switch
 * @thread: sampled task
 * @nr_frames: number of entries in @frames
 * @nr_kernel: number of leading entries in @frames that are kernel frames
 * @frames: encoded frames (see kflame_unwind.h), innermost first
 */
struct kflame_sample {
	__u32 size;
	__u8 type;
	__u8 event;
	__u8 context;
	__u8 unwind_status;
	__u64 time;
	__u64 weight;
	struct kflame_thread thread;
	__u32 nr_frames;
	__u32 nr_kernel;
	__u64 frames[];
};

/**
 * struct kflame_fields - record with the field data of the next sample
 * @size: record size in bytes; a multiple of 8
 * @type: KFLAME_RECORD_FIELDS
 * @event: event index
 * @length: number of bytes in @data; at most KFLAME_MAX_FIELDS
 * @data: raw tracepoint data, a struct kflame_slice, or a struct of kflame_fields.h or
 *	kflame_heap.h
 */
struct kflame_fields {
	__u32 size;
	__u8 type;
	__u8 event;
	__u16 length;
	__u8 data[];
};

/* The state in which a task is switched out. */
enum kflame_task_state {
	KFLAME_PREEMPTED, /* still runnable */
	KFLAME_SLEEPING, /* interruptible or idle sleep */
	KFLAME_BLOCKED, /* uninterruptible sleep */
	KFLAME_DISK_WAIT, /* sleep in iowait */
	KFLAME_EXITED,
	KFLAME_NR_TASK_STATES
};

enum kflame_switch_role {
	KFLAME_SWITCH_OUT, /* the task is switched out; the sample has its stack */
	KFLAME_SWITCH_WAKE, /* the task is woken; the sample has the waker's stack */
	KFLAME_SWITCH_IN, /* the task is switched in; the sample has no stack */
};

/**
 * union kflame_switch - contents of kflame_sample.weight for KFLAME_SOURCE_OFF_CPU
 * @weight: raw value
 * @wait_id: identifies an off-CPU interval, and is equal in all of its samples. The low 32 bits are
 *	the task's context switch count, and the higher bits its TID in the initial PID namespace.
 * @role: enum kflame_switch_role
 * @state: enum kflame_task_state, if @role is KFLAME_SWITCH_OUT
 */
union kflame_switch {
	__u64 weight;
	struct {
		__u64 wait_id : 56;
		__u64 role : 4;
		__u64 state : 4;
	};
};

#define KFLAME_SLICE_TYPE 0xff00

/**
 * struct kflame_slice - field data of KFLAME_SOURCE_SCHED_SLICE
 * @type: KFLAME_SLICE_TYPE, at the offset where tracepoint data has its ID
 * @state: enum kflame_task_state at the end of the slice
 * @pad: zero
 * @delay: nanoseconds that the task waited on a run queue before the slice
 */
struct kflame_slice {
	__u16 type;
	__u16 state;
	__u32 pad;
	__u64 delay;
};

/**
 * struct kflame_stack_slot - one 8-byte word of a stack copy
 * @offset: byte offset from kflame_stack_copy.base
 * @is_frame: 1 if @value is the frame of a code address, or 0 if it is a stack address
 * @value: contents of the word
 */
struct kflame_stack_slot {
	__u32 offset;
	__u32 is_frame;
	__u64 value;
};

/**
 * struct kflame_stack_copy - registers and sparse copy of a user stack
 * @regs: user registers, indexed by enum kflame_reg
 * @frame_regs: bit n is set if register n points into code, in which case @regs[n] is its frame
 * @nr_slots: number of entries in @slots
 * @pad: zero
 * @base: address at which the copy starts
 * @limit: address at which the copy ends, or 0 if it is known to reach the top of the stack
 * @initial_sp: stack pointer with which the process started
 * @slots: the stack words that point into code or into the stack, by increasing offset
 *
 * The module writes this when it has no unwind table for a frame, so that userspace can unwind the
 * stack instead.
 */
struct kflame_stack_copy {
	__u64 regs[KFLAME_NR_REGS];
	__u64 frame_regs;
	__u32 nr_slots;
	__u32 pad;
	__u64 base;
	__u64 limit;
	__u64 initial_sp;
	struct kflame_stack_slot slots[];
};

#endif
