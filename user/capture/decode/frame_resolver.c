// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Looks up the object and function of a raw frame: in the module for kernel code, and in the file's
 * symbol table for user code.
 */
#include "capture/decode/frame_resolver.h"

#include <fcntl.h>
#include <search.h>

#include "capture/device/kernel_symbols.h"
#include "symbols/demangle.h"

#define KERNEL_NAME "[kernel]"
#define JIT_NAME "[jit]"
#define INITIAL_FRAME_CAPACITY 8000

/* A cached function, which covers the raw frames from @start up to but excluding @end. */
struct cached_function {
	u64 start;
	u64 end;
	u32 object;
	u32 name;
	enum frame_role role;
};

static struct build_id read_kernel_build_id(void)
{
	__cleanup_close int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	u8 notes[4096];
	ssize_t size = read(fd, notes, sizeof(notes));

	return build_id_from_notes(notes, MAX(size, 0));
}

void resolver_init(struct frame_resolver *resolver, struct profile *profile,
		   struct binaries *binaries, notice_fn *on_notice)
{
	*resolver = (struct frame_resolver){ .profile = profile,
					     .binaries = binaries,
					     .on_notice = on_notice,
					     .kernel_id = read_kernel_build_id() };
	hash_index_init_with_capacity(&resolver->index, INITIAL_FRAME_CAPACITY);
	array_reserve(&resolver->raw_frames, INITIAL_FRAME_CAPACITY);
	array_reserve(&profile->frames, INITIAL_FRAME_CAPACITY);
	while (resolver->raw_frames.count < profile->frames.count) {
		*array_push(&resolver->raw_frames) = 0;
		*array_push(&resolver->roles) = ROLE_NONE;
	}
}

void resolver_deinit(struct frame_resolver *resolver)
{
	tdestroy(resolver->functions, free);
	hash_index_deinit(&resolver->index);
	array_deinit(&resolver->roles);
	array_deinit(&resolver->raw_frames);
}

static u32 intern_object(struct profile *profile, const char *path, const char *build_id,
			 struct object object)
{
	object.path = strtab_intern(&profile->strings, path);
	object.build_id = strtab_intern(&profile->strings, build_id);
	array_for_each(existing, &profile->objects) {
		if (existing->path == object.path && existing->build_id == object.build_id &&
		    existing->kind == object.kind &&
		    (object.build_id || existing->mtime == object.mtime))
			return existing - profile->objects.items;
	}
	*array_push(&profile->objects) = object;
	return profile->objects.count - 1;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct cached_function *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static const struct cached_function *find_cached_function(const struct frame_resolver *resolver,
							  u64 raw_frame)
{
	struct cached_function **found =
		tfind(&(struct cached_function){ raw_frame, raw_frame + 1 }, &resolver->functions,
		      compare_ranges);

	return found ? *found : NULL;
}

static void cache_function(struct frame_resolver *resolver, const struct cached_function *function)
{
	struct cached_function *copy = xmemdup(function, sizeof(*copy), sizeof(*copy));
	struct cached_function **node = tsearch(copy, &resolver->functions, compare_ranges);

	if (!node || *node != copy)
		free(copy);
}

/* Returns the object index for @raw_frame, which has @symbol. */
static u32 intern_kernel_object(struct frame_resolver *resolver, u64 raw_frame,
				const struct kernel_symbol *symbol)
{
	struct object object = { .kind = OBJECT_KERNEL };
	const char *module = symbol->module;
	__cleanup_free char *path = NULL;

	if (raw_frame & KFLAME_FRAME_ADDRESS)
		module = strncmp(symbol->name, "bpf_", 4) ? "generated" : "bpf";
	else if (kflame_get_frame_id(raw_frame) == KFLAME_ID_KERNEL)
		return intern_object(resolver->profile, KERNEL_NAME, resolver->kernel_id.text,
				     object);
	path = xasprintf("[%s]", *module ? module : "module");
	return intern_object(resolver->profile, path, symbol->build_id.text, object);
}

/* Returns the function of @raw_frame, which has @symbol, and caches it if it has a name. */
static struct cached_function add_kernel_function(struct frame_resolver *resolver, u64 raw_frame,
						  const struct kernel_symbol *symbol)
{
	struct cached_function function = { raw_frame, raw_frame + 1,
					    intern_kernel_object(resolver, raw_frame, symbol) };

	function.role = strcmp(symbol->module, KFLAME_NAME) ?
				profiler_frames_get_role(symbol->name, resolver->delivery_paths) :
				ROLE_MODULE;
	if (!*symbol->name)
		return function;

	function.name = demangle_intern(&resolver->profile->strings, symbol->name);
	function.start = symbol->start;
	function.end = symbol->start + symbol->size;
	cache_function(resolver, &function);
	return function;
}

/*
 * Asks the module for the function of @raw_frame. A request costs far more than a lookup, so it
 * also covers the upcoming frames whose functions are not cached.
 */
static struct cached_function query_kernel_function(struct frame_resolver *resolver, u64 raw_frame)
{
	constexpr u64 kind_bits =
		KFLAME_FRAME_KERNEL | KFLAME_FRAME_ADDRESS | KFLAME_FRAME_SYNTHETIC;
	struct kernel_symbol symbols[KFLAME_MAX_SYMBOL_FRAMES];
	u64 frames[KFLAME_MAX_SYMBOL_FRAMES];
	size_t count = 1;

