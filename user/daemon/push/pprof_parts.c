// SPDX-License-Identifier: GPL-2.0-or-later
/* Splitting of a profile into pprof files of limited size. */
#include "daemon/push/pprof_parts.h"

#include <endian.h>

#include "base/error.h"
#include "formats/profile_builder.h"
#include "formats/export.h"

struct part_writer {
	struct selection part; /* borrows the profile's tables */
	pprof_part_fn *on_part;
	void *context;
};

/* Returns the uncompressed size of the gzip stream @data, which is stored in its trailer. */
static u32 get_uncompressed_size(const char *data, size_t size)
{
	u32 trailer;

	memcpy(&trailer, data + size - sizeof(trailer), sizeof(trailer));
	return le32toh(trailer);
}

/* Writes @count @samples as one part. Returns 0, -1, or 1 if they must be split instead. */
static int write_part(struct part_writer *writer, struct sample *samples, size_t count)
{
	__cleanup_free char *data = NULL;
	size_t size;
	FILE *stream = open_memstream(&data, &size);
	int result;

	if (!stream)
		xmalloc_failed(BUFSIZ);
	writer->part.profile.samples.items = samples;
	writer->part.profile.samples.count = count;
	result = pprof_writer.write(stream, &writer->part);
	if (fclose(stream))
		xmalloc_failed(size);
	if (result)
		return -1;
	if (count > 1 && get_uncompressed_size(data, size) > PPROF_PART_MAX_SIZE)
		return 1;
	/* The server keeps only one profile of a series for each millisecond. */
	writer->part.profile.start_date += NSEC_PER_MSEC;
	return writer->on_part(writer->context, data, size);
}

static int compare_stacks(const void *left, const void *right)
{
	return COMPARE(((const struct sample *)left)->stack, ((const struct sample *)right)->stack);
}

int pprof_write_parts(const struct profile *profile, pprof_part_fn *on_part, void *context)
{
	struct selected_event event = {};
	struct part_writer writer = { { *profile, { &event, 1 } }, on_part, context };
	struct profile totals __cleanup(profile_deinit);
	struct profile_builder builder __cleanup(builder_deinit);
	size_t samples_per_part = PPROF_PART_MAX_SAMPLES;

	profile_init(&totals);
	builder_init(&builder, &totals, true);
	array_for_each(sample, &profile->samples)
		builder_add_sample(&builder, sample);
	/* Neighboring stacks share most frames, so fewer names are repeated across parts. */
	array_sort(&totals.samples, compare_stacks);
	for (size_t first = 0; first < totals.samples.count;) {
		size_t count = MIN(samples_per_part, totals.samples.count - first);
		int result = write_part(&writer, totals.samples.items + first, count);

		if (result < 0)
			return -1;
		first += result ? 0 : count;
		samples_per_part = result ? count / 2 :
					    MIN(samples_per_part + samples_per_part / 2 + 1,
						PPROF_PART_MAX_SAMPLES);
	}
	return 0;
}
