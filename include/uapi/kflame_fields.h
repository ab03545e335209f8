/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The settings and per-sample field data (kflame_fields.data) of the system call, lock, block I/O
 * and memory sources. Recordings store field data unchanged, so its structs may only be extended at
 * the end.
 */
#ifndef _UAPI_KFLAME_FIELDS_H
#define _UAPI_KFLAME_FIELDS_H

#include <linux/types.h>

/* The first __u16 of field data, where tracepoint data has its ID. It selects the struct. */
enum kflame_fields_type {
	KFLAME_FIELDS_SYSCALL = 0xff80, /* struct kflame_syscall */
	KFLAME_FIELDS_SYSCALL_STATS, /* struct kflame_syscall_stats */
	KFLAME_FIELDS_LOCK, /* struct kflame_lock */
	KFLAME_FIELDS_SPAN_BEGIN, /* struct kflame_span */
	KFLAME_FIELDS_SPAN_END, /* struct kflame_span */
	KFLAME_FIELDS_BLOCK, /* struct kflame_block */
	KFLAME_FIELDS_BLOCK_STATS, /* struct kflame_block */
	KFLAME_FIELDS_SPAN_END_BATCH, /* struct kflame_span_end_batch */
	KFLAME_FIELDS_SPAN_SUMMARY, /* struct kflame_span_summary */
	KFLAME_FIELDS_HEAP_STATUS, /* struct kflame_heap_status */
};

#define KFLAME_MAX_SYSCALLS 1024 /* higher system call numbers use the last rule */
#define KFLAME_SYSCALL_ARGS 6
#define KFLAME_SYSCALL_STRINGS 2 /* maximum number of string arguments copied per call */
#define KFLAME_MAX_STRING 4000 /* bytes; a string of this length may have been truncated */

/**
 * enum kflame_syscall_rule - bits that specify how one system call is traced
 * @KFLAME_SYSCALL_STRING_ARGS: Mask in which bit n is set if argument n is a string to copy.
 * @KFLAME_SYSCALL_TRACED: Trace the call. Without this bit, the others are ignored.
 * @KFLAME_SYSCALL_NO_RETURN: The call does not return, so it is recorded on entry.
 * @KFLAME_SYSCALL_FUTEX_WAIT: Trace the call only if argument 1 is a futex operation that waits.
 */
enum kflame_syscall_rule {
	KFLAME_SYSCALL_STRING_ARGS = (1 << KFLAME_SYSCALL_ARGS) - 1,
	KFLAME_SYSCALL_TRACED = 1 << 6,
	KFLAME_SYSCALL_NO_RETURN = 1 << 7,
	KFLAME_SYSCALL_FUTEX_WAIT = 1 << 8,
};

/**
 * enum kflame_syscall_mode - output of KFLAME_SOURCE_SYSCALLS
 * @KFLAME_SYSCALLS_WITH_STACKS: A sample with a stack and a struct kflame_syscall for each call. A
 *	successful exec has no stack.
 * @KFLAME_SYSCALLS_NO_STACKS: A sample with a struct kflame_syscall, but no stack, for each call.
 * @KFLAME_SYSCALLS_STATS_ONLY: Only aggregated samples, with a struct kflame_syscall_stats.
 *
 * The first two modes also report the calls that are in progress at STOP, without stacks.
 */
enum kflame_syscall_mode {
	KFLAME_SYSCALLS_WITH_STACKS,
	KFLAME_SYSCALLS_NO_STACKS,
	KFLAME_SYSCALLS_STATS_ONLY,
};

/**
 * struct kflame_syscall_settings - DATA of a KFLAME_SOURCE_SYSCALLS event
 * @min_duration: calls that take fewer nanoseconds are omitted
 * @mode: enum kflame_syscall_mode
 * @pad: must be zero
 * @rules: enum kflame_syscall_rule by system call number; [0] for 64-bit and [1] for 32-bit calls
 */
struct kflame_syscall_settings {
	__u64 min_duration;
	__u32 mode;
	__u32 pad;
	__u16 rules[2][KFLAME_MAX_SYSCALLS];
};

enum kflame_syscall_flags {
	KFLAME_SYSCALL_UNFINISHED = 1 << 0, /* the call has not returned, so @result is invalid */
};

/**
 * struct kflame_syscall - one system call
 * @type: KFLAME_FIELDS_SYSCALL
 * @flags: enum kflame_syscall_flags
 * @strings: bit n is set if @text contains the string of argument n
 * @arch: AUDIT_ARCH_* value of the call's ABI
 * @number: system call number
 * @result: return value, or a negative errno
 * @args: raw arguments
 * @text: NUL-terminated strings, in argument order
 *
 * The sample's time is the end of the call, and its weight is the duration in nanoseconds.
 */
struct kflame_syscall {
	__u16 type;
	__u8 flags;
	__u8 strings;
	__u32 arch;
	__s64 number;
	__s64 result;
	__u64 args[KFLAME_SYSCALL_ARGS];
	char text[];
};

/**
 * struct kflame_syscall_stats - aggregate of one thread's calls to one system call
 * @type: KFLAME_FIELDS_SYSCALL_STATS
 * @pad: zero
 * @arch: AUDIT_ARCH_* value of the calls' ABI
 * @number: system call number
 * @nr_calls: number of calls
 * @nr_errors: number of calls that returned an error
 * @pad2: zero
 * @min_duration: duration of the shortest call, in nanoseconds
 * @max_duration: duration of the longest call, in nanoseconds
 *
 * The sample's weight is the total duration in nanoseconds. One thread and system call may have
 * several such samples, which the reader must combine.
 */
