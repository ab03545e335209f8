// SPDX-License-Identifier: GPL-2.0-or-later
/* Zooming of the TUI to a thread, an object or the kernel, using the command-line filters. */
#include "views/tui/internal.h"

#include "base/text.h"

static bool has_object_zoom(const struct zoom *zoom)
{
	return zoom->object || zoom->kernel;
}

static void collect_object_paths(const struct zoom *zoom, const struct profile *profile,
				 filter_names *paths)
{
	array_for_each(object, &profile->objects) {
		__cleanup_free char *name =
			text_escape_unprintable(profile_get_object_name(profile, object));

		if (zoom->kernel ? object->kind == OBJECT_KERNEL : !strcmp(name, zoom->object))
			*array_push(paths) = xstrdup(profile_get_string(profile, object->path));
	}
	/* An empty list would match every sample, so add a path that matches none. */
	if (!paths->count)
		*array_push(paths) = xstrdup("/");
}

static void apply_zoom_filter(const struct tui *tui, struct profile *profile)
{
	struct filter filter __cleanup(filter_deinit) = { .idle = true };
	const struct zoom *zoom = &tui->zoom;
	size_t count = profile->samples.count;
	u64 idle_hidden[MAX_EVENTS];

	if (zoom->thread_key == SORT_COMM)
		*array_push(&filter.comms) = xstrdup(profile_get_string(profile, zoom->thread));
	else if (zoom->thread_key == SORT_PID)
		*array_push(&filter.pids.ids) = zoom->thread;
	else if (zoom->thread_key == SORT_TID)
		*array_push(&filter.tids.ids) = zoom->thread;
	if (has_object_zoom(zoom))
		collect_object_paths(zoom, profile,
				     tui->options.children ? &filter.objects :
							     &filter.leaf_objects);
	profile->samples.items = XDUPVEC(struct sample, profile->samples.items, count);
	filter_apply(&filter, profile, idle_hidden);
}

void zoom_filter_selection(struct tui *tui, struct selection *filtered)
{
	struct selected_event *event = &tui->shown_event;

	*filtered = *tui->selection;
	*event = filtered->events.items[tui->event_index];
	filtered->events.items = event;
	filtered->events.count = 1;
	if (!filtered->profile.samples.count ||
	    (tui->zoom.thread_key == NR_SORT_KEYS && !has_object_zoom(&tui->zoom)))
		return;
	apply_zoom_filter(tui, &filtered->profile);
	event->sample_count = event->weight = 0;
	array_for_each(sample, &filtered->profile.samples) {
		if (sample->event != event->id)
			continue;
		event->sample_count += profile_get_sample_count(&filtered->profile, sample);
		event->weight += sample->weight;
	}
}

void zoom_release(const struct tui *tui, struct selection *filtered)
{
	if (filtered->profile.samples.items != tui->selection->profile.samples.items)
		free(filtered->profile.samples.items);
}

static bool clear_object_zoom(struct zoom *zoom)
{
	bool was_zoomed = has_object_zoom(zoom);

	free(zoom->object);
	zoom->object = NULL;
	zoom->kernel = false;
	return was_zoomed;
}

static bool clear_thread_zoom(struct zoom *zoom)
{
	bool was_zoomed = zoom->thread_key != NR_SORT_KEYS;

	zoom->thread_key = NR_SORT_KEYS;
	return was_zoomed;
}

bool zoom_handle_key(struct tui *tui, int key)
{
	bool has_objects = !(tui->selection->profile.missing_fields & MISSING_OBJECTS);
	struct tui_cursor_target target = tui->screen->get_cursor_target(tui);
	struct zoom *zoom = &tui->zoom;

	if (key == KEY_ESCAPE)
		return clear_object_zoom(zoom) || clear_thread_zoom(zoom);
	if (key != 't' && key != 'd' && key != 'k')
		return false;
	if (key == 't' ? clear_thread_zoom(zoom) : clear_object_zoom(zoom))
		return true;
	if (key == 't' && target.thread_key != NR_SORT_KEYS) {
		zoom->thread_key = target.thread_key;
		zoom->thread = target.thread;
	} else if (key == 'd' && has_objects && target.object && *target.object) {
		zoom->object = xstrdup(target.object);
	} else if (key == 'k' && has_objects) {
		zoom->kernel = true;
	} else {
		tui_show_message(tui, "No %s under the cursor to zoom to",
				 key == 't' ? "thread" : "object");
		return false;
	}
	return true;
}

void zoom_describe(const struct tui *tui, char **text)
{
	const struct zoom *zoom = &tui->zoom;

	if (zoom->thread_key == SORT_COMM)
		text_append(text, ", thread %s",
			    profile_get_comm(&tui->selection->profile, zoom->thread));
	else if (zoom->thread_key != NR_SORT_KEYS)
		text_append(text, ", %s %u", zoom->thread_key == SORT_PID ? "process" : "thread",
			    zoom->thread);
	if (has_object_zoom(zoom))
		text_append(text, ", in %s", zoom->object ?: "the kernel");
}
