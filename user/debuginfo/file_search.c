// SPDX-License-Identifier: GPL-2.0-or-later
/* Tries each search location for an object's files, and verifies the build of each candidate. */
#include "debuginfo/file_search.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/error.h"
#include "debuginfo/debuginfod.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define MAX_COMMAND_PATHS 64

struct search_state {
	const struct file_search *search;
	struct debug_file_query *query;
	file_search_fn *callback;
	void *context;
	char *debuglink; /* file name in the sampled build's .gnu_debuglink, or NULL */
	u32 debuglink_crc; /* CRC-32 of the debug file, from .gnu_debuglink */
};

static bool has_suffix(const char *text, const char *suffix)
{
	return strlen(text) >= strlen(suffix) &&
	       !strcmp(text + strlen(text) - strlen(suffix), suffix);
}

/* Returns the allocated directory part of @path, or "." if it has none. */
static char *get_directory_name(const char *path)
{
	return lbasename(path) == path ? xstrdup(".") : xstrndup(path, lbasename(path) - path - 1);
}

void file_search_deinit(struct file_search *search)
{
	array_for_each(file, &search->index) {
		free(file->path);
		free(file->build_id);
	}
	array_deinit(&search->index);
	array_for_each(path, &search->directories)
		free(*path);
	array_deinit(&search->directories);
	array_for_each(path, &search->files)
		free(*path);
	array_deinit(&search->files);
}

int file_search_add_file(struct file_search *search, const char *path)
{
	struct image image;

	if (access(path, R_OK))
		return fail("cannot read %s: %m", path);
	if (!image_open(&image, path))
		return fail("%s is not an ELF file", path);
	image_deinit(&image);
	*array_push(&search->files) = xstrdup(path);
	search->is_user_specified = true;
	return 0;
}

/*
 * Adds @path to @search->index if it is an ELF file or a compressed module. Skips some suffixes
 * without opening the file: a kernel build tree has about 100,000 such files.
 */
static void index_file(struct file_search *search, const char *path)
{
	static const char *const ignored_suffixes[] = { ".o",	".c",	".h",	".cmd",
							".dwo", ".rst", ".yaml" };
	struct build_id id = { "" };
	struct elf_file file;

	for (size_t i = 0; i < ARRAY_SIZE(ignored_suffixes); i++)
		if (has_suffix(path, ignored_suffixes[i]))
			return;

	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (elf_file_init(&file, elf))
		id = build_id_from_file(&file);
	if (elf_kind(elf) == ELF_K_ELF || strstr(lbasename(path), ".ko."))
		*array_push(&search->index) =
			(struct indexed_file){ xstrdup(path), xstrdup(id.text) };
	elf_end(elf);
}

int file_search_add_tree(struct file_search *search, const char *path)
{
	char *const roots[] = { (char *)path, NULL };
	struct stat status;
	FTSENT *entry;
	FTS *tree;

	tree = access(path, R_OK) ?
		       NULL :
		       fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!tree)
		return fail("cannot read %s: %m", path);
	elf_version(EV_CURRENT);
	while ((entry = fts_read(tree))) {
		if (entry->fts_level && !strcmp(entry->fts_name, ".git"))
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F ||
			 (entry->fts_info == FTS_SL && !stat(entry->fts_path, &status) &&
			  S_ISREG(status.st_mode)))
			index_file(search, entry->fts_path);
	}
	fts_close(tree);
	search->is_user_specified = true;
	return 0;
}

static void add_command_path(struct file_search *search, const char *path)
{
	struct stat status;
	char *directory;

	if (stat(path, &status) || search->directories.count == MAX_COMMAND_PATHS)
		return;
	directory = S_ISDIR(status.st_mode) ? xstrdup(path) : get_directory_name(path);
	array_for_each(existing, &search->directories) {
		if (!strcmp(*existing, directory)) {
			free(directory);
			directory = NULL;
			break;
		}
	}
	if (directory)
		*array_push(&search->directories) = directory;
	/* A module's file name may differ from the module name. */
	if (strstr(lbasename(path), ".ko") && search->files.count < MAX_COMMAND_PATHS)
		*array_push(&search->files) = xstrdup(path);
}

