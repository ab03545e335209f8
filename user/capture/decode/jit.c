// SPDX-License-Identifier: GPL-2.0-or-later
/* Tracks the processes that run generated code, and names their frames from symbol maps. */
#include "capture/decode/jit.h"

#include "base/clock.h"
#include "capture/runtime/runtime.h"
#include "symbols/demangle.h"

#define POLL_INTERVAL_NS (100 * NSEC_PER_MSEC)
/* A sample's timestamp is its timer's expiry, which can precede the load time of its code. */
#define TIME_SLACK_NS (20 * NSEC_PER_MSEC)
#define JVM_STACKS_ADVICE                                                                    \
	"Java stacks are truncated, since compiled methods have no frame pointer: run java " \
	"with -XX:+PreserveFramePointer"
#define NO_NAME UINT32_MAX /* matches no lookup */
#define DEFAULT_ADVICE "have the runtime write /tmp/perf-PID.map or a jitdump"

struct jit_process {
	struct runtime runtime;
	u32 serial; /* unique among all processes, unlike the PID */
	u32 version; /* changes whenever its symbol maps change */
	u32 refresh_epoch; /* value of jit->refresh_epoch when its maps were last refreshed */
	bool is_active; /* it had a sample since the last poll */
	ARRAY(struct unnamed_frame {
		u32 frame; /* index in the profile's frames */
		u32 index; /* index in jit->frames */
		u64 time; /* time of its first sample, in ns */
	})
	unnamed;
	ARRAY(u32) unconfirmed; /* indexes of the frames that a JVM's current map has named */
	u64 confirmed_map_time; /* the map_time that @unconfirmed was last checked against */
	bool has_truncated_stacks;
};

struct frame_key {
	const struct jit *jit;
	struct jit_frame frame;
};

void jit_init(struct jit *jit, struct stack_trie *trie)
{
	*jit = (struct jit){ .trie = trie };
	hash_index_init(&jit->frame_index);
}

static void destroy_process(struct jit_process *process)
{
	runtime_deinit(&process->runtime);
	array_deinit(&process->unnamed);
	array_deinit(&process->unconfirmed);
	free(process);
}

void jit_deinit(struct jit *jit)
{
	array_for_each(text, &jit->advice)
		free(*text);
	array_deinit(&jit->advice);
	array_deinit(&jit->raw_frames);
	array_deinit(&jit->memos);
	hash_index_deinit(&jit->frame_index);
	array_deinit(&jit->frames);
	array_for_each(process, &jit->processes)
		destroy_process(*process);
	array_deinit(&jit->processes);
}

static u32 intern_entry_name(struct jit *jit, const struct jit_map_entry *entry)
{
	return demangle_intern(&jit->trie->profile->strings, entry->name);
}

/*
 * Clears the names of @process's frames whose addresses a JVM has reused. Its map is a snapshot, so
 * if two consecutive maps differ at an address, the samples between them are ambiguous.
 */
static void invalidate_reused_names(struct jit *jit, struct jit_process *process)
{
	const struct runtime *runtime = &process->runtime;

	if (process->confirmed_map_time == runtime->map_time)
		return;
	process->confirmed_map_time = runtime->map_time;
	array_for_each(index, &process->unconfirmed) {
		struct jit_frame *frame = &jit->frames.items[*index];

		if (frame->name == NO_NAME ||
		    runtime_find_entry(runtime, frame->address, runtime->map_time - 1))
			continue;
		frame->name = NO_NAME;
		profile_update_frame(
			jit->trie->profile,
			(struct frame_update){ .frame = resolver_get_frame_index(
						       jit->trie->resolver, frame->raw_frame),
					       .start = frame->address });
	}
	process->unconfirmed.count = 0;
}

