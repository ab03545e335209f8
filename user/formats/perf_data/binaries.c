// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Finds and opens the binaries of a perf.data file, and resolves their sites to frames and unwind
 * rules.
 */
#include "formats/perf_data/binaries.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "elf/elf_file.h"
#include "base/hash_prefetch.h"
#include "base/text.h"
#include "debuginfo/file_search.h"
#include "symbols/jit_map.h"
#include "symbols/demangle.h"
#include "symbols/symtab.h"
#include "unwind/cfi.h"

#define VDSO_NAME "[vdso]"
#define ENTRY_CODE_SIZE 64
#define MAX_LISTED_BINARIES 5

struct site_key {
	const struct perf_site *sites;
	u64 offset;
	u32 binary;
};

void perf_binaries_init(struct perf_binaries *binaries, struct profile_builder *builder)
{
	*binaries = (struct perf_binaries){ .builder = builder };
	strtab_init(&binaries->identities);
	hash_index_init(&binaries->site_index);
	elf_version(EV_CURRENT);
}

void perf_binaries_deinit(struct perf_binaries *binaries)
{
	array_for_each(binary, &binaries->entries) {
		symtab_destroy(binary->symtab);
		symtab_destroy(binary->debug_symtab);
		cfi_destroy(binary->cfi);
		if (binary->jit_map)
			jit_map_deinit(binary->jit_map);
		free(binary->jit_map);
		free(binary->file_path);
	}
	array_deinit(&binaries->entries);
	array_deinit(&binaries->build_ids);
	array_deinit(&binaries->sites);
	perf_kernel_deinit(&binaries->kernel);
	hash_index_deinit(&binaries->site_index);
	strtab_deinit(&binaries->identities);
}

static const char *get_string(const struct perf_binaries *binaries, u32 id)
{
	return profile_get_string(binaries->builder->profile, id);
}

void perf_binaries_set_build_id(struct perf_binaries *binaries, u32 path, u32 build_id)
{
	while (binaries->build_ids.count <= path)
		*array_push(&binaries->build_ids) = 0;
	binaries->build_ids.items[path] = build_id;
}

static const char *get_recorded_build_id(const struct perf_binaries *binaries, u32 path)
{
	return get_string(binaries,
			  path < binaries->build_ids.count ? binaries->build_ids.items[path] : 0);
}

u32 perf_binaries_intern(struct perf_binaries *binaries, struct perf_identity identity)
{
	u32 id = strtab_intern_n(&binaries->identities, (const char *)&identity, sizeof(identity)) -
		 1;

	if (id == binaries->entries.count)
		*array_push(&binaries->entries) = (struct perf_binary){ .identity = identity };
	return id;
}

static bool is_same_host(const struct profile *profile)
{
	struct utsname local_host;

	return !uname(&local_host) &&
	       !strcmp(profile_get_metadata(profile, "host") ?: "", local_host.nodename) &&
	       !strcmp(profile_get_metadata(profile, "kernel") ?: "", local_host.release);
}

/*
 * Returns whether @fd is the recorded file, for a binary without a build ID: it must be on the same
 * host, have the same inode number and generation, and be unmodified since the recording.
 */
static bool is_same_inode(const struct perf_binaries *binaries,
			  const struct perf_identity *identity, int fd)
{
	struct timespec change_time;
	long generation = 0;
	struct stat file_stat;

	if (fstat(fd, &file_stat) || file_stat.st_ino != identity->inode ||
	    !is_same_host(binaries->builder->profile))
		return false;
	if (identity->generation && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
	    (u32)generation != (u32)identity->generation)
		return false;
	/* perf's build ID cache hard-links files, which updates their ctime. */
	change_time = file_stat.st_nlink > 1 ? file_stat.st_mtim : file_stat.st_ctim;
	return change_time.tv_sec * NSEC_PER_SEC + change_time.tv_nsec <= binaries->recording_date;
}

/*
 * Loads the symbols and CFI of @elf into @binary, and calls elf_end() on it. Returns false if @elf
 * is invalid or does not match @build_id. An empty @build_id matches any file.
 */
static bool load_elf(struct perf_binary *binary, Elf *elf, const char *build_id)
{
	struct symtab *symtab = symtab_open(elf);
	struct elf_file file;

	binary->is_found =
		elf_file_init(&file, elf) &&
		(!build_id[0] || is_matching_build_id(build_id, symtab_get_build_id(symtab)));
	if (binary->is_found) {
		binary->symtab = symtab;
		binary->cfi = cfi_open(elf);
		binary->text = elf_file_get_text_segment(&file);
		elf_file_get_offset(&file, file.header.e_entry, PF_X, &binary->entry_offset);
	} else {
		symtab_destroy(symtab);
	}
	elf_end(elf);
	return binary->is_found;
}