void file_search_add_command(struct file_search *search, char *const *command)
{
	for (; *command; command++) {
		__cleanup_free char *script = xstrdup(*command);

		add_command_path(search, *command);
		/* Split shell scripts too, as in: sh -c 'insmod out/driver.ko; ./test' */
		for (char *remaining = script, *token;
		     (token = strsep(&remaining, " \t\n;&|<>()='\""));)
			if (strcmp(token, *command) != 0)
				add_command_path(search, token);
	}
}

bool debug_file_query_init(struct debug_file_query *query, const struct profile *profile,
			   const struct object *object)
{
	const char *kernel = profile_get_metadata(profile, "kernel");

	*query = (struct debug_file_query){
		.path = profile_get_string(profile, object->path),
		.build_id = profile_get_string(profile, object->build_id),
		.size = object->size,
		.mtime = object->mtime,
		.text = { .p_offset = object->text_offset,
			  .p_vaddr = object->text_address,
			  .p_filesz = object->text_size },
		.fd = -1,
	};
	if (kernel)
		sscanf(kernel, "Linux %254[^ /]", query->release);
	if (object->kind == OBJECT_KERNEL)
		query->role = strcmp(query->path, "[kernel]") ? IMAGE_MODULE : IMAGE_KERNEL;
	if (query->build_id[strspn(query->build_id, "0123456789abcdef")])
		return false;
	return strlen(query->build_id) > 2 || (object->kind == OBJECT_USER && object->mtime);
}

void debug_file_query_deinit(struct debug_file_query *query)
{
	free(query->mismatched_path);
	query->mismatched_path = NULL;
}

bool file_search_accept_dwarf(void *context, struct image *image)
{
	if (!elf_file_has_dwarf(&image->file))
		return false;
	*(struct image *)context = *image;
	return true;
}

static bool has_debuglink_crc(const struct search_state *state, const struct image *image)
{
	size_t size;
	const char *bytes = elf_rawfile(image->file.elf, &size);

	return state->debuglink && bytes &&
	       crc32_z(0, (const u8 *)bytes, size) == state->debuglink_crc;
}

static bool is_same_build(const struct search_state *state, const struct image *image)
{
	const struct debug_file_query *query = state->query;

	if (*query->build_id)
		return !strcmp(image->build_id.text, query->build_id);
	return (image->size == query->size && image->mtime == query->mtime) ||
	       has_debuglink_crc(state, image);
}

/*
 * Reads the .gnu_debuglink of @image into @state, unless one was already read. The section has a
 * file name, padded to 4 bytes, and a CRC-32.
 */
static void read_debuglink(struct search_state *state, const struct image *image)
{
	struct elf_span span =
		elf_section_read(elf_file_find_present_section(&image->file, ".gnu_debuglink"));

	if (state->debuglink || span.size < 2 * sizeof(u32))
		return;
	state->debuglink = xstrndup(span.data, span.size - sizeof(u32));
	memcpy(&state->debuglink_crc, (const u8 *)span.data + span.size - sizeof(u32), sizeof(u32));
}

/*
 * Passes @image to the callback if it is the sampled build, and returns whether the callback
 * accepted it. Releases @image otherwise. If @name_matches, a file of another build is recorded in
 * the query's mismatched_path, to be reported to the user.
 */
