// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writer for the speedscope file format, with one "sampled" profile for each thread. Label N
 * becomes frame N - 1.
 */
#include "base/number_format.h"
#include "formats/export.h"
#include "formats/json/timeline.h"

static void write_frames(FILE *out, const struct labels *labels)
{
	for (u32 id = 1; id < labels->entries.count; id++) {
		fputs(id > 1 ? ",\n{\"name\":" : "\n{\"name\":", out);
		write_json_string(out, label_get_name(labels, id));
		if (label_get_object(labels, id)[0]) {
			fputs(",\"file\":", out);
			write_json_string(out, label_get_object(labels, id));
		}
		fputc('}', out);
	}
}

/* Writes the stacks of @track. @frame_numbers has the text of each label's frame number. */
static void write_stacks(FILE *out, const struct timeline *timeline,
			 const struct number_text *frame_numbers,
			 const struct timeline_track *track)
{
	ARRAY(u32) path = {};

	for (size_t i = 0; i < track->count; i++) {
		u32 stack = track->samples[i].stack;

		do {
			*array_push(&path) = timeline->stack_labels[stack];
			stack = timeline->profile->stacks.items[stack].parent;
		} while (stack);
		fputs_unlocked(i ? ",\n[" : "\n[", out);
		while (path.count) {
			for (const char *digit = frame_numbers[path.items[--path.count]].text;
			     *digit; digit++)
				putc_unlocked(*digit, out);
			putc_unlocked(path.count ? ',' : ']', out);
		}
	}
	array_deinit(&path);
}

static void write_track(FILE *out, const struct timeline *timeline,
			const struct number_text *frame_numbers, const struct timeline_track *track)
{
	static const char *const units[NR_UNITS] = { [UNIT_NANOSECONDS] = "nanoseconds",
						     [UNIT_BYTES] = "bytes" };
	const struct profile *profile = timeline->profile;
	const struct event *event = timeline->event;
	__cleanup_free char *name =
		xasprintf("%s %d/%d", profile_get_comm(profile, track->thread->comm),
			  (s32)track->thread->pid, (s32)track->thread->tid);
	u64 total = 0;

	fputs("{\"type\":\"sampled\",\"name\":", out);
	write_json_string(out, profile->missing_fields & MISSING_THREADS ? timeline->title : name);
	fprintf(out, ",\"unit\":\"%s\",\"samples\":[", units[event->unit] ?: "none");
	write_stacks(out, timeline, frame_numbers, track);
	fputs("],\n\"weights\":[", out);
	for (size_t i = 0; i < track->count; i++) {
		if (i)
			putc_unlocked(',', out);
		fputs_unlocked(format_decimal(track->samples[i].weight, event->decimals).text, out);
		total += track->samples[i].weight;
	}
	fprintf(out, "],\n\"startValue\":0,\"endValue\":%s}",
		format_decimal(total, event->decimals).text);
}

static int speedscope_write(FILE *out, const struct selection *selection)
{
	struct timeline timeline __cleanup(timeline_deinit);
	__cleanup_free struct number_text *frame_numbers = NULL;
	size_t largest_track = 0;

	timeline_init(&timeline, selection, false);
	frame_numbers = XNEWVEC(struct number_text, timeline.labels.entries.count);
	for (u32 id = 0; id < timeline.labels.entries.count; id++)
		frame_numbers[id] = format_decimal(id - 1, 0);
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n", out);
	fputs("\"exporter\":\"kflame " KFLAME_VERSION "\",\"name\":", out);
	write_json_string(out, timeline.title);
	fputs(",\n\"shared\":{\"frames\":[", out);
	write_frames(out, &timeline.labels);
	fputs("]},\n\"profiles\":[", out);
	for (size_t i = 0; i < timeline.tracks.count; i++) {
		fputs(i ? ",\n" : "\n", out);
		write_track(out, &timeline, frame_numbers, &timeline.tracks.items[i]);
		if (timeline.tracks.items[i].count > timeline.tracks.items[largest_track].count)
			largest_track = i;
	}
	fprintf(out, "],\n\"activeProfileIndex\":%zu}\n", largest_track);
	return 0;
}

const struct format_writer speedscope_writer = {
	.name = "speedscope",
	.viewer_name = "speedscope",
	.file_pattern = "*speedscope*.json",
	.write = speedscope_write,
};