static bool try_load_file(struct perf_binaries *binaries, struct perf_binary *binary,
			  const char *path, const char *build_id)
{
	struct stat file_stat;
	__cleanup_close int fd = !stat(path, &file_stat) && S_ISREG(file_stat.st_mode) ?
					 open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) :
					 -1;

	if (fd < 0 || (!build_id[0] && !is_same_inode(binaries, &binary->identity, fd)) ||
	    !load_elf(binary, elf_begin(fd, ELF_C_READ, NULL), build_id))
		return false;
	binary->file_path = xstrdup(path);
	return true;
}

static void try_load_local_vdso(struct perf_binaries *binaries, struct perf_binary *binary,
				const char *build_id)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) : 0;
	__cleanup_free char *copy = size ? xmemdup(header, size, size) : NULL;

	if (copy && (build_id[0] || is_same_host(binaries->builder->profile)))
		load_elf(binary, elf_memory(copy, size), build_id);
}

static void open_user_binary(struct perf_binaries *binaries, struct perf_binary *binary,
			     const char *path, const char *build_id)
{
	static const char *const cache_names[] = { "elf", "vdso", "" };

	if (path[0] == '/' && try_load_file(binaries, binary, path, build_id))
		return;
	for (size_t i = 0; build_id[0] && i < ARRAY_SIZE(cache_names); i++) {
		__cleanup_free char *cache_path = perf_get_cache_path(build_id, cache_names[i]);

		if (try_load_file(binaries, binary, cache_path, build_id))
			return;
	}
	if (!strcmp(path, VDSO_NAME))
		try_load_local_vdso(binaries, binary, build_id);
}

/*
 * Loads /tmp/perf-PID.map for @binary. Ignores a map created after the recording, which belongs to
 * another process with the same pid.
 */
static void open_jit_map(struct perf_binaries *binaries, struct perf_binary *binary)
{
	__cleanup_free char *path = xasprintf("/tmp/perf-%llu.map", binary->identity.inode);
	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct statx file_stat;

	binary->is_found = true;
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_BTIME, &file_stat) ||
	    !S_ISREG(file_stat.stx_mode) ||
	    (file_stat.stx_mask & STATX_BTIME &&
	     file_stat.stx_btime.tv_sec * NSEC_PER_SEC > binaries->recording_date) ||
	    !is_same_host(binaries->builder->profile))
		return;
	binary->jit_map = XNEW(struct jit_map);
	jit_map_init(binary->jit_map);
	jit_map_read_text(binary->jit_map, fd, true);
}

/* Returns the allocated kallsyms name of a module: "[snd_pcm]" for ".../snd-pcm.ko.xz". */
static char *get_module_name(const char *path)
{
	const char *name = lbasename(path);
	char *module =
		path[0] == '[' ? xstrdup(path) : xasprintf("[%.*s]", (int)strcspn(name, "."), name);

	for (char *dash = module; (dash = strchr(dash, '-'));)
		*dash = '_';
	return module;
}

/* Loads the symbols for the kernel image or module at @path. Returns the name for its object. */
static const char *open_kernel_binary(struct perf_binaries *binaries, struct perf_binary *binary,
				      const char *path, const char *build_id)
{
	struct profile *profile = binaries->builder->profile;
	bool is_image = !strcmp(path, PERF_KERNEL_OBJECT);
	__cleanup_free char *module = get_module_name(path);

	binary->is_found = binary->identity.symbol;
	if (binary->is_found)
		return path;
	perf_kernel_load(&binaries->kernel,
			 is_image ?
				 build_id :
				 get_recorded_build_id(binaries, strtab_intern(&profile->strings,
									       PERF_KERNEL_OBJECT)),
			 is_same_host(profile));
	binary->is_found = is_image ? binaries->kernel.symbols.count != 0 :
				      perf_kernel_has_module(&binaries->kernel, module, build_id,
							     binary->identity.start);
	binary->module = is_image ? 0 : strtab_intern(&profile->strings, module);
	return is_image ? path : get_string(binaries, binary->module);
}

/* Stores the @text segment in @object, so that debug data can be matched with it. */
static void set_text_segment(struct object *object, const GElf_Phdr *text)
{
	object->text_offset = text->p_offset;
	object->text_address = text->p_vaddr;
	object->text_size = text->p_filesz;
}

