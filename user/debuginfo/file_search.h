/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the ELF files of the exact build that was sampled. docs/symbols.md lists the search paths.
 */
#ifndef DEBUGINFO_FILE_SEARCH_H
#define DEBUGINFO_FILE_SEARCH_H

#include "debuginfo/elf_image.h"
#include "profile/profile.h"

struct indexed_file {
	char *path;
	char *build_id; /* empty if the file is compressed or has none */
};

/* Additional search locations. With a zeroed struct, only the default ones are searched. */
struct file_search {
	ARRAY(char *) files; /* files from --vmlinux or the profiled command's arguments */
	ARRAY(char *) directories; /* directories to search by file name, not recursively */
	ARRAY(struct indexed_file) index; /* the ELF files under the --debug-dir directories */
	bool is_user_specified; /* --vmlinux or --debug-dir was given */
};

void file_search_deinit(struct file_search *search);

/* Adds the ELF file @path, for --vmlinux. Returns 0, or -1 with an error. */
int file_search_add_file(struct file_search *search, const char *path);

/*
 * Indexes the ELF files under @path recursively, for --debug-dir. Returns 0, or -1 with an error.
 */
int file_search_add_tree(struct file_search *search, const char *path);

/*
 * Adds the paths that occur in @command, a NULL-terminated argv: each directory, the directory of
 * each file, and each kernel module.
 */
void file_search_add_command(struct file_search *search, char *const *command);

/* Identifies the sampled object whose files are to be found. */
struct debug_file_query {
	enum image_role role;
	const char *path;
	const char *build_id;
	char release[NAME_MAX]; /* the kernel release, as in uname -r */
	u64 size; /* file size in bytes; compared if there is no build ID */
	u64 mtime; /* in nanoseconds since 1970; compared if there is no build ID */
	GElf_Phdr text; /* the text segment of the sampled file; zeroed if unknown */
	int fd; /* borrowed descriptor of the sampled file, or -1 */
	bool needs_code; /* request the executable from debuginfod, and also try vmlinuz */
	char *mismatched_path; /* the first file with the right name but another build, or NULL */
};

/*
 * Initializes @query for @object, with strings borrowed from @profile. Returns false if nothing
 * identifies a file for @object: neither a valid build ID nor a user file's mtime.
 */
bool debug_file_query_init(struct debug_file_query *query, const struct profile *profile,
			   const struct object *object);
void debug_file_query_deinit(struct debug_file_query *query);

/* Receives a matching @image. Returns true to end the search and take ownership of its contents. */
typedef bool file_search_fn(void *context, struct image *image);

/*
 * Calls @callback with each file that matches @query, after image_init_layout(), until it returns
 * true. Returns whether it did.
 */
bool file_search_run(const struct file_search *search, struct debug_file_query *query,
		     file_search_fn *callback, void *context);

/* A file_search_fn that moves the first image with DWARF into @context. */
bool file_search_accept_dwarf(void *context, struct image *image);

#endif