/* Updates the names of the existing frames of @process after its symbol maps have changed. */
static void apply_map_changes(struct jit *jit, struct jit_process *process)
{
	struct profile *profile = jit->trie->profile;
	size_t nr_kept = 0;

	process->version = ++jit->last_serial;
	invalidate_reused_names(jit, process);
	array_for_each(unnamed, &process->unnamed) {
		const struct jit_map_entry *entry = runtime_find_entry(
			&process->runtime, profile->frames.items[unnamed->frame].offset,
			unnamed->time + (process->runtime.map_time ? 0 : TIME_SLACK_NS));
		struct jit_frame *frame = &jit->frames.items[unnamed->index];

		if (!entry) {
			process->unnamed.items[nr_kept++] = *unnamed;
			continue;
		}
		profile_update_frame(profile, (struct frame_update){ unnamed->frame,
								     intern_entry_name(jit, entry),
								     0, entry->start });
		/* A later sample that has no name must not share this frame. */
		frame->process = 0;
		if (process->runtime.map_time && frame->last_time >= process->runtime.map_time)
			*array_push(&process->unconfirmed) = unnamed->index;
	}
	process->unnamed.count = nr_kept;
}

static struct jit_process *get_process(struct jit *jit, u32 pid)
{
	struct jit_process *process;

	/* The most recently added processes are the most likely to match. */
	for (size_t i = jit->processes.count; i--;)
		if (jit->processes.items[i]->runtime.process.pid == pid)
			return jit->processes.items[i];
	process = XCNEW(struct jit_process);
	runtime_init(&process->runtime, pid, jit->trie->profile->start_date, jit->may_attach,
		     jit->trie->resolver->on_notice);
	process->serial = process->version = ++jit->last_serial;
	*array_push(&jit->processes) = process;
	return process;
}

static bool frame_key_equals(const void *data, u32 id)
{
	const struct frame_key *key = data;

	return !memcmp(&key->jit->frames.items[id], &key->frame,
		       offsetof(struct jit_frame, raw_frame));
}

/* Returns a raw frame with the name that @address had in @process at @time. */
static u64 symbolize_address(struct jit *jit, struct jit_process *process, u64 address, u64 time)
{
	const struct jit_map_entry *entry = runtime_find_entry(&process->runtime, address, time);
	struct frame_key key = { jit, { address, address, 0, process->serial } };
	struct jit_frame *frame = &key.frame;
	struct frame_resolver *resolver = jit->trie->resolver;
	u32 hash, id;

	if (entry)
		*frame = (struct jit_frame){ address, entry->start, intern_entry_name(jit, entry) };
	hash = hash_u64_pair(address, (u64)frame->name << 32 | frame->process);
	id = hash_index_find(&jit->frame_index, hash, frame_key_equals, &key);
	if (id == HASH_INDEX_NOT_FOUND) {
		id = resolver_add_jit_frame(resolver, address, frame->start, frame->name);
		frame->raw_frame = resolver->raw_frames.items[id];
		if (!entry)
			*array_push(&process->unnamed) =
				(struct unnamed_frame){ id, jit->frames.count, time };
		id = jit->frames.count;
		hash_index_add(&jit->frame_index, hash, id);
		*array_push(&jit->frames) = *frame;
	}
	frame = &jit->frames.items[id];
	frame->last_time = MAX(frame->last_time, time);
	if (entry && process->runtime.map_time && time >= process->runtime.map_time &&
	    frame->last_version != process->version) {
		frame->last_version = process->version;
		*array_push(&process->unconfirmed) = id;
	}
	return frame->raw_frame;
}

/* Returns whether @stack has a frame in libjvm.so. Detects a JVM whose mappings are unreadable. */
static bool has_jvm_frame(const struct profile *profile, u32 stack)
{
	for (; stack; stack = profile->stacks.items[stack].parent) {
		u32 object = profile->frames.items[profile->stacks.items[stack].frame].object;

		if (jvm_is_library(
			    profile_get_string(profile, profile->objects.items[object].path)))
			return true;
	}
	return false;
}

/*
 * Returns whether the callers of generated code in @stack must be dropped. By default, HotSpot's
 * compiled methods leave the frame pointer at an interpreted caller's frame, so unwinding by it
 * omits callers.
 */
static bool is_missing_frame_pointers(const struct jit *jit, const struct runtime *runtime,
				      u32 stack)
{
	return !runtime->jvm_has_frame_pointers &&
	       (runtime->is_jvm || has_jvm_frame(jit->trie->profile, stack));
}

