/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The tool's side of the event sources. A source that needs special setup or post-processing
 * defines a struct capture_source_ops, and has a row in the table in source.c.
 */
#ifndef CAPTURE_SOURCE_SOURCE_H
#define CAPTURE_SOURCE_SOURCE_H

#include "capture/decode/decoder.h"
#include "capture/settings.h"

typedef void emit_notice_fn(void *context, const char *text);

/* The parts of a capture that its sources use. It outlives them. */
struct source_context {
	const struct capture_settings *settings;
	struct profile *profile;
	struct netlink_client *client;
	const struct rings *rings;
	struct binaries *binaries;
	struct decoder *decoder;
	emit_notice_fn *warn; /* reports a notice, and records it in @profile */
	void *warn_context;

	/* Set as events are added. */
	u64 periodic_events; /* bit N is set if event N is a clock or a periodic counter */
	u32 delivery_paths; /* enum delivery_path bits of the events */
	u64 rate_limit; /* RATE_LIMIT_NAME when a periodic counter was added, or 0 without one */
};

/*
 * Every operation is optional. Those that return an int return 0, or -1 with an error. Those that
 * have a @state parameter are called only if setup() created one.
 */
struct capture_source_ops {
	/* The events that check_event() and add_event() apply to. */
	enum kflame_source event_source;
	/* Fails if the settings do not permit the event @spec. */
	int (*check_event)(const struct source_context *context, const struct event_spec *spec);
	/* Adds @spec to the module with @period, instead of session_add_event(). */
	int (*add_event)(struct source_context *context, const struct event_spec *spec, u64 period);

	/* Called after the requested events are added. Sets *@state if the source is needed. */
	int (*setup)(struct source_context *context, void **state);
	void (*destroy)(void *state);
	/* Called after the module has started, and after it has stopped. */
	int (*start)(void *state);
	int (*stop)(void *state);

	/*
	 * The steps of a drain, in this order. @is_last is true after the stop. The source receives
	 * batches in add_samples(), which requires begin_drain(), and emits its output to
	 * @on_samples.
	 */
	void (*begin_drain)(void *state, bool is_last, on_samples_fn *on_samples, void *context);
	on_samples_fn *add_samples;
	/* Called after every ring has been read, to emit buffered samples. */
	void (*flush)(void *state, bool is_last);
	/* Called after the module's totals were copied to the profile's events, to correct them. */
	void (*end_drain)(void *state, bool is_last);

	/* Called after the last drain. Calls @emit with each notice about what was not recorded. */
	void (*describe_omissions)(void *state, emit_notice_fn *emit, void *context);
	/* Drops all references to the profile's stacks, frames and threads. */
	void (*reset)(void *state);
};

extern const struct capture_source_ops malloc_source_ops;
extern const struct capture_source_ops off_cpu_source_ops;
extern const struct capture_source_ops span_source_ops;

/* Returns the operations that add the event @spec, or NULL if it needs none. */
const struct capture_source_ops *source_find_event_ops(const struct event_spec *spec);

struct active_source {
	const struct capture_source_ops *ops;
	void *state;
};

/* The sources that have a state in one session. Initialize @context, and zero @active. */
struct source_set {
	struct source_context context;
	ARRAY(struct active_source) active; /* in the order in which they process samples */
};

/* Calls setup() of each source in the table. Returns 0 or -1; deinitialize @set in either case. */
int source_set_setup(struct source_set *set);
void source_set_deinit(struct source_set *set);

/* Decodes the records in every ring, and passes the samples through the sources to @on_samples. */
void source_set_drain(struct source_set *set, bool is_last, on_samples_fn *on_samples,
		      void *context);

/* Each calls the operation of the same name on every active source, until one fails. */
int source_set_start(struct source_set *set);
int source_set_stop(struct source_set *set);
void source_set_end_drain(struct source_set *set, bool is_last);
void source_set_describe_omissions(struct source_set *set, emit_notice_fn *emit, void *context);
void source_set_reset(struct source_set *set);

#endif