	frames[0] = raw_frame;
	while (resolver->upcoming_count && count < ARRAY_SIZE(frames)) {
		u64 frame = resolver->upcoming_frames[--resolver->upcoming_count];

		if ((frame & kind_bits) == KFLAME_FRAME_KERNEL && frame != raw_frame &&
		    !find_cached_function(resolver, frame))
			frames[count++] = frame;
	}
	kernel_symbols_query(resolver->binaries->client, frames, count, symbols);
	while (--count) {
		if (*symbols[count].name)
			add_kernel_function(resolver, frames[count], &symbols[count]);
	}
	return add_kernel_function(resolver, raw_frame, symbols);
}

static struct frame resolve_kernel_frame(struct frame_resolver *resolver, u64 raw_frame,
					 enum frame_role *role)
{
	const struct cached_function *cached = find_cached_function(resolver, raw_frame);
	struct cached_function function =
		cached ? *cached : query_kernel_function(resolver, raw_frame);

	*role = function.role;
	/* Generated code is identified by name, and its offsets are relative to the function. */
	if (raw_frame & KFLAME_FRAME_ADDRESS)
		return (struct frame){ function.object, function.name, raw_frame - function.start };
	return (struct frame){ function.object, function.name, kflame_get_frame_offset(raw_frame),
			       kflame_get_frame_offset(function.start) };
}

static __attribute__((noinline)) u32 intern_user_object(struct frame_resolver *resolver,
							const struct binary *binary)
{
	struct object object = {
		.kind = OBJECT_USER,
		/*
		 * If it was unreadable, a file at its path is a different one, even if the size and
		 * mtime match.
		 */
		.size = binary->readable ? binary->size : 0,
		.mtime = binary->readable ? binary->mtime : 0,
		.text_offset = binary->text_segment.p_offset,
		.text_address = binary->text_segment.p_vaddr,
		.text_size = binary->text_segment.p_filesz,
	};

	if (binary->readable && !object.text_size)
		resolver->on_notice("%s is corrupt or is not ELF, so its frames have no names",
				    binary->path);
	if (symtab_is_missing_go_names(binary->symtab))
		resolver->on_notice(
			"%s is a Go program whose function table has an unknown layout, so its Go "
			"frames have no names or callers: build it without -ldflags='-s -w'",
			binary->path);
	return intern_object(resolver->profile, binary->path, symtab_get_build_id(binary->symtab),
			     object);
}

static struct frame resolve_user_frame(struct frame_resolver *resolver, u64 raw_frame)
{
	struct binary *binary = binaries_get(resolver->binaries, kflame_get_frame_id(raw_frame));
	struct frame frame = { .offset = kflame_get_frame_offset(raw_frame) };

