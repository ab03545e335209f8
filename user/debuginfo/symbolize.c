// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Symbolizes a profile with one job for each object. A worker process writes result records, and
 * the parent applies them as frame updates.
 */
#include "debuginfo/symbolize.h"

#include "base/number_format.h"
#include "base/error.h"
#include "debuginfo/line_lookup.h"
#include "debuginfo/worker_pool.h"
#include "symbols/demangle.h"
#include "symbols/symtab.h"

/* The type of a result record, which determines its header's @value and its payload. */
enum result_kind {
	RESULT_NAME, /* value: the function's start; payload: its name */
	RESULT_LINES, /* value: the level count; payload: a line, file and function for each */
	RESULT_ERROR, /* payload: an error message */
};

struct result_header {
	u32 kind;
	u32 frame;
	u64 value;
};

struct symbolizer {
	struct profile *profile;
	const struct file_search *search;
	const held_files *held;
	ARRAY(u32) frames; /* frames without a name or source line, sorted by object and offset */
	ARRAY(size_t) job_starts; /* each job's first index in @frames, then the frame count */
	struct hash_index sources; /* deduplicates the entries added to @profile->sources */
	ARRAY(u32) demangled; /* maps an ID in @mangled to a string ID in @profile */
	struct strtab mangled;
	struct symbolize_counts counts;
};

/* The state of one job, in a worker process. */
struct job {
	const struct symbolizer *symbolizer;
	const u32 *frames;
	size_t count;
	FILE *out;
	enum image_role role;
	ARRAY(u32) queried_frames; /* the frame of each address passed to lookup_lines() */
};

static const struct frame *get_frame(const struct symbolizer *symbolizer, u32 id)
{
	return &symbolizer->profile->frames.items[id];
}

static void write_result_header(FILE *out, enum result_kind kind, u32 frame, u64 value)
{
	fwrite(&(struct result_header){ kind, frame, value }, sizeof(struct result_header), 1, out);
}

static void write_string(FILE *out, const char *text)
{
	fwrite(text, strlen(text) + 1, 1, out);
}

static void write_error_result(FILE *out)
{
	write_result_header(out, RESULT_ERROR, 0, 0);
	write_string(out, error_get_message());
}

static void write_lines_result(void *context, size_t index, const struct line_level *levels,
			       size_t depth)
{
	const struct job *job = context;

	write_result_header(job->out, RESULT_LINES, job->queried_frames.items[index], depth);
	for (const struct line_level *level = levels; level < levels + depth; level++) {
		__cleanup_free char *path = line_level_get_path(level);

		fwrite(&level->line, sizeof(level->line), 1, job->out);
		write_string(job->out, path);
		write_string(job->out, level->function ?: "");
	}
}

static bool has_unnamed_frames(const struct job *job)
{
	for (size_t i = 0; i < job->count; i++)
		if (!get_frame(job->symbolizer, job->frames[i])->name)
			return true;
	return false;
}

/*
 * Returns whether the function starts in @symtab agree with those of the job's named frames.
 *
 * A module's layout is only a reconstruction of the loader's, so all must agree. A kernel may have
 * code before _stext, where perf's offsets start, so it is checked too. It has labels inside
 * functions, so mismatches in up to half of its frames are tolerated.
 */
static bool has_matching_layout(const struct job *job, struct symtab *symtab)
{
	size_t mismatch_count = 0;

	for (size_t i = 0; i < job->count && job->role != IMAGE_USER; i++) {
		const struct frame *frame = get_frame(job->symbolizer, job->frames[i]);
		u64 start;

		if (frame->name && symtab_find(symtab, frame->offset, &start) &&
		    start != frame->start)
			mismatch_count++;
	}
	return mismatch_count <= (job->role == IMAGE_KERNEL ? job->count / 2 : 0);
}

/*
 * Writes a RESULT_NAME for each unnamed frame that has a symbol in @image. Returns false, and
 * writes nothing, if the layout of @image does not match the frames.
 */
static bool find_names(struct job *job, const struct image *image)
{
	struct symtab *symtab;
	bool layout_matches;

	if (job->role != IMAGE_MODULE && !has_unnamed_frames(job) &&
	    !elf_file_find_section(&image->file, ".head.text"))
		return true;
	symtab = symtab_open_file(&image->layout);
	layout_matches = has_matching_layout(job, symtab);
	for (size_t i = 0; i < job->count && layout_matches; i++) {
		const struct frame *frame = get_frame(job->symbolizer, job->frames[i]);
		u64 start;
		const char *name = frame->name ? NULL : symtab_find(symtab, frame->offset, &start);

		if (!name)
			continue;
		write_result_header(job->out, RESULT_NAME, job->frames[i], start);
		write_string(job->out, name);
	}
	symtab_destroy(symtab);
	return layout_matches;
}

