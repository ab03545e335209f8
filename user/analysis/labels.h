/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Labels: the display names of frames and threads. Equal labels share an id, and their text is
 * printable.
 */
#ifndef ANALYSIS_LABELS_H
#define ANALYSIS_LABELS_H

#include "profile/profile.h"

enum label_kind {
	LABEL_USER = OBJECT_USER,
	LABEL_KERNEL = OBJECT_KERNEL,
	LABEL_JIT = OBJECT_JIT,
	LABEL_TRUNCATED = OBJECT_TRUNCATED,
	LABEL_INTERRUPT = NR_OBJECT_KINDS, /* an interrupt entry function or its kernel callees */
	LABEL_THREAD,
	NR_LABEL_KINDS
};

struct label {
	u32 name; /* string id in labels.strings */
	u32 object; /* string id of the object name */
	u32 kind; /* enum label_kind */
	u32 line; /* string id of the source location; empty without labels_add_lines() */
};

/* A table of interned labels. Label 0 is empty. */
struct labels {
	ARRAY(struct label) entries;
	struct strtab strings;
	struct hash_index index;
};

void labels_init(struct labels *labels);
void labels_deinit(struct labels *labels);

/* Interns a label, with unprintable bytes in @name and @object escaped, and returns its id. */
u32 labels_add(struct labels *labels, enum label_kind kind, const char *name, const char *object);
/* Returns the id of @label, and adds it if it is new. */
u32 labels_intern(struct labels *labels, struct label label);

/* Returns the suffix that marks a kernel frame in folded stacks, or "" for other kinds. */
static inline const char *label_get_kernel_suffix(enum label_kind kind)
{
	return kind == LABEL_KERNEL || kind == LABEL_INTERRUPT ? "_[k]" : "";
}

static inline const char *label_get_name(const struct labels *labels, u32 id)
{
	return strtab_get_text(&labels->strings, labels->entries.items[id].name);
}

static inline const char *label_get_object(const struct labels *labels, u32 id)
{
	return strtab_get_text(&labels->strings, labels->entries.items[id].object);
}

static inline const char *label_get_line(const struct labels *labels, u32 id)
{
	return strtab_get_text(&labels->strings, labels->entries.items[id].line);
}

static inline enum label_kind label_get_kind(const struct labels *labels, u32 id)
{
	return labels->entries.items[id].kind;
}

/*
 * Returns the label id for a frame. A view controls which frames are merged through the arguments
 * that it passes to labels_add().
 */
typedef u32 label_frame_fn(void *context, enum label_kind kind, const char *name,
			   const char *object);

/*
 * Returns an allocated array with the label id of each stack's innermost frame. The empty stack
 * gets UNKNOWN_NAME.
 */
u32 *get_stack_labels(const struct profile *profile, label_frame_fn *label_frame, void *context);

/* Replaces @stack_labels, from get_stack_labels(), with labels that include the source line. */
void labels_add_lines(struct labels *labels, const struct profile *profile, u32 *stack_labels);

/* Compares the labels @a and @b by name, object, line and kind, with a result like strcmp(). */
int label_compare(const struct labels *labels, u32 a, u32 b);

/* Returns an allocated array of all label ids, sorted by label_compare(). */
u32 *labels_get_sorted_ids(const struct labels *labels);

/* Returns whether @name is one of the kernel's interrupt entry functions. */
bool is_interrupt_entry(const char *name);

#endif
