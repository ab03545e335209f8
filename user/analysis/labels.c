// SPDX-License-Identifier: GPL-2.0-or-later
/* Interning and sorting of labels, and detection of interrupt frames. */
#include "analysis/labels.h"

#include "base/text.h"
#include "profile/source_lines.h"

/* Name prefixes of the kernel's interrupt entry functions on x86-64 and arm64. */
static const char *const interrupt_entry_prefixes[] = {
	"asm_sysvec_",
	"asm_common_interrupt",
	"asm_spurious_interrupt",
	"asm_exc_nmi",
	"fred_extint",
	"el0t_64_irq",
	"el0t_32_irq",
	"el1h_64_irq",
	"el0t_64_fiq",
	"el1h_64_fiq",
	"__do_softirq",
	"handle_softirqs",
	"__softirqentry_text_start",
};

struct label_key {
	const struct labels *labels;
	struct label label;
};

void labels_init(struct labels *labels)
{
	*labels = (struct labels){};
	strtab_init(&labels->strings);
	hash_index_init(&labels->index);
	labels_add(labels, LABEL_THREAD, "", "");
}

void labels_deinit(struct labels *labels)
{
	hash_index_deinit(&labels->index);
	strtab_deinit(&labels->strings);
	array_deinit(&labels->entries);
}

static u32 intern_printable(struct labels *labels, const char *text)
{
	__cleanup_free char *printable = NULL;
	size_t ascii_length = 0;

	while (text[ascii_length] >= ' ' && text[ascii_length] <= '~')
		ascii_length++;
	if (!text[ascii_length])
		return ascii_length ? strtab_intern_n(&labels->strings, text, ascii_length) : 0;
	printable = text_escape_unprintable(text);
	return strtab_intern(&labels->strings, printable);
}

static bool is_label_equal(const void *data, u32 id)
{
	const struct label_key *key = data;

	return !memcmp(&key->labels->entries.items[id], &key->label, sizeof(key->label));
}

u32 labels_intern(struct labels *labels, struct label label)
{
	struct label_key key = { labels, label };
	u32 hash = hash_u64_pair((u64)label.line << 32 | label.name,
				 (u64)label.object * NR_LABEL_KINDS + label.kind);
	u32 id = hash_index_find(&labels->index, hash, is_label_equal, &key);

	if (id == HASH_INDEX_NOT_FOUND) {
		id = labels->entries.count;
		*array_push(&labels->entries) = label;
		hash_index_add(&labels->index, hash, id);
	}
	return id;
}

u32 labels_add(struct labels *labels, enum label_kind kind, const char *name, const char *object)
{
	return labels_intern(labels, (struct label){ intern_printable(labels, name),
						     intern_printable(labels, object), kind });
}

void labels_add_lines(struct labels *labels, const struct profile *profile, u32 *stack_labels)
{
	__cleanup_free u32 *line_ids = XCNEWVEC(u32, profile->frames.count);

	for (size_t i = 1; i < profile->stacks.count; i++) {
		struct label label = labels->entries.items[stack_labels[i]];
		u32 frame = profile->stacks.items[i].frame;

		if (!line_ids[frame]) {
			__cleanup_free char *text =
				sources_format_location(profile, &profile->frames.items[frame]);

			line_ids[frame] = intern_printable(labels, text);
		}
		label.line = line_ids[frame];
		stack_labels[i] = labels_intern(labels, label);
	}
}

bool is_interrupt_entry(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(interrupt_entry_prefixes); i++) {
		if (name[0] == interrupt_entry_prefixes[i][0] &&
		    !strncmp(name, interrupt_entry_prefixes[i],
			     strlen(interrupt_entry_prefixes[i])))
			return true;
	}
	return false;
}

/* The cached label of a frame. Each frame has two: outside and inside an interrupt. */
struct frame_label {
	u32 label;
	bool is_valid;
	bool is_interrupt;
};

static struct frame_label compute_frame_label(const struct profile *profile,
					      const struct frame *frame, bool in_interrupt,
					      label_frame_fn *label_frame, void *context)
{
	const struct object *object = &profile->objects.items[frame->object];
	/* Folded stacks need not mark their kernel frames. */
	bool may_be_kernel =
		object->kind == OBJECT_KERNEL ||
		(object->kind == OBJECT_USER && profile->missing_fields & MISSING_OBJECTS);
	struct frame_name buffer;
	const char *name = profile_get_frame_name(profile, frame, &buffer);
	bool is_interrupt = may_be_kernel && (in_interrupt || is_interrupt_entry(name));
	u32 label = label_frame(context, is_interrupt ? LABEL_INTERRUPT : object->kind, name,
				profile_get_object_name(profile, object));

	return (struct frame_label){ label, true, is_interrupt };
}

u32 *get_stack_labels(const struct profile *profile, label_frame_fn *label_frame, void *context)
{
	__cleanup_free struct frame_label *label_cache =
		XCNEWVEC(struct frame_label, 2 * profile->frames.count);
	__cleanup_free bool *is_interrupt = XCNEWVEC(bool, profile->stacks.count);
	u32 *labels = XNEWVEC(u32, profile->stacks.count);

	labels[0] = label_frame(context, LABEL_USER, UNKNOWN_NAME, UNKNOWN_NAME);
	for (size_t i = 1; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		bool in_interrupt = is_interrupt[stack->parent];
		struct frame_label *frame = &label_cache[2 * (size_t)stack->frame + in_interrupt];

		if (unlikely(!frame->is_valid))
			*frame = compute_frame_label(profile, &profile->frames.items[stack->frame],
						     in_interrupt, label_frame, context);
		labels[i] = frame->label;
		is_interrupt[i] = frame->is_interrupt;
	}
	return labels;
}

int label_compare(const struct labels *labels, u32 a, u32 b)
{
	return strcmp(label_get_name(labels, a), label_get_name(labels, b))		?:
		       strcmp(label_get_object(labels, a), label_get_object(labels, b)) ?:
		       strverscmp(label_get_line(labels, a), label_get_line(labels, b)) ?:
		       COMPARE(label_get_kind(labels, a), label_get_kind(labels, b));
}

static int compare_labels(const void *a, const void *b, void *labels)
{
	return label_compare(labels, *(const u32 *)a, *(const u32 *)b);
}

u32 *labels_get_sorted_ids(const struct labels *labels)
{
	u32 *sorted_ids = XNEWVEC(u32, labels->entries.count);

	for (size_t i = 0; i < labels->entries.count; i++)
		sorted_ids[i] = i;
	qsort_r(sorted_ids, labels->entries.count, sizeof(*sorted_ids), compare_labels,
		(void *)labels);
	return sorted_ids;
}
