// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes a flame graph as an SVG, with its style sheet, search index and script embedded. */
#include "views/flame/svg.h"

#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "views/flame/attribute_files.h"
#include "views/flame/search_index.h"
#include "views/web/assets.h"
#include "views/xml.h"

/* web/flame.js duplicates these two constants. */
#define TEXT_INSET 3 /* pixels */
#define MIN_LABEL_CHARS 3 /* characters */

#define TITLE_FONT_SCALE 1.4
#define LINE_HEIGHT_SCALE 1.5
#define BUTTON_CHARACTERS 13
#define MARKUP_BUFFER_SIZE 320 /* holds the numbers, the fill and the markup of one box */

struct svg_writer {
	FILE *out;
	const struct flame_options *options;
	const struct flame_graph *graph;
	struct attribute_files files;
	char *unit;
	bool ascii; /* the encoding is not UTF-8, so non-ASCII text needs character references */
	double root_width; /* width of the root frame; all lengths are in pixels */
	double line_height; /* height of a line of text */
	double frames_top; /* y coordinate of the top of the frame area */
	double frames_bottom; /* y coordinate of the bottom of the frame area */
};

static void put_text(const struct svg_writer *writer, const char *text)
{
	xml_put_text(writer->out, text, writer->ascii);
}

static void put_attribute(const struct svg_writer *writer, const char *name, const char *value)
{
	fprintf(writer->out, " %s=\"", name);
	put_text(writer, value);
	fputc('"', writer->out);
}

static double get_character_width(const struct svg_writer *writer)
{
	return writer->options->font_size * writer->options->font_width;
}

/*
 * Writes the printable @text, truncated with an ellipsis if it exceeds @width pixels. Writes
 * nothing if fewer than MIN_LABEL_CHARS characters fit.
 */
static void put_fitted_text(const struct svg_writer *writer, const char *text, double width)
{
	double max_characters = floor(width / get_character_width(writer));

	if (max_characters < MIN_LABEL_CHARS)
		return;
	if ((double)text_get_width(text) <= max_characters) {
		xml_put_escaped(writer->out, text, strlen(text), writer->ascii);
		return;
	}
	xml_put_escaped(writer->out, text, text_get_prefix_length(text, (size_t)max_characters - 1),
			writer->ascii);
	fputs("&#8230;", writer->out);
}

static void put_prologue(const struct svg_writer *writer, double height)
{
	const struct flame_options *options = writer->options;
	const char *background = options->background.text[0] ? options->background.text :
							       theme_get_background(options->theme);
	FILE *out = writer->out;

	fprintf(out, "<?xml version=\"1.0\" encoding=\"%s\"?>\n", options->encoding ?: "UTF-8");
	fprintf(out, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\"",
		options->width, height);
	fprintf(out, " viewBox=\"0 0 %.0f %.0f\" font-size=\"%g\"", options->width, height,
		options->font_size);
	put_attribute(writer, "font-family", options->font);
	fprintf(out, ">\n<style><![CDATA[\n%s", web_flame_css);
	if (background[0])
		fprintf(out, ".paper { fill: %s; }\n", background);
	fputs("]]></style>\n", out);
	if (options->notes) {
		fputs("<desc>", out);
		put_text(writer, options->notes);
		fputs("</desc>\n", out);
	}
	fprintf(out, "<defs>%s</defs>\n", palette_definitions);
	fputs("<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n", out);
}

/* Writes a centered line. If @text exceeds @width, a tooltip has the complete text. */
static void put_centered_text(const struct svg_writer *writer, const char *css_class,
			      const char *text, double y, double width)
{
	fprintf(writer->out, "<text class=\"%s\" x=\"50%%\" y=\"%.1f\">", css_class, y);
	put_fitted_text(writer, text, width);
	if ((double)text_get_width(text) * get_character_width(writer) > width) {
		fputs("<title>", writer->out);
		xml_put_escaped(writer->out, text, strlen(text), writer->ascii);
		fputs("</title>", writer->out);
	}
	fputs("</text>\n", writer->out);
}