static bool try_image(struct search_state *state, struct image *image, bool name_matches)
{
	struct debug_file_query *query = state->query;

	if (is_same_build(state, image)) {
		if (!query->text.p_filesz && image_has_code(image))
			query->text = elf_file_get_text_segment(&image->file);
		read_debuglink(state, image);
		image_init_layout(image, query->role, &query->text);
		if (state->callback(state->context, image))
			return true;
	} else if (name_matches && !query->mismatched_path &&
		   (image_has_code(image) || elf_file_has_dwarf(&image->file))) {
		/* The vmlinux in Debian's headers package has only types: no code or DWARF. */
		query->mismatched_path = xstrdup(image->path);
	}
	image_deinit(image);
	return false;
}

static bool try_file(struct search_state *state, const char *path, bool name_matches)
{
	struct image image;

	return path && image_open(&image, path) && try_image(state, &image, name_matches);
}

static __printf(2, 3) bool try_path(struct search_state *state, const char *format, ...)
{
	__cleanup_free char *path = NULL;
	va_list args;

	va_start(args, format);
	path = xvasprintf(format, args);
	va_end(args);
	return try_file(state, path, true);
}

/*
 * Returns whether @path has the file name of @module. For example, "[snd_hda]" matches snd-hda.ko
 * and snd_hda.ko.xz.
 */
static bool is_module_file_name(const char *module, const char *path)
{
	const char *name = lbasename(path);

	for (module++; *module && *module != ']'; module++, name++)
		if (*name != *module && !(*name == '-' && *module == '_'))
			return false;
	return !strncmp(name, ".ko", 3) && (!name[3] || name[3] == '.');
}

static bool has_expected_name(const struct search_state *state, const char *path)
{
	const struct debug_file_query *query = state->query;
	const char *name = lbasename(path), *object_name = lbasename(query->path);

	if (query->role == IMAGE_MODULE)
		return is_module_file_name(query->path, path);
	if (query->role == IMAGE_KERNEL)
		return !strncmp(name, "vmlinux", strlen("vmlinux")) && !has_suffix(name, ".o");
	return (state->debuglink && !strcmp(name, state->debuglink)) ||
	       (!strncmp(name, object_name, strlen(object_name)) &&
		(!name[strlen(object_name)] || !strcmp(name + strlen(object_name), ".debug")));
}

static bool try_specified_files(struct search_state *state)
{
	const struct debug_file_query *query = state->query;

	array_for_each(path, &state->search->files) {
		bool name_matches =
			has_expected_name(state, *path) ||
			(query->role == IMAGE_KERNEL && !strstr(lbasename(*path), ".ko"));

		if ((name_matches || query->role == IMAGE_MODULE) &&
		    try_file(state, *path, name_matches))
			return true;
	}
	array_for_each(file, &state->search->index) {
		if (((*file->build_id && !strcmp(file->build_id, query->build_id)) ||
		     has_expected_name(state, file->path)) &&
		    try_file(state, file->path, true))
			return true;
	}
	return false;
}

/*
 * Tries the expected file names in @directory. For a module, which has too many possible file
 * names, scans the directory instead.
 */
static bool try_directory(struct search_state *state, const char *directory)
{
	const struct debug_file_query *query = state->query;
	const char *name = query->role == IMAGE_KERNEL ? "vmlinux" : lbasename(query->path);
	const struct dirent *entry;
	bool found = false;
	DIR *stream;

	if (query->role != IMAGE_MODULE)
		return try_path(state, "%s/%s", directory, name) ||
		       try_path(state, "%s/%s.debug", directory, name) ||
		       (state->debuglink && try_path(state, "%s/%s", directory, state->debuglink));
	stream = opendir(directory);
	while (stream && !found && (entry = readdir(stream)))
		found = is_module_file_name(query->path, entry->d_name) &&
			try_path(state, "%s/%s", directory, entry->d_name);
	if (stream)
		closedir(stream);
	return found;
}

static bool try_directories(struct search_state *state)
{
	array_for_each(directory, &state->search->directories) {
		if (try_directory(state, *directory))
			return true;
	}
	return try_directory(state, ".");
}

