// SPDX-License-Identifier: GPL-2.0-or-later
/* Encodes and compresses the data of an HTML report, and writes the HTML file. */
#include "views/html/data.h"

#include <libdeflate.h>

#include "views/palette.h"
#include "views/web/assets.h"

/* Higher levels take several times as long, and save about 1% of the size. */
#define DEFLATE_LEVEL 4

static void add_palette(struct json_object *kinds)
{
	for (size_t i = 0; i < NR_LABEL_KINDS; i++) {
		struct json_object *object = json_append_object(kinds);
		const u8 *dark = palette[i].dark, *light = palette[i].light;

		json_add_number(object, "kind", palette[i].kind);
		json_add_text(object, "name", palette[i].name);
		json_add_number(object, "dark", dark[0] << 16 | dark[1] << 8 | dark[2]);
		json_add_number(object, "light", light[0] << 16 | light[1] << 8 | light[2]);
	}
}

void html_data_init(struct html_data *data, const struct flame_options *options, u32 missing_fields)
{
	*data = (struct html_data){ .options = options, .root = json_object_new_object() };
	data->events = json_add_array(data->root, "events");
	json_add_number(data->root, "lacks", missing_fields);
	json_add_text(data->root, "search", options->search ?: "");
	json_add_text(data->root, "title", options->title ?: "");
	json_add_text(data->root, "subtitle", options->subtitle ?: "");
	json_add_number(data->root, "reverse", options->reverse);
	json_add_number(data->root, "inverted", options->inverted);
	add_palette(json_add_array(data->root, "kinds"));
}

void html_data_deinit(struct html_data *data)
{
	array_deinit(&data->values);
	array_deinit(&data->columns);
	json_object_put(data->root);
}

struct json_object *html_data_add_event(struct html_data *data, const char *name, enum unit unit,
					unsigned int decimals)
{
	struct json_object *object = json_append_object(data->events);

	json_add_text(object, "name", name);
	json_add_text(object, "unit", data->options->count_name ?: get_unit_name(unit));
	json_add_number(object, "decimals", decimals);
	return object;
}

/*
 * Stores the column as byte planes: the least significant byte of every value, then the next byte,
 * and so on. Bytes of equal significance are similar, so this compresses better.
 */
void html_data_end_column(struct html_data *data, struct json_object *object, const char *key)
{
	struct json_object *column = json_add_object(object, key);
	unsigned int plane_count = 0;
	u64 used_bits = 0;

	array_for_each(value, &data->values)
		used_bits |= *value;
	json_add_number(column, "offset", data->columns.count);
	json_add_number(column, "count", data->values.count);
	for (; used_bits; used_bits >>= 8, plane_count++) {
		array_reserve(&data->columns, data->values.count);
		array_for_each(value, &data->values)
			data->columns.items[data->columns.count++] = *value >> 8 * plane_count;
	}
	json_add_number(column, "planes", plane_count);
	data->values.count = 0;
}

/*
 * Adds the labels of @tree to @object, sorted by name. Returns an allocated array that maps label
 * ids to indexes in that order. A label that no node uses is written without its name, since a
 * filter may have removed its samples.
 */
static u32 *add_labels(struct html_data *data, struct json_object *object, const struct tree *tree)
{
	const struct labels *labels = &tree->labels;
	__cleanup_free bool *is_used = XCNEWVEC(bool, labels->entries.count);
	struct json_object *names = json_add_array(object, "names");
	struct json_object *objects = json_add_array(object, "objects");
	__cleanup_free u32 *sorted_ids = labels_get_sorted_ids(labels);
	u32 *indexes = XNEWVEC(u32, labels->entries.count);

	array_for_each(node, &tree->nodes)
		is_used[node->label] = true;
	for (size_t i = 0; i < labels->entries.count; i++) {
		u32 label = is_used[sorted_ids[i]] ? sorted_ids[i] : 0;

		indexes[sorted_ids[i]] = i;
		json_object_array_add(names, json_create_text(label_get_name(labels, label)));
		json_object_array_add(objects, json_create_text(label_get_object(labels, label)));
		html_data_put_value(data, label_get_kind(labels, sorted_ids[i]));
	}
	html_data_end_column(data, object, "kinds");
	return indexes;
}

/*
 * Stores the nodes in preorder. The "climbs" column encodes the structure, as the number of levels
 * that the traversal ascends before each node.
 */
struct html_indexes html_data_add_tree(struct html_data *data, struct json_object *object,
				       const struct tree *tree)
{
	u32 *label_indexes = add_labels(data, object, tree);
	__cleanup_free u32 *labels = XNEWVEC(u32, tree->nodes.count);
	u32 *indexes = XCNEWVEC(u32, tree->nodes.count), node_count = 1, levels_up = 0;
	struct tree_walk walk = {};

	labels[0] = label_indexes[0];
	html_data_put_value(data, 0);
	while (tree_walk_next(tree, &walk)) {
		if (walk.leaving) {
			levels_up++;
			continue;
		}
		html_data_put_value(data, levels_up);
		levels_up = 0;
		labels[node_count] = label_indexes[tree->nodes.items[walk.node].label];
		indexes[walk.node] = node_count++;
	}
	html_data_end_column(data, object, "climbs");
	for (u32 i = 0; i < node_count; i++)
		html_data_put_value(data, labels[i]);
	html_data_end_column(data, object, "labels");
	return (struct html_indexes){ indexes, label_indexes };
}

void html_data_add_heading(struct json_object *object, const char *key, struct heading *heading)
{
	struct json_object *lines = json_add_array(object, key);

	array_for_each(line, &heading->lines) {
		struct json_object *entry = json_append_object(lines);

		json_add_text(entry, "key", line->key);
		json_add_text(entry, "text", line->text);
	}
	heading_deinit(heading);
}

static void put_base64(FILE *out, const u8 *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t offset = 0; offset < size; offset += 3) {
		size_t byte_count = MIN(size - offset, 3);
		u32 group = 0;

		for (size_t i = 0; i < byte_count; i++)
			group |= bytes[offset + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i > byte_count ? '=' : digits[group >> (18 - 6 * i) & 63],
				      out);
	}
}

/*
 * Writes the JSON and the columns, compressed and in base64. All names are in this payload, so
 * markup in a name cannot reach the HTML parser.
 */
static void put_payload(FILE *out, const struct html_data *data)
{
	const char *json = json_object_to_json_string_ext(data->root, JSON_C_TO_STRING_PLAIN);
	size_t json_size = json ? strlen(json) + 1 : 0, size = json_size + data->columns.count;
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL);
	size_t capacity = libdeflate_zlib_compress_bound(NULL, size);
	__cleanup_free u8 *raw = xmalloc(size), *compressed = xmalloc(capacity);

	if (!json || !compressor)
		xmalloc_failed(0);
	memcpy(raw, json, json_size);
	if (data->columns.count)
		memcpy(raw + json_size, data->columns.items, data->columns.count);
	put_base64(out, compressed,
		   libdeflate_zlib_compress(compressor, raw, size, compressed, capacity));
	libdeflate_free_compressor(compressor);
}

void html_data_write(FILE *out, const struct html_data *data)
{
	fprintf(out, "%s<style>\n%s</style>\n", web_report_html, web_report_css);
	fputs("<script id=\"data\" type=\"text/plain\">", out);
	put_payload(out, data);
	fprintf(out, "</script>\n<script>\n%s</script>\n", web_report_js);
}
