// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of sources, and the dispatch of each operation to the active ones. */
#include "capture/source/source.h"

/* Sources are set up, and process samples, in this order. */
static const struct capture_source_ops *const source_table[] = {
	&malloc_source_ops,
	&off_cpu_source_ops,
	&span_source_ops,
};

const struct capture_source_ops *source_find_event_ops(const struct event_spec *spec)
{
	for (size_t i = 0; i < ARRAY_SIZE(source_table); i++) {
		const struct capture_source_ops *ops = source_table[i];

		if ((ops->check_event || ops->add_event) && ops->event_source == spec->source)
			return ops;
	}
	return NULL;
}

int source_set_setup(struct source_set *set)
{
	for (size_t i = 0; i < ARRAY_SIZE(source_table); i++) {
		struct active_source source = { source_table[i] };

		if (source.ops->setup && source.ops->setup(&set->context, &source.state))
			return -1;
		if (source.state)
			*array_push(&set->active) = source;
	}
	return 0;
}

void source_set_deinit(struct source_set *set)
{
	for (size_t i = set->active.count; i--;) {
		const struct active_source *source = &set->active.items[i];

		if (source->ops->destroy)
			source->ops->destroy(source->state);
	}
	array_deinit(&set->active);
}

int source_set_start(struct source_set *set)
{
	array_for_each(source, &set->active) {
		if (source->ops->start && source->ops->start(source->state))
			return -1;
	}
	return 0;
}

int source_set_stop(struct source_set *set)
{
	array_for_each(source, &set->active) {
		if (source->ops->stop && source->ops->stop(source->state))
			return -1;
	}
	return 0;
}

void source_set_drain(struct source_set *set, bool is_last, on_samples_fn *on_samples,
		      void *context)
{
	/* In reverse, because begin_drain() may already pass samples to the next source. */
	for (size_t i = set->active.count; i--;) {
		const struct active_source *source = &set->active.items[i];

		if (!source->ops->add_samples)
			continue;
		source->ops->begin_drain(source->state, is_last, on_samples, context);
		on_samples = source->ops->add_samples;
		context = source->state;
	}
	array_for_each(ring, &set->context.rings->entries)
		decoder_drain(set->context.decoder, ring, on_samples, context);
	array_for_each(source, &set->active) {
		if (source->ops->flush)
			source->ops->flush(source->state, is_last);
	}
}

void source_set_end_drain(struct source_set *set, bool is_last)
{
	array_for_each(source, &set->active) {
		if (source->ops->end_drain)
			source->ops->end_drain(source->state, is_last);
	}
}

void source_set_describe_omissions(struct source_set *set, emit_notice_fn *emit, void *context)
{
	array_for_each(source, &set->active) {
		if (source->ops->describe_omissions)
			source->ops->describe_omissions(source->state, emit, context);
	}
}

void source_set_reset(struct source_set *set)
{
	array_for_each(source, &set->active) {
		if (source->ops->reset)
			source->ops->reset(source->state);
	}
}