static void put_legend(const struct svg_writer *writer, double y)
{
	double font_size = writer->options->font_size, x = FLAME_MARGIN;

	fputs("<g id=\"legend\">\n", writer->out);
	array_for_each(entry, &writer->graph->legend) {
		fprintf(writer->out,
			"<rect x=\"%.1f\" y=\"%.1f\" width=\"%g\" height=\"%g\" fill=\"%s\"/>", x,
			y - 0.85 * font_size, font_size, font_size, entry->fill.text);
		fprintf(writer->out, "<text x=\"%.1f\" y=\"%.1f\">%s</text>\n", x + 1.4 * font_size,
			y, entry->name);
		x += 1.4 * font_size +
		     (double)(strlen(entry->name) + 2) * get_character_width(writer);
	}
	fputs("</g>\n", writer->out);
}

static void put_header(const struct svg_writer *writer)
{
	const struct flame_options *options = writer->options;
	__cleanup_free char *title =
		text_escape_unprintable(options->title ?: writer->graph->title);
	double y = TITLE_FONT_SCALE * writer->line_height, right_x = options->width - FLAME_MARGIN;
	double title_width =
		writer->root_width - 2 * BUTTON_CHARACTERS * get_character_width(writer);

	fprintf(writer->out,
		"<g id=\"head\"><rect class=\"paper\" width=\"100%%\" height=\"%.0f\"/>\n",
		writer->frames_top);
	put_centered_text(writer, "title", title, y,
			  MAX(title_width, writer->root_width / 2) / TITLE_FONT_SCALE);
	fprintf(writer->out, "<text id=\"unzoom\" class=\"button\" x=\"%d\" y=\"%.1f\"/>\n",
		FLAME_MARGIN, y);
	fprintf(writer->out, "<text id=\"search\" class=\"button right\" x=\"%.1f\" y=\"%.1f\"/>\n",
		right_x, y);
	array_for_each(line, &writer->graph->heading.lines) {
		y += writer->line_height;
		put_centered_text(writer, strcmp(line->key, "Warning") ? "subtitle" : "warning",
				  line->text, y, writer->root_width);
	}
	y += 1.25 * writer->line_height;
	put_legend(writer, y);
	fprintf(writer->out, "<text id=\"matched\" class=\"right\" x=\"%.1f\" y=\"%.1f\"/></g>\n",
		right_x, y);
}

static void put_status_line(const struct svg_writer *writer, double height)
{
	fprintf(writer->out,
		"<g id=\"status\"><rect class=\"paper\" y=\"%.1f\" width=\"100%%\" height=\"%.1f\"/>",
		writer->frames_bottom, height - writer->frames_bottom);
	fprintf(writer->out, "<text id=\"details\" x=\"%d\" y=\"%.1f\"/></g>\n", FLAME_MARGIN,
		writer->frames_bottom + writer->line_height);
}

/*
 * Stores @prefix and then the fixed-point @value, which has @decimals (0 to 2) decimal digits, at
 * @out. Returns the end of the text, which is not terminated. printf() would dominate the time to
 * write the SVG.
 */
static __always_inline char *append_fixed_point(char *out, const char *prefix, u64 value,
						unsigned int decimals)
{
	size_t length = decimals ? decimals + strlen("0.") : 1;
	char *cursor;

	out = mempcpy(out, prefix, strlen(prefix));
	for (u64 limit = decimals == 2 ? 100 : decimals ? 10 : 1; limit <= value / 10; limit *= 10)
		length++;
	cursor = out + length;
	for (unsigned int i = 0; i < decimals; i++, value /= 10)
		*--cursor = (char)('0' + value % 10);
	if (decimals)
		*--cursor = '.';
	for (; cursor > out; value /= 10)
		*--cursor = (char)('0' + value % 10);
	return out + length;
}

