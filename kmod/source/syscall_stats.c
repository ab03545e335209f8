// SPDX-License-Identifier: GPL-2.0-or-later
/* Accumulation and flushing of the per-CPU system call statistics. */
#include <linux/hash.h>

#include "source/syscall_stats.h"

static void flush_stats_entry(struct kf_syscall_stats_entry *entry, const struct kf_event *event)
{
	struct kf_sample_data sample_data = { .weight = entry->total_duration,
					      .fields = &entry->fields,
					      .fields_size = sizeof(entry->fields),
					      .any_task = true,
					      .thread = &entry->thread };

	if (entry->fields.nr_calls)
		kf_record_event(event, &sample_data);
	entry->fields.nr_calls = 0;
}

/* Flush @entry, and reinitialize it for the current task and the system call of @call. */
static noinline void replace_stats_entry(struct kf_syscall_stats_entry *entry,
					 const struct kf_event *event,
					 const struct kf_syscall_record *call)
{
	flush_stats_entry(entry, event);
	*entry = (struct kf_syscall_stats_entry){
		.fields = { .type = KFLAME_FIELDS_SYSCALL_STATS,
			    .arch = call->arch,
			    .number = call->number,
			    .min_duration = U64_MAX },
		.expires = call->end_time + NSEC_PER_SEC,
		.pid = current->pid,
	};
	kf_fill_thread_info(event->session, current, &entry->thread);
}

static bool has_current_comm(const struct kf_syscall_stats_entry *entry)
{
	u64 entry_comm[2], current_comm[2];

	memcpy(entry_comm, entry->thread.comm, sizeof(entry_comm));
	memcpy(current_comm, current->comm, sizeof(current_comm));
	return entry_comm[0] == current_comm[0] && entry_comm[1] == current_comm[1];
}

void kf_syscall_stats_add(struct kf_syscall_stats *stats, const struct kf_event *event,
			  const struct kf_syscall_record *call)
{
	struct kf_syscall_stats_entry *entry =
		&stats->entries[(hash_32(current->pid, 16) + call->number) % KF_NR_SYSCALL_STATS];

	if (unlikely(entry->pid != current->pid || entry->fields.number != call->number ||
		     entry->fields.arch != call->arch || call->end_time > entry->expires ||
		     !has_current_comm(entry)))
		replace_stats_entry(entry, event, call);
	entry->total_duration += call->duration;
	entry->fields.nr_calls++;
	entry->fields.nr_errors += call->failed;
	entry->fields.min_duration = min(entry->fields.min_duration, call->duration);
	entry->fields.max_duration = max(entry->fields.max_duration, call->duration);
}

void kf_syscall_stats_flush(struct kf_syscall_stats *stats, const struct kf_event *event)
{
	unsigned int i;

	for (i = 0; i < KF_NR_SYSCALL_STATS; i++) {
		flush_stats_entry(&stats->entries[i], event);
		stats->entries[i].expires = 0;
	}
}