	frame.name = symtab_intern_name(binary->symtab, frame.offset, &frame.start,
					&resolver->profile->strings);
	if (binary->object == NO_OBJECT)
		binary->object = intern_user_object(resolver, binary);
	frame.object = binary->object;
	if (!frame.name && !cfi_find_function(binary->cfi, frame.offset, &frame.start))
		frame.start = frame.offset;
	return frame;
}

/* Returns a frame that needs no symbol lookup, in an object that has only a @kind and a @path. */
static struct frame make_pseudo_frame(struct frame_resolver *resolver, enum object_kind kind,
				      const char *path, const char *name, u64 offset)
{
	return (struct frame){ intern_object(resolver->profile, path, "",
					     (struct object){ .kind = kind }),
			       strtab_intern(&resolver->profile->strings, name), offset, offset };
}

/* Resolves a @raw_frame that is not in a user file, and sets @role if it has one. */
static __attribute__((noinline)) struct frame
resolve_special_frame(struct frame_resolver *resolver, u64 raw_frame, enum frame_role *role)
{
	if ((raw_frame & FRAME_TEXT_ONLY) == FRAME_TEXT_ONLY)
		return make_pseudo_frame(resolver, OBJECT_KERNEL, KERNEL_NAME,
					 profile_get_string(resolver->profile, (u32)raw_frame), 0);
	if (raw_frame & KFLAME_FRAME_SYNTHETIC)
		return make_pseudo_frame(resolver, OBJECT_TRUNCATED, TRUNCATED_NAME, TRUNCATED_NAME,
					 raw_frame & ~KFLAME_FRAME_SYNTHETIC);
	if (raw_frame == (KFLAME_FRAME_KERNEL | kflame_encode_frame(KFLAME_ID_HIDDEN, 0)))
		return make_pseudo_frame(resolver, OBJECT_KERNEL, KERNEL_NAME, KERNEL_NAME, 0);
	if (raw_frame == kflame_encode_frame(KFLAME_ID_UNKNOWN, 0))
		return make_pseudo_frame(resolver, OBJECT_USER, UNKNOWN_NAME, "", 0);
	if (raw_frame == KFLAME_FRAME_PROFILER) {
		*role = ROLE_MODULE;
		return make_pseudo_frame(resolver, OBJECT_KERNEL, KERNEL_NAME, KERNEL_NAME, 0);
	}
	if (raw_frame & KFLAME_FRAME_KERNEL)
		return resolve_kernel_frame(resolver, raw_frame, role);
	/* A placeholder, which jit_symbolize_stack() replaces in every sample. */
	return make_pseudo_frame(resolver, OBJECT_JIT, JIT_NAME, JIT_NAME, 0);
}

static __always_inline u32 add_frame(struct frame_resolver *resolver, u64 raw_frame,
				     struct frame frame, enum frame_role role)
{
	hash_index_add(&resolver->index, hash_raw_frame(raw_frame), resolver->raw_frames.count);
	*array_push(&resolver->raw_frames) = raw_frame;
	*array_push(&resolver->roles) = role;
	*array_push(&resolver->profile->frames) = frame;
	return resolver->raw_frames.count - 1;
}

static __attribute__((noinline)) u32 resolve_new_frame(struct frame_resolver *resolver,
						       u64 raw_frame)
{
	enum frame_role role = ROLE_NONE;
	struct frame frame;

	if (raw_frame < KFLAME_FRAME_KERNEL &&
	    raw_frame != kflame_encode_frame(KFLAME_ID_UNKNOWN, 0))
		frame = resolve_user_frame(resolver, raw_frame);
	else
		frame = resolve_special_frame(resolver, raw_frame, &role);
	return add_frame(resolver, raw_frame, frame, role);
}

struct frame_key {
	const u64 *raw_frames;
	u64 raw_frame;
};

static bool frame_key_equals(const void *data, u32 index)
{
	const struct frame_key *key = data;

	return key->raw_frames[index] == key->raw_frame;
}

u32 resolver_find_or_add_frame(struct frame_resolver *resolver, u64 raw_frame)
{
	u32 index = hash_index_find(&resolver->index, hash_raw_frame(raw_frame), frame_key_equals,
				    &(struct frame_key){ resolver->raw_frames.items, raw_frame });

	return index != HASH_INDEX_NOT_FOUND ? index : resolve_new_frame(resolver, raw_frame);
}

u32 resolver_add_jit_frame(struct frame_resolver *resolver, u64 address, u64 start, u32 name)
{
	struct frame frame = make_pseudo_frame(resolver, OBJECT_JIT, JIT_NAME, "", address);

	frame.start = start;
	frame.name = name;
	return add_frame(resolver,
			 KFLAME_FRAME_ADDRESS | KFLAME_FRAME_SYNTHETIC | resolver->raw_frames.count,
			 frame, ROLE_NONE);
}