static const struct perf_binary *open_binary(struct perf_binaries *binaries, u32 binary_id)
{
	struct perf_binary *binary = &binaries->entries.items[binary_id];
	const struct perf_identity *identity = &binary->identity;
	const char *path = get_string(binaries, identity->path), *build_id;

	if (binary->is_opened)
		return binary;
	binary->is_opened = true;
	build_id = identity->build_id ? get_string(binaries, identity->build_id) :
					get_recorded_build_id(binaries, identity->path);
	if (!strcmp(path, UNKNOWN_NAME))
		binary->is_found = true;
	else if (identity->kind == OBJECT_JIT)
		open_jit_map(binaries, binary);
	else if (identity->kind == OBJECT_KERNEL)
		path = open_kernel_binary(binaries, binary, path, build_id);
	else
		open_user_binary(binaries, binary, path, build_id);
	binary->object = builder_intern_object(
		binaries->builder, path,
		binary->symtab ? symtab_get_build_id(binary->symtab) : build_id, identity->kind);
	if (binary->symtab)
		set_text_segment(&binaries->builder->profile->objects.items[binary->object],
				 &binary->text);
	return binary;
}

static bool is_site_equal(const void *data, u32 id)
{
	const struct site_key *key = data;

	return key->sites[id].offset == key->offset && key->sites[id].binary == key->binary;
}

u32 perf_site_intern(struct perf_binaries *binaries, u32 binary, u64 offset)
{
	u32 hash = hash_u64_pair(binary, offset);
	u32 id = hash_index_find(&binaries->site_index, hash, is_site_equal,
				 &(struct site_key){ binaries->sites.items, offset, binary });

	if (likely(id != HASH_INDEX_NOT_FOUND))
		return id;
	hash_index_add(&binaries->site_index, hash, binaries->sites.count);
	*array_push(&binaries->sites) = (struct perf_site){ offset, binary, PERF_NO_FRAME };
	return binaries->sites.count - 1;
}

/* Returns the site that perf_site_prefetch() probably got @age calls ago, or any other. */
static const struct perf_site *predict_site(const struct perf_binaries *binaries, u32 age)
{
	u32 hash = binaries->prefetched_hashes[(binaries->prefetch_count - age) % PERF_LOOKAHEAD];

	return &binaries->sites.items[hash_index_predict_id(&binaries->site_index, hash)];
}

void perf_site_prefetch(struct perf_binaries *binaries, u32 binary, u64 offset)
{
	u32 hash = hash_u64_pair(binary, offset), frame;

	if (!binaries->sites.count)
		return;
	binaries->prefetched_hashes[++binaries->prefetch_count % PERF_LOOKAHEAD] = hash;
	hash_index_prefetch(&binaries->site_index, hash);
	__builtin_prefetch(predict_site(binaries, PERF_LOOKAHEAD / 3));
	frame = predict_site(binaries, 2 * PERF_LOOKAHEAD / 3)->frame;
	if (frame != PERF_NO_FRAME)
		__builtin_prefetch(&binaries->builder->first_uses.items[frame]);
}

static bool load_debug_symbols(void *context, struct image *image)
{
	struct perf_binary *binary = context;

	if (!elf_file_find_section_by_type(&image->file, SHT_SYMTAB))
		return false;
	binary->debug_symtab = symtab_open_file(&image->layout);
	image_deinit(image);
	return true;
}

/*
 * Returns the name of @frame from the debug file of @binary, or NULL, and sets @frame->start. Only
 * the debug file names a stripped binary's static functions, and perf may have cached it.
 */
static const char *find_debug_name(const struct profile *profile, struct perf_binary *binary,
				   struct frame *frame)
{
	const struct object *object = &profile->objects.items[binary->object];

	if (!binary->debug_lookup_done && object->build_id) {
		__cleanup_free char *cache_path =
			perf_get_cache_path(profile_get_string(profile, object->build_id), "debug");
		struct file_search search __cleanup(file_search_deinit) = {};
		struct debug_file_query query __cleanup(debug_file_query_deinit);

		if (!access(cache_path, R_OK))
			file_search_add_file(&search, cache_path);
		if (debug_file_query_init(&query, profile, object))
			file_search_run(&search, &query, load_debug_symbols, binary);
	}
	binary->debug_lookup_done = true;
	return binary->debug_symtab ?
		       symtab_find(binary->debug_symtab, frame->offset, &frame->start) :
		       NULL;
}

/*
 * Returns the string id of the demangled @symbol. Caches the result, because demangling is slow and
 * a function has many sites.
 */