/* Calls append_fixed_point() with the non-negative @value, rounded to @decimals (1 or 2) digits. */
static __always_inline char *append_rounded(char *out, const char *prefix, double value,
					    unsigned int decimals)
{
	return append_fixed_point(out, prefix, llrint(value * (decimals == 1 ? 10 : 100)),
				  decimals);
}

static void put_buffer(FILE *out, const char *start, const char *end)
{
	fwrite_unlocked(start, 1, end - start, out);
}

static void put_weight(const struct svg_writer *writer, u64 weight)
{
	unsigned int decimals = writer->graph->decimals;
	double scaled = (double)weight / pow(10, decimals) * writer->options->factor;

	if (writer->options->factor == 1)
		fputs_unlocked(format_grouped(weight, decimals).text, writer->out);
	else if (scaled < (double)INT64_MAX)
		fputs(format_count(llround(scaled)).text, writer->out);
	else
		fprintf(writer->out, "%.0f", scaled);
}

static void put_tooltip(const struct svg_writer *writer, const struct flame_box *box,
			const char *name)
{
	const struct flame_graph *graph = writer->graph;
	__cleanup_free char *suffix =
		graph->get_title_suffix ? graph->get_title_suffix(graph->context, box) : NULL;
	u64 total = box->start < graph->total ? graph->total : graph->total_before;
	char buffer[MARKUP_BUFFER_SIZE];

	xml_put_escaped(writer->out, name, strlen(name), writer->ascii);
	putc_unlocked(' ', writer->out);
	putc_unlocked('(', writer->out);
	put_weight(writer, box->weight);
	putc_unlocked(' ', writer->out);
	xml_put_escaped(writer->out, writer->unit, strlen(writer->unit), writer->ascii);
	put_buffer(writer->out, buffer,
		   append_rounded(buffer, ", ", get_percent(box->weight, total), 2));
	putc_unlocked('%', writer->out);
	if (suffix) {
		fputs("; ", writer->out);
		put_text(writer, suffix);
	}
	putc_unlocked(')', writer->out);
}

static struct fill choose_fill(struct svg_writer *writer, const struct flame_box *box,
			       const char *name)
{
	const struct flame_graph *graph = writer->graph;
	struct fill fill = graph->get_fill(graph->context, box, name);

	if (!writer->options->keep_palette || graph->get_title_suffix)
		return fill;
	return attribute_files_intern_fill(&writer->files, name, fill);
}

static void put_box(struct svg_writer *writer, const struct flame_box *box)
{
	const struct flame_options *options = writer->options;
	const struct flame_graph *graph = writer->graph;
	const char *name = box->label ? label_get_name(&graph->tree->labels, box->label) : "all";
	const struct frame_extras *extras = attribute_files_get_extras(&writer->files, name);
	double scale = writer->root_width / (double)graph->layout.total_weight,
	       height = options->frame_height;
	double x = FLAME_MARGIN + (double)box->start * scale, width = (double)box->weight * scale;
	double y = options->inverted ? writer->frames_top + box->depth * height :
				       writer->frames_bottom - (box->depth + 1) * height;
	char buffer[MARKUP_BUFFER_SIZE], *end = buffer;
	FILE *out = writer->out;

	*end++ = '<';
	*end++ = extras->is_link ? 'a' : 'g';
	end = append_fixed_point(end, " data-at=\"", box->depth, 0);
	end = append_fixed_point(end, " ", box->start, 0);
	end = append_fixed_point(end, " ", box->weight, 0);
	end = append_fixed_point(end, " ", box->first_item, 0);
	end = append_fixed_point(end, " ", box->end_item, 0);
	*end++ = '"';
	put_buffer(out, buffer, end);
	if (extras->title || graph->get_title_suffix)
		put_attribute(writer, "data-name", name);
	array_for_each(attribute, &extras->attributes)
		put_attribute(writer, attribute->name, attribute->value);
	fputs_unlocked("><title>", out);
	if (extras->title)
		put_text(writer, extras->title);
	else
		put_tooltip(writer, box, name);
	end = append_rounded(buffer, "</title><rect x=\"", x, 2);
	end = append_rounded(end, "\" y=\"", y, 1);
	end = append_rounded(end, "\" width=\"", width, 2);
	end = append_rounded(end, "\" height=\"", height - 1, 1);
	end = stpcpy(stpcpy(end, "\" fill=\""), choose_fill(writer, box, name).text);
	end = append_rounded(end, "\"/><text x=\"", x + TEXT_INSET, 1);
	end = append_rounded(end, "\" y=\"", y + (height - 1) / 2 + 0.35 * options->font_size, 1);
	put_buffer(out, buffer, stpcpy(end, "\">"));
	put_fitted_text(writer, name, width - 2 * TEXT_INSET);
	fputs_unlocked(extras->is_link ? "</text></a>\n" : "</text></g>\n", out);
}