struct kflame_syscall_stats {
	__u16 type;
	__u16 pad;
	__u32 arch;
	__s32 number;
	__u32 nr_calls;
	__u32 nr_errors;
	__u32 pad2;
	__u64 min_duration;
	__u64 max_duration;
};

/* The values equal the kernel's LCB_F_* flags. A semaphore has no flag set. */
enum kflame_lock_flags {
	KFLAME_LOCK_SPIN = 1 << 0,
	KFLAME_LOCK_READ = 1 << 1,
	KFLAME_LOCK_WRITE = 1 << 2,
	KFLAME_LOCK_RT = 1 << 3,
	KFLAME_LOCK_PERCPU = 1 << 4,
	KFLAME_LOCK_MUTEX = 1 << 5,
};

/**
 * struct kflame_lock - one wait for a contended kernel lock
 * @type: KFLAME_FIELDS_LOCK
 * @flags: enum kflame_lock_flags
 * @id: keyed hash of the lock's address
 * @name: the lock's symbol or "mmap_lock"; empty if unknown or hidden
 *
 * The sample's time is the end of the wait, and its weight is the duration in nanoseconds.
 */
struct kflame_lock {
	__u16 type;
	__u16 flags;
	__u32 id;
	char name[56];
};

/**
 * struct kflame_span - begin or end of an allocation or a block request
 * @type: KFLAME_FIELDS_SPAN_BEGIN or KFLAME_FIELDS_SPAN_END, or the type of a struct kflame_block
 * @pad: zero
 * @id: identifies the span within its event
 *
 * A span consists of two samples with the same @id. The begin sample has the stack and, for an
 * allocation, a weight in bytes. The end sample has neither a stack nor a thread, and may be in
 * another CPU's ring.
 */
struct kflame_span {
	__u16 type;
	__u16 pad[3];
	__u64 id;
};

#define KFLAME_SPAN_END_BATCH_SIZE 64

/**
 * struct kflame_span_end_batch - span ends that were deferred to STOP because a ring was full
 * @type: KFLAME_FIELDS_SPAN_END_BATCH
 * @count: number of valid entries in @ids
 * @pad: zero
 * @ids: IDs of the spans that ended
 */
struct kflame_span_end_batch {
	__u16 type;
	__u16 count;
	__u32 pad;
	__u64 ids[KFLAME_SPAN_END_BATCH_SIZE];
};

/**
 * enum kflame_span_summary_flags - reasons why an event's spans are incomplete
 * @KFLAME_SPANS_LOST_ENDS: Some deferred span ends did not fit in the ring.
 * @KFLAME_SPANS_NO_FREE_PROBE: The kprobes on bulk frees and kfree_rcu() could not be attached.
 * @KFLAME_SPANS_NO_BULK_PROBE: The kretprobe on bulk allocations could not be attached.
 * @KFLAME_SPANS_MISSED_FREES: A kprobe on frees missed a hit, because it was inside another kprobe.
 * @KFLAME_SPANS_MISSED_BULK: The kretprobe on bulk allocations missed a hit.
 */
enum kflame_span_summary_flags {
	KFLAME_SPANS_LOST_ENDS = 1 << 0,
	KFLAME_SPANS_NO_FREE_PROBE = 1 << 1,
	KFLAME_SPANS_NO_BULK_PROBE = 1 << 2,
	KFLAME_SPANS_MISSED_FREES = 1 << 3,
	KFLAME_SPANS_MISSED_BULK = 1 << 4,
};

/**
 * struct kflame_span_summary - written at STOP, after an event's last struct kflame_span_end_batch
 * @type: KFLAME_FIELDS_SPAN_SUMMARY
 * @flags: enum kflame_span_summary_flags
 *
 * If this record is missing, span ends may be missing too.
 */
struct kflame_span_summary {
	__u16 type;
	__u16 flags;
};

enum kflame_block_op {
	KFLAME_BLOCK_READ,
	KFLAME_BLOCK_WRITE,
	KFLAME_BLOCK_FLUSH,
	KFLAME_BLOCK_DISCARD,
	KFLAME_BLOCK_OTHER,
	KFLAME_NR_BLOCK_OPS
};

enum kflame_block_flags {
	/* a stacking driver derived it from another disk's request */
	KFLAME_BLOCK_REMAPPED = 1 << 0,
	KFLAME_BLOCK_UNFINISHED = 1 << 1, /* the request was still in progress at STOP */
};

#define KFLAME_DISK_NAME_SIZE 32

/**
 * struct kflame_block - completion of a block request, or a total of block I/O
 * @span: its type is KFLAME_FIELDS_BLOCK or KFLAME_FIELDS_BLOCK_STATS
 * @queue_time: nanoseconds from the request's creation until it was issued to the device
 * @bytes: size of the request
 * @op: enum kflame_block_op
 * @flags: enum kflame_block_flags
 * @failed: 1 if the request completed with an error, or else 0
 * @disk: disk name
 *
 * KFLAME_FIELDS_BLOCK ends a request's span, and the sample's weight is the nanoseconds spent in
 * the device. A request that was merged into another ends with KFLAME_FIELDS_SPAN_END instead.
 *
 * KFLAME_FIELDS_BLOCK_STATS belongs to no span, is written at STOP, and is never stored in a
 * recording. Its weight is the bytes of @op that kernel threads other than targets submitted to
 * @disk. If @disk is empty, the weight is the bytes of page cache that targets dirtied and did not
 * write back themselves.
 */
struct kflame_block {
	struct kflame_span span;
	__u64 queue_time;
	__u32 bytes;
	__u8 op;
	__u8 flags;
	__u16 failed;
	char disk[KFLAME_DISK_NAME_SIZE];
};

#define KFLAME_MAX_BYTE_PERIOD (1ULL << 30) /* largest PERIOD of the allocation sources */

#endif
