// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses the --nameattr file, and reads and writes palette.map. */
#include "views/flame/attribute_files.h"

#include <ctype.h>
#include <stdio.h>

#include "base/error.h"
#include "output/output_file.h"
#include "output/access.h"

#define PALETTE_PATH "palette.map"
#define PALETTE_SEPARATOR "->"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct frame_extras *attribute_files_get_extras(struct attribute_files *files, const char *name)
{
	u32 id = strtab_intern(&files->names, files->is_enabled ? name : "");

	while (files->extras.count <= id)
		*array_push(&files->extras) = (struct frame_extras){};
	return &files->extras.items[id];
}

static const char *intern_value(struct attribute_files *files, const char *text)
{
	u32 id = strtab_intern(&files->values, text);

	return strtab_get_text(&files->values, id);
}

static void set_attribute(struct attribute_files *files, struct frame_extras *extras,
			  const char *name, const char *value)
{
	struct frame_attribute new_attribute = { intern_value(files, name),
						 intern_value(files, value) };

	array_for_each(attribute, &extras->attributes) {
		if (attribute->name == new_attribute.name) {
			*attribute = new_attribute;
			return;
		}
	}
	*array_push(&extras->attributes) = new_attribute;
}

/*
 * Adds the attributes in @text, such as: style="opacity: 0.5" rel="help". The text is parsed rather
 * than copied, so that the SVG stays well-formed. Returns 0, or -1 with an error set.
 */
static int parse_attribute_list(struct attribute_files *files, struct frame_extras *extras,
				const char *text)
{
	for (int consumed; text[strspn(text, " ")]; text += consumed) {
		__cleanup_free char *name = NULL, *value = NULL;

		consumed = 0;
		if (sscanf(text, " %m[a-zA-Z0-9_-]=%*[\"']%m[^\"]\"%n", &name, &value, &consumed) !=
			    2 ||
		    !consumed || !isalpha((u8)name[0]) || !strcmp(name, "data-at") ||
		    !strcmp(name, "data-name"))
			return fail("'%s' is not a list of NAME=\"VALUE\"", text);
		set_attribute(files, extras, name, value);
	}
	return 0;
}

static int apply_setting(struct attribute_files *files, struct frame_extras *extras,
			 const char *key, const char *value)
{
	if (!strcmp(key, "g_extra") || !strcmp(key, "a_extra"))
		return parse_attribute_list(files, extras, value);
	if (!strcmp(key, "href") && !extras->is_link) {
		extras->is_link = true;
		/* Otherwise the link would open inside the <object> that embeds the SVG. */
		if (!extras->has_target)
			set_attribute(files, extras, "target", "_top");
	}
	extras->has_target |= !strcmp(key, "target");
	if (!strcmp(key, "title"))
		extras->title = intern_value(files, value);
	else if (!strcmp(key, "href") || !strcmp(key, "target") || !strcmp(key, "id") ||
		 !strcmp(key, "class") || !strcmp(key, "style"))
		set_attribute(files, extras, key, value);
	else
		return fail(
			"unknown key '%s': expected title, href, target, id, class, style, g_extra or a_extra",
			key);
	return 0;
}

static int parse_nameattr_line(struct attribute_files *files, char *line)
{
	struct frame_extras *extras = attribute_files_get_extras(files, strsep(&line, "\t"));

	if (!line)
		return fail("expected a name, a tab and KEY=VALUE");
	for (char *value; (value = strsep(&line, "\t"));) {
		const char *key = strsep(&value, "=");

		if (key[0] && apply_setting(files, extras, key, value ?: ""))
			return -1;
	}
	return 0;
}

/*
 * Parses a "NAME->COLOR" line. It is split at the last separator, since a name such as "operator->"
 * contains one too. Returns 0, or -1 with an error set.
 */
static int parse_palette_line(struct attribute_files *files, char *line)
{
	char *separator = strrchr(line, '>');
	struct fill fill;
	u8 rgb[3];

	if (!separator || separator == line || *--separator != '-' ||
	    (sscanf(separator, PALETTE_SEPARATOR "rgb(%hhu,%hhu,%hhu)", rgb, rgb + 1, rgb + 2) !=
		     3 &&
	     sscanf(separator, PALETTE_SEPARATOR "#%2hhx%2hhx%2hhx", rgb, rgb + 1, rgb + 2) != 3))
		return fail("expected NAME" PALETTE_SEPARATOR "rgb(R,G,B)");
	*separator = '\0';
	snprintf(fill.text, sizeof(fill.text), "rgb(%u,%u,%u)", rgb[0], rgb[1], rgb[2]);
	attribute_files_get_extras(files, line)->fill = fill;
	return 0;
}

static int parse_file(struct attribute_files *files, const char *path,
		      int (*parse_line)(struct attribute_files *files, char *line))
{
	__cleanup_free char *line = NULL;
	FILE *in = fopen(path, "re");
	size_t capacity = 0;
	int result = 0;

	if (!in)
		return fail("cannot open %s: %m", path);
	/* palette.map is overwritten later, so it must not be protected as an input file. */
	if (parse_line != parse_palette_line)
		output_register_input(fileno(in));
	for (u64 line_number = 1; !result && getline(&line, &capacity, in) >= 0; line_number++) {
		char *text = line + (strncmp(line, BYTE_ORDER_MARK, 3) ? 0 : 3);

		text[strcspn(text, "\r\n")] = '\0';
		if (text[strspn(text, " \t")] && strncmp(text, "# ", 2) && parse_line(files, text))
			result = fail("%s, line %llu: %s", path, line_number, error_get_message());
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): __cleanup_free frees the line */
	if (ferror(in))
		result = fail("cannot read %s: %m", path);
	fclose(in);
	return result;
}

int attribute_files_init(struct attribute_files *files, const char *attributes_path,
			 bool read_palette)
{
	*files = (struct attribute_files){ .is_enabled = attributes_path || read_palette };
	strtab_init(&files->names);
	strtab_init(&files->values);
	if (attributes_path && parse_file(files, attributes_path, parse_nameattr_line))
		return -1;
	return read_palette && !access(PALETTE_PATH, F_OK) ?
		       parse_file(files, PALETTE_PATH, parse_palette_line) :
		       0;
}

void attribute_files_deinit(struct attribute_files *files)
{
	array_for_each(extras, &files->extras)
		array_deinit(&extras->attributes);
	array_deinit(&files->extras);
	strtab_deinit(&files->values);
	strtab_deinit(&files->names);
}

struct fill attribute_files_intern_fill(struct attribute_files *files, const char *name,
					struct fill fill)
{
	struct fill *stored = &attribute_files_get_extras(files, name)->fill;
	u8 rgb[3];

	if (!stored->text[0] && sscanf(fill.text, "#%2hhx%2hhx%2hhx", rgb, rgb + 1, rgb + 2) == 3)
		snprintf(stored->text, sizeof(stored->text), "rgb(%u,%u,%u)", rgb[0], rgb[1],
			 rgb[2]);
	return stored->text[0] ? *stored : fill;
}

int attribute_files_save_palette(const struct attribute_files *files)
{
	struct output output;

	if (output_open(&output, PALETTE_PATH, &(struct output_policy){}))
		return -1;
	for (u32 id = 0; id < files->extras.count; id++) {
		if (files->extras.items[id].fill.text[0])
			fprintf(output.file, "%s" PALETTE_SEPARATOR "%s\n",
				strtab_get_text(&files->names, id),
				files->extras.items[id].fill.text);
	}
	return output_close(&output);
}
