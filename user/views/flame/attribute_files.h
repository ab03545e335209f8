/* SPDX-License-Identifier: GPL-2.0-or-later */
/* flamegraph.pl's two files of per-frame settings: the --nameattr file and palette.map. */
#ifndef VIEWS_FLAME_ATTRIBUTE_FILES_H
#define VIEWS_FLAME_ATTRIBUTE_FILES_H

#include "views/palette.h"

/* The settings for all frames with one name. */
struct frame_extras {
	ARRAY(struct frame_attribute {
		const char *name;
		const char *value;
	})
	attributes;
	const char *title; /* replacement tooltip, or NULL */
	bool is_link; /* an href is set, so the frame is an <a> element */
	bool has_target; /* the file sets the link target */
	struct fill fill; /* color in palette.map; empty until it is read or assigned */
};

struct attribute_files {
	bool is_enabled; /* either file is used; otherwise all names share one empty entry */
	struct strtab names; /* frame names */
	struct strtab values; /* attribute names, attribute values and titles */
	ARRAY(struct frame_extras) extras; /* indexed by string id in @names */
};

/*
 * Reads the --nameattr file @attributes_path unless it is NULL, and ./palette.map if @read_palette
 * is true and it exists. Returns 0, or -1 with an error set. Call attribute_files_deinit() even
 * after a failure.
 */
int attribute_files_init(struct attribute_files *files, const char *attributes_path,
			 bool read_palette);
void attribute_files_deinit(struct attribute_files *files);

/*
 * Returns the settings for the frame @name, and adds an empty entry if there is none. The pointer
 * is valid until a different name is looked up.
 */
struct frame_extras *attribute_files_get_extras(struct attribute_files *files, const char *name);

/*
 * Returns the color stored for @name. If there is none, returns @fill, and stores it unless it is a
 * pattern.
 */
struct fill attribute_files_intern_fill(struct attribute_files *files, const char *name,
					struct fill fill);

/* Writes the stored colors to ./palette.map. Returns 0, or -1 with an error set. */
int attribute_files_save_palette(const struct attribute_files *files);

#endif