static int find_lines(struct job *job, struct image *image)
{
	__cleanup_free u64 *addresses = XNEWVEC(u64, job->count);
	struct dwarf_file dwarf_file __cleanup(dwarf_file_deinit);

	if (dwarf_file_init(&dwarf_file, image, job->symbolizer->search))
		return -1;
	job->queried_frames.count = 0;
	for (size_t i = 0; i < job->count; i++) {
		const struct frame *frame = get_frame(job->symbolizer, job->frames[i]);
		u64 *address = &addresses[job->queried_frames.count];

		if (!frame->source && image_get_address(image, frame->offset, address) &&
		    (address == addresses || *address >= address[-1]))
			*array_push(&job->queried_frames) = job->frames[i];
	}
	return lookup_lines(&dwarf_file, addresses, job->queried_frames.count, write_lines_result,
			    job);
}

static bool symbolize_from_image(void *context, struct image *image)
{
	struct job *job = context;

	if (!find_names(job, image)) {
		error_set("skipped %s: its symbol addresses do not match the sampled frames",
			  image->path);
		write_error_result(job->out);
	} else if (!elf_file_has_dwarf(&image->file)) {
		return false;
	} else if (find_lines(job, image)) {
		error_set("cannot read all the debug data of %s: %s", image->path,
			  error_get_message());
		write_error_result(job->out);
	}
	image_deinit(image);
	return true;
}

static u32 get_job_object(const struct symbolizer *symbolizer, size_t job_index)
{
	return get_frame(symbolizer,
			 symbolizer->frames.items[symbolizer->job_starts.items[job_index]])
		->object;
}

static void run_job(void *context, size_t job_index, FILE *out)
{
	const struct symbolizer *symbolizer = context;
	const size_t *bounds = &symbolizer->job_starts.items[job_index];
	struct job job = { symbolizer, symbolizer->frames.items + bounds[0], bounds[1] - bounds[0],
			   out };
	const struct profile *profile = symbolizer->profile;
	u32 object = get_job_object(symbolizer, job_index);
	struct debug_file_query query __cleanup(debug_file_query_deinit);

	debug_file_query_init(&query, profile, &profile->objects.items[object]);
	for (size_t i = 0; symbolizer->held && i < symbolizer->held->count; i++)
		if (symbolizer->held->items[i].object == object)
			query.fd = symbolizer->held->items[i].fd;
	job.role = query.role;
	if (!file_search_run(symbolizer->search, &query, symbolize_from_image, &job) &&
	    query.mismatched_path) {
		error_set("skipped %s: it is not the build of %s that was sampled",
			  query.mismatched_path, lbasename(query.path));
		write_error_result(out);
	}
	array_deinit(&job.queried_frames);
}

static const char *read_string(struct cursor *cursor)
{
	size_t length = strnlen((const char *)cursor->position, cursor_get_remaining(cursor));

	return cursor_read_bytes(cursor, length + 1) ?: "";
}

/*
 * Reads a mangled name at @cursor, and returns the profile's string ID for its demangled form.
 * Results are cached: demangling is slow, and a few inlined functions occur very often.
 */
static u32 read_function_name(struct symbolizer *symbolizer, struct cursor *cursor)
{
	const char *name = read_string(cursor);
	u32 id = strtab_intern(&symbolizer->mangled, name);

	if (id == symbolizer->demangled.count)
		*array_push(&symbolizer->demangled) =
			demangle_intern(&symbolizer->profile->strings, name);
	return symbolizer->demangled.items[id];
}

struct source_key {
	const struct source *sources;
	struct source source;
};

static bool is_source_equal(const void *data, u32 id)
{
	const struct source_key *key = data;

	return !memcmp(&key->sources[id], &key->source, sizeof(key->source));
}

/* Reads one level of a RESULT_LINES, inlined at source @caller. Returns its source index. */
static u32 read_source_line(struct symbolizer *symbolizer, struct cursor *cursor, u32 caller)
{
	struct profile *profile = symbolizer->profile;
	struct source_key key = { profile->sources.items, { .caller = caller } };
	struct source *source = &key.source;
	u32 hash, id;

	source->line = cursor_read_fixed(cursor, sizeof(source->line));
	source->file = strtab_intern(&profile->strings, read_string(cursor));
	source->function = read_function_name(symbolizer, cursor);
	hash = hash_u64_pair((u64)source->file << 32 | source->line,
			     (u64)source->function << 32 | caller);
	id = hash_index_find(&symbolizer->sources, hash, is_source_equal, &key);
	if (id != HASH_INDEX_NOT_FOUND)
		return id;
	hash_index_add(&symbolizer->sources, hash, profile->sources.count);
	*array_push(&profile->sources) = *source;
	return profile->sources.count - 1;
}