static void put_frames(struct svg_writer *writer)
{
	const struct flame_graph *graph = writer->graph;
	FILE *out = writer->out;

	fprintf(out, "<g id=\"frames\" data-left=\"%d\" data-span=\"%g\" data-character=\"%g\"",
		FLAME_MARGIN, writer->root_width, get_character_width(writer));
	fprintf(out, " data-whole=\"%llu\" data-decimals=\"%u\" data-factor=\"%g\"",
		graph->layout.total_weight, graph->decimals, writer->options->factor);
	fprintf(out, " data-row-step=\"%g\" data-is-comparison=\"%d\"",
		writer->options->inverted ? writer->options->frame_height :
					    -writer->options->frame_height,
		graph->get_side_weight != NULL);
	put_attribute(writer, "data-unit", writer->unit);
	put_attribute(writer, "data-name-type", writer->options->name_type ?: "");
	put_attribute(writer, "data-search", writer->options->search ?: "");
	fputs(">\n", out);
	array_for_each(box, &graph->layout.boxes)
		put_box(writer, box);
	fputs("</g>\n<g id=\"omitted\"/>\n", out);
}

static void put_document(struct svg_writer *writer)
{
	const struct flame_options *options = writer->options;
	const struct flame_graph *graph = writer->graph;
	double height;

	writer->root_width = options->width - 2 * FLAME_MARGIN;
	writer->line_height = LINE_HEIGHT_SCALE * options->font_size;
	writer->frames_top = round(((double)graph->heading.lines.count + TITLE_FONT_SCALE + 2) *
				   writer->line_height);
	writer->frames_bottom = writer->frames_top + (flame_layout_get_max_depth(&graph->layout) +
						      1) * options->frame_height;

	height = ceil(writer->frames_bottom + 1.5 * writer->line_height);
	put_prologue(writer, height);
	put_frames(writer);
	put_header(writer);
	put_status_line(writer, height);
	flame_index_write(writer->out, graph, writer->ascii);
	fprintf(writer->out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", web_flame_js);
}

int flame_svg_write(FILE *out, struct flame_graph *graph, const struct flame_options *options)
{
	__cleanup_free char *unit = text_escape_unprintable(options->count_name ?: graph->unit);
	struct svg_writer writer = { .out = out, .options = options, .graph = graph, .unit = unit };
	int result = attribute_files_init(&writer.files, options->attributes_path,
					  options->keep_palette);

	writer.ascii = options->encoding && strcasecmp(options->encoding, "UTF-8");
	if (!graph->layout.boxes.count)
		heading_add(&graph->heading, "Warning", "there are no samples to draw");
	if (!result)
		put_document(&writer);
	if (!result && options->keep_palette)
		result = attribute_files_save_palette(&writer.files);
	attribute_files_deinit(&writer.files);
	return result;
}

void flame_graph_deinit(struct flame_graph *graph)
{
	array_deinit(&graph->legend);
	flame_layout_deinit(&graph->layout);
	heading_deinit(&graph->heading);
}