static u32 rebuild_stack(struct jit *jit, struct jit_process *process, u32 stack, u64 time)
{
	struct stack_trie *trie = jit->trie;
	bool must_truncate = is_missing_frame_pointers(jit, &process->runtime, stack);

	jit->raw_frames.count = 0;
	for (; trie->flags.items[stack] & STACK_HAS_JIT_FRAMES;
	     stack = trie->profile->stacks.items[stack].parent) {
		u64 raw_frame =
			trie->resolver->raw_frames.items[trie->profile->stacks.items[stack].frame];
		bool is_generated = is_address_frame(raw_frame);

		if (is_generated)
			raw_frame = symbolize_address(jit, process,
						      kflame_get_frame_address(raw_frame), time);
		*array_push(&jit->raw_frames) = raw_frame;
		if (is_generated && must_truncate) {
			*array_push(&jit->raw_frames) = make_truncation_frame(TRUNCATED_NO_RULE);
			process->has_truncated_stacks = true;
			stack = 0;
			break;
		}
	}
	return stack_trie_intern(trie, stack, jit->raw_frames.items, jit->raw_frames.count);
}

u32 jit_symbolize_stack(struct jit *jit, const struct sample *sample)
{
	struct jit_process *process =
		get_process(jit, jit->trie->profile->threads.items[sample->thread].pid);
	struct jit_memo *memo;

	process->is_active = true;
	if (process->refresh_epoch != jit->refresh_epoch && runtime_refresh(&process->runtime))
		apply_map_changes(jit, process);
	process->refresh_epoch = jit->refresh_epoch;
	/* Bypass the memo when the result depends on the sample's time, or must record it. */
	if (process->runtime.is_request_pending ||
	    sample->time < MAX(process->runtime.dump.last_time, process->runtime.map_time))
		return rebuild_stack(jit, process, sample->stack, sample->time);

	while (jit->memos.count <= sample->stack)
		*array_push(&jit->memos) = (struct jit_memo){};
	memo = &jit->memos.items[sample->stack];
	if (memo->version != process->version)
		*memo = (struct jit_memo){
			process->version, rebuild_stack(jit, process, sample->stack, sample->time)
		};
	return memo->stack;
}

/* Appends @text to @jit->advice unless it is a duplicate. Takes ownership of @text. */
static void add_advice(struct jit *jit, char *text)
{
	array_for_each(existing, &jit->advice) {
		if (!strcmp(*existing, text)) {
			free(text);
			return;
		}
	}
	*array_push(&jit->advice) = text;
}

static void add_unnamed_code_advice(struct jit *jit, const struct runtime *runtime)
{
	const char *advice = runtime->advice ?: DEFAULT_ADVICE;

	if (runtime->map_rejected)
		advice = "the perf map must be owned by the process's user or by root";
	add_advice(jit, concat("some generated code is unnamed: ", advice, NULL));
}

/* Reads the maps of the process at @index a last time, collects its advice and frees it. */
static void remove_process(struct jit *jit, size_t index)
{
	struct jit_process *process = jit->processes.items[index];

	if (runtime_finish(&process->runtime, process->unnamed.count))
		apply_map_changes(jit, process);
	if (process->unnamed.count)
		add_unnamed_code_advice(jit, &process->runtime);
	if (process->has_truncated_stacks)
		add_advice(jit, xstrdup(JVM_STACKS_ADVICE));
	destroy_process(process);
	jit->processes.items[index] = jit->processes.items[--jit->processes.count];
}

void jit_poll_maps(struct jit *jit)
{
	u64 now = jit->processes.count ? clock_get_ns(CLOCK_MONOTONIC) : jit->last_poll_time;

	jit_advance_epoch(jit);
	if (now - jit->last_poll_time < POLL_INTERVAL_NS)
		return;
	jit->last_poll_time = now;
	for (size_t i = jit->processes.count; i--;) {
		struct jit_process *process = jit->processes.items[i];
		bool was_active = process->is_active;

		process->is_active = false;
		/* Remove an exited process once a drain has returned none of its samples. */
		if (!was_active && !process_is_alive(&process->runtime.process))
			remove_process(jit, i);
		else if ((was_active || process->runtime.is_request_pending) &&
			 runtime_poll(&process->runtime, process->unnamed.count))
			apply_map_changes(jit, process);
	}
}

void jit_finish(struct jit *jit)
{
	while (jit->processes.count)
		remove_process(jit, jit->processes.count - 1);
}