static u32 intern_symbol(struct perf_binaries *binaries, const char *symbol)
{
	auto cache_entry = &binaries->demangle_cache[hash_u64((uintptr_t)symbol) %
						     ARRAY_SIZE(binaries->demangle_cache)];

	if (cache_entry->symbol != symbol) {
		cache_entry->symbol = symbol;
		cache_entry->name = demangle_intern(&binaries->builder->profile->strings, symbol);
	}
	return cache_entry->name;
}

/* Returns the string id of the function name at @frame->offset, or 0, and sets @frame->start. */
static u32 find_name(struct perf_binaries *binaries, struct perf_binary *binary,
		     struct frame *frame)
{
	const struct jit_map_entry *entry =
		binary->jit_map ? jit_map_find(binary->jit_map, frame->offset, UINT64_MAX) : NULL;
	struct profile *profile = binaries->builder->profile;
	__cleanup_free char *name = NULL;
	u64 symbol_offset = 0;

	if (entry || binary->identity.symbol) {
		frame->start = entry ? entry->start : 0;
		return entry ? strtab_intern(&profile->strings, entry->name) :
			       binary->identity.symbol;
	}
	if (binary->symtab) {
		const char *symbol = symtab_find(binary->symtab, frame->offset, &frame->start);

		symbol = symbol ?: find_debug_name(profile, binary, frame);
		if (!symbol && !cfi_find_function(binary->cfi, frame->offset, &frame->start))
			frame->start = frame->offset;
		return symbol ? intern_symbol(binaries, symbol) : 0;
	}
	if (!binary->identity.start || !binary->is_found)
		return 0;
	name = perf_kernel_find_symbol(&binaries->kernel, get_string(binaries, binary->module),
				       binary->identity.start + frame->offset, &symbol_offset);
	frame->start -= symbol_offset;
	return strtab_intern(&profile->strings, name ?: "");
}

u32 perf_site_get_frame(struct perf_binaries *binaries, u32 site_id)
{
	struct perf_site *site = &binaries->sites.items[site_id];

	if (unlikely(site->frame == PERF_NO_FRAME)) {
		const struct perf_binary *binary = open_binary(binaries, site->binary);
		struct frame frame = { binary->object, 0, site->offset, site->offset };

		frame.name = find_name(binaries, &binaries->entries.items[site->binary], &frame);
		site->frame = builder_intern_frame(binaries->builder, frame);
	}
	return site->frame;
}

const struct kflame_rule *perf_site_get_rule(struct perf_binaries *binaries, u32 site_id)
{
	struct perf_site *site = &binaries->sites.items[site_id];

	if (unlikely(!site->has_rule)) {
		const struct perf_binary *binary = open_binary(binaries, site->binary);

		if (binary->cfi)
			cfi_find_rule(binary->cfi, site->offset, &site->rule);
		/*
		 * The dynamic loader's entry code has no CFI, and perf does not record where a
		 * stack starts.
		 */
		if (site->rule.kind == KFLAME_RULE_NONE && binary->entry_offset &&
		    site->offset - binary->entry_offset < ENTRY_CODE_SIZE)
			site->rule.kind = KFLAME_RULE_ROOT;
		site->has_rule = true;
	}
	return &site->rule;
}

bool perf_site_read_code(struct perf_binaries *binaries, u32 site_id, __u64 *value)
{
	struct perf_site *site = &binaries->sites.items[site_id];
	const char *path = open_binary(binaries, site->binary)->file_path;

	if (path && !site->code_read_done) {
		__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		site->has_code = pread(fd, &site->code, sizeof(site->code), (off_t)site->offset) ==
				 sizeof(site->code);
		site->code_read_done = true;
	}
	*value = site->code;
	return site->has_code;
}

void perf_binaries_report_missing(const struct perf_binaries *binaries)
{
	struct profile *profile = binaries->builder->profile;
	__cleanup_free char *text = NULL;
	size_t missing_count = 0;

	array_for_each(binary, &binaries->entries) {
		if (binary->is_opened && !binary->is_found && missing_count++ < MAX_LISTED_BINARIES)
			text_append(&text, "%s%s",
				    text ? ", " :
					   "no symbols, because the recorded build was not found: ",
				    profile_get_object_name(
					    profile, &profile->objects.items[binary->object]));
	}
	if (missing_count > MAX_LISTED_BINARIES)
		text_append(&text, " and %zu more", missing_count - MAX_LISTED_BINARIES);
	if (text)
		profile_set_metadata(profile, "notice", text);
}