/* Tries the sampled file itself, then the standard locations of its .gnu_debuglink target. */
static bool try_sampled_file(struct search_state *state)
{
	const struct debug_file_query *query = state->query;
	__cleanup_free char *directory = get_directory_name(query->path);
	struct image image;

	if (query->fd >= 0 ? image_init(&image, dup(query->fd), query->path) &&
				     try_image(state, &image, true) :
			     query->path[0] == '/' && try_file(state, query->path, true))
		return true;
	return state->debuglink &&
	       (try_path(state, "%s/%s", directory, state->debuglink) ||
		try_path(state, "%s/.debug/%s", directory, state->debuglink) ||
		try_path(state, SYSTEM_DEBUG_DIR "%s/%s", directory, state->debuglink));
}

static bool try_installed_kernel(struct search_state *state)
{
	const char *release = state->query->release;

	return try_path(state, SYSTEM_DEBUG_DIR "/boot/vmlinux-%s", release) ||
	       try_path(state, SYSTEM_DEBUG_DIR "/lib/modules/%s/vmlinux", release) ||
	       try_path(state, "/lib/modules/%s/build/vmlinux", release) ||
	       try_path(state, "/lib/modules/%s/vmlinux", release) ||
	       try_path(state, "/boot/vmlinux-%s", release) ||
	       (state->query->needs_code && try_path(state, "/boot/vmlinuz-%s", release));
}

/* Returns the allocated path that modules.dep lists for the module of @query, or NULL. */
static char *find_installed_module(const struct debug_file_query *query)
{
	__cleanup_free char *path = xasprintf("/lib/modules/%s/modules.dep", query->release);
	FILE *stream = fopen(path, "re");
	char *line = NULL;
	bool found = false;
	size_t capacity = 0;

	while (stream && !found && getline(&line, &capacity, stream) > 0) {
		*strchrnul(line, ':') = '\0';
		found = is_module_file_name(query->path, line);
	}
	if (stream)
		fclose(stream);
	if (found)
		return line;
	free(line);
	return NULL;
}

static bool try_installed_module(struct search_state *state)
{
	__cleanup_free char *path = find_installed_module(state->query);
	const char *release = state->query->release, *build_tree_path;
	int stem_length;

	if (!path)
		return false;
	stem_length = (int)(strstr(lbasename(path), ".ko") - path);
	build_tree_path = strchrnul(path, '/');
	return try_path(state, SYSTEM_DEBUG_DIR "/lib/modules/%s/%.*s.ko", release, stem_length,
			path) ||
	       try_path(state, SYSTEM_DEBUG_DIR "/lib/modules/%s/%.*s.ko.debug", release,
			stem_length, path) ||
	       (*build_tree_path &&
		try_path(state, "/lib/modules/%s/build%.*s.ko", release,
			 stem_length - (int)(build_tree_path - path), build_tree_path)) ||
	       try_path(state, "/lib/modules/%s/%s", release, path);
}

static bool try_build_id_path(struct search_state *state)
{
	const char *id = state->query->build_id;

	return *id && try_path(state, SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug", id, id + 2);
}

static bool try_debuginfod(struct search_state *state)
{
	__cleanup_free char *path =
		debuginfod_fetch_file(state->query->build_id, state->query->needs_code);

	return try_file(state, path, false);
}

bool file_search_run(const struct file_search *search, struct debug_file_query *query,
		     file_search_fn *callback, void *context)
{
	struct search_state state = { search, query, callback, context };
	enum image_role role = query->role;
	bool found =
		(role == IMAGE_USER && try_sampled_file(&state)) || try_specified_files(&state) ||
		try_build_id_path(&state) || try_directories(&state) ||
		(role == IMAGE_KERNEL && try_installed_kernel(&state)) ||
		(role == IMAGE_MODULE && try_installed_module(&state)) || try_debuginfod(&state);

	free(state.debuglink);
	return found;
}