static void apply_result(struct symbolizer *symbolizer, struct cursor *cursor,
			 struct result_header header)
{
	const struct frame *frame = get_frame(symbolizer, header.frame);
	struct frame_update update = { header.frame, frame->name, frame->source, frame->start };

	if (header.kind == RESULT_ERROR) {
		print_notice("%s", read_string(cursor));
		return;
	}
	if (header.kind == RESULT_NAME) {
		update.name = read_function_name(symbolizer, cursor);
		update.start = header.value;
		symbolizer->counts.nr_named += !frame->name;
	} else {
		for (update.source = 0; header.value && !cursor->failed; header.value--)
			update.source = read_source_line(symbolizer, cursor, update.source);
		symbolizer->counts.nr_with_lines++;
	}
	profile_update_frame(symbolizer->profile, update);
}

static void finish_job(void *context, size_t job_index, struct cursor *result)
{
	struct symbolizer *symbolizer = context;
	const struct profile *profile = symbolizer->profile;
	struct result_header header;

	if (!result)
		print_notice("failed to read the debug data of %s, which may be corrupt",
			     profile_get_string(
				     profile,
				     profile->objects.items[get_job_object(symbolizer, job_index)]
					     .path));
	while (result && cursor_get_remaining(result) >= sizeof(header)) {
		memcpy(&header, cursor_read_bytes(result, sizeof(header)), sizeof(header));
		if (header.frame >= profile->frames.count)
			break;
		apply_result(symbolizer, result, header);
	}
}

static int compare_frames(const void *left, const void *right, void *symbolizer)
{
	const struct frame *a = get_frame(symbolizer, *(const u32 *)left);
	const struct frame *b = get_frame(symbolizer, *(const u32 *)right);

	return COMPARE(a->object, b->object) ?: COMPARE(a->offset, b->offset);
}

/* Collects the frames that need a name or source line, and groups them into one job per object. */
static void create_jobs(struct symbolizer *symbolizer)
{
	const struct profile *profile = symbolizer->profile;
	__cleanup_free bool *has_file = XNEWVEC(bool, profile->objects.count);
	u32 object = UINT32_MAX;
	struct debug_file_query query;

	for (size_t i = 0; i < profile->objects.count; i++)
		has_file[i] = debug_file_query_init(&query, profile, &profile->objects.items[i]);
	array_for_each(frame, &profile->frames) {
		if (has_file[frame->object] && (!frame->name || !frame->source))
			*array_push(&symbolizer->frames) = frame - profile->frames.items;
	}
	if (symbolizer->frames.count)
		qsort_r(symbolizer->frames.items, symbolizer->frames.count, sizeof(u32),
			compare_frames, symbolizer);
	array_for_each(id, &symbolizer->frames) {
		if (get_frame(symbolizer, *id)->object != object)
			*array_push(&symbolizer->job_starts) = id - symbolizer->frames.items;
		object = get_frame(symbolizer, *id)->object;
	}
	*array_push(&symbolizer->job_starts) = symbolizer->frames.count;
}

static void set_coverage_metadata(struct profile *profile)
{
	__cleanup_free char *text = NULL;
	u64 nr_with_lines = 0;

	array_for_each(frame, &profile->frames)
		nr_with_lines += frame->source != 0;
	text = xasprintf("lines for %s of %s frames", format_count(nr_with_lines).text,
			 format_count(profile->frames.count).text);
	profile_set_metadata(profile, METADATA_DEBUG_DATA, text);
}

int symbolize_profile(struct profile *profile, const struct file_search *search,
		      const held_files *held, struct symbolize_counts *counts)
{
	struct symbolizer symbolizer = { profile, search, held };
	struct job_set jobs = { .context = &symbolizer, .run = run_job, .finish = finish_job };
	int result;

	hash_index_init(&symbolizer.sources);
	strtab_init(&symbolizer.mangled);
	*array_push(&symbolizer.demangled) = 0;
	create_jobs(&symbolizer);
	jobs.count = symbolizer.job_starts.count - 1;
	result = worker_pool_run(&jobs);
	if (result)
		error_set("some names and lines are missing: %s", error_get_message());
	else
		set_coverage_metadata(profile);
	*counts = symbolizer.counts;
	array_deinit(&symbolizer.demangled);
	strtab_deinit(&symbolizer.mangled);
	hash_index_deinit(&symbolizer.sources);
	array_deinit(&symbolizer.job_starts);
	array_deinit(&symbolizer.frames);
	return result;
}
