// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens and reads mapped files, and loads their unwind tables into the module. */
#include "capture/binaries/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "profile/profile.h"
#include "elf/build_id.h"

#define TABLE_CHUNK_SIZE 32768U
#define MAX_HELD_FILES 32
#define DELETED_SUFFIX " (deleted)"

/* Returns a memfd with this process's vDSO, which all 64-bit processes share; or -1. */
static int open_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0 || write(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) > 0)
		return fd;
	close(fd);
	return -1;
}

static bool is_same_file(int fd, const struct binary *info)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return false;
	return status.st_dev == info->device && status.st_ino == info->inode &&
	       (u64)status.st_size == info->size &&
	       status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec == info->mtime;
}

/*
 * Opens the file with the module's @id, and sets its path and identity in @info. The path is valid
 * until the next netlink request. Returns the descriptor, or -1.
 */
static int open_mapped_file(struct netlink_client *client, u32 id, struct binary *info)
{
	struct nl_msg *message;
	int fd;

	*info = (struct binary){ .path = id == KFLAME_ID_VDSO ? "[vdso]" : UNKNOWN_NAME };
	if (id == KFLAME_ID_VDSO)
		return open_vdso();
	if (id == KFLAME_ID_UPROBES) {
		info->path = "[uprobes]";
		return -1;
	}
	message = netlink_create_message(client, KFLAME_CMD_GET_FILE, 0);
	nla_put_u32(message, KFLAME_ATTR_ID, id);
	if (netlink_send_request(client, message))
		return -1;
	info->path = (char *)netlink_get_string(client, KFLAME_ATTR_PATH);
	info->size = netlink_get_u64(client, KFLAME_ATTR_SIZE);
	info->mtime = netlink_get_u64(client, KFLAME_ATTR_MTIME);
	info->device = netlink_get_u64(client, KFLAME_ATTR_DEVICE);
	info->inode = netlink_get_u64(client, KFLAME_ATTR_INODE);
	fd = client->attrs[KFLAME_ATTR_FD] ? (int)netlink_get_u64(client, KFLAME_ATTR_FD) :
					     open(info->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || is_same_file(fd, info))
		return fd;
	close(fd);
	return -1;
}

static struct binary *find_binary(const struct binaries *binaries, const struct binary *key)
{
	array_for_each(entry, &binaries->entries) {
		struct binary *binary = *entry;

		if (binary->inode == key->inode && binary->mtime == key->mtime &&
		    binary->size == key->size && binary->readable == key->readable &&
		    !strcmp(binary->path, key->path))
			return binary;
	}
	return NULL;
}

/* Opens @binary's path with @flags. Returns -1 if that is no longer the mapped file. */
static int open_by_path(const struct binary *binary, int flags)
{
	int fd = open(binary->path, flags | O_CLOEXEC);

	if (is_same_file(fd, binary))
		return fd;
	close_pointee(&fd);
	return -1;
}

static bool is_reachable_by_path(const struct binary *binary)
{
	__cleanup_close int fd = open_by_path(binary, O_PATH);

	return fd >= 0;
}

/*
 * Returns whether @binary must be kept open for its debug data. An open file blocks umount, so only
 * those that cannot be opened by their paths are kept.
 */
static bool needs_held_fd(const struct binaries *binaries, const struct binary *binary)
{
	return binary->has_dwarf && binary->held_fd < 0 && binaries->nr_held < MAX_HELD_FILES &&
	       !binaries->never_hold_files && !is_reachable_by_path(binary);
}

static void read_elf_attributes(struct binaries *binaries, struct binary *binary, int fd, Elf *elf)
{
	struct elf_file file;

	binary->held_fd = -1;
	if (!elf_file_init(&file, elf))
		return;
	binary->text_segment = elf_file_get_text_segment(&file);
	binary->has_dwarf = elf_file_has_dwarf(&file);
	if (needs_held_fd(binaries, binary)) {
		binary->held_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		binaries->nr_held++;
	}
}

static struct binary *add_binary(struct binaries *binaries, const struct binary *info, int fd)
{
	struct binary *binary = xmemdup(info, sizeof(*info), sizeof(*info));
	/* Read instead of mmap(), which would raise SIGBUS if the file were truncated. */
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);

	binary->path = xstrdup(info->path);
	binary->cfi = cfi_open(elf);
	binary->symtab = symtab_open(elf);
	read_elf_attributes(binaries, binary, fd, elf);
	binary->job.cfi = binary->cfi;
	binary->object = NO_OBJECT;
	binary->table_key = binaries->entries.count;
	elf_end(elf);
	*array_push(&binaries->entries) = binary;
	return binary;
}

static struct binary *read_binary(struct binaries *binaries, u32 id)
{
	struct binary info;
	__cleanup_close int fd = open_mapped_file(binaries->client, id, &info);
	size_t length = strlen(info.path);

	if (length > strlen(DELETED_SUFFIX) &&
	    !strcmp(info.path + length - strlen(DELETED_SUFFIX), DELETED_SUFFIX))
		info.path[length - strlen(DELETED_SUFFIX)] = '\0';
	info.readable = fd >= 0;
	return find_binary(binaries, &info) ?: add_binary(binaries, &info, fd);
}

/*
 * Binds the table of @binary to the file @id, or queues @id until the table is loaded. Starts
 * compiling the table if the module does not have it, or has freed it.
 */
static void bind_table(struct binaries *binaries, struct binary *binary, u32 id)
{
	if (binary->table_state == TABLE_LOADED) {
		struct nl_msg *message =
			netlink_create_message(binaries->client, KFLAME_CMD_BIND_TABLE, 0);

		nla_put_u32(message, KFLAME_ATTR_ID, id);
		nla_put_u32(message, KFLAME_ATTR_KEY, binary->table_key);
		if (!netlink_send_request(binaries->client, message) || errno != ENOKEY)
			return;
		binary->table_state = TABLE_ABSENT;
	}
	if (binary->table_state == TABLE_ABSENT) {
		binary->table_state = TABLE_COMPILING;
		binaries->nr_compiling++;
		table_compiler_submit(&binaries->compiler, &binary->job);
	}
	if (binary->table_state == TABLE_COMPILING)
		*array_push(&binary->unbound_ids) = id;
}

struct binary *binaries_add_id(struct binaries *binaries, u32 id)
{
	struct binary *binary = read_binary(binaries, id);

	while (binaries->by_id.count <= id)
		*array_push(&binaries->by_id) = NULL;
	binaries->by_id.items[id] = binary;
	binary->id = id;
	bind_table(binaries, binary, id);
	return binary;
}

void binaries_preload_table(struct binaries *binaries, const char *path)
{
	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct nl_msg *message;

	if (fd < 0)
		return;
	message = netlink_create_message(binaries->client, KFLAME_CMD_ADD_FILE, 0);
	nla_put_u32(message, KFLAME_ATTR_FD, fd);
	if (!netlink_send_request(binaries->client, message))
		binaries_get(binaries, netlink_get_u64(binaries->client, KFLAME_ATTR_ID));
}

static int send_table(struct netlink_client *client, u32 key, const struct kflame_table *table)
{
	u64 size = kflame_table_get_size(table);

	for (u64 offset = 0; offset < size; offset += TABLE_CHUNK_SIZE) {
		size_t chunk_size = MIN(size - offset, TABLE_CHUNK_SIZE);
		struct nl_msg *message =
			netlink_create_message(client, KFLAME_CMD_LOAD_TABLE, chunk_size);

		nla_put_u32(message, KFLAME_ATTR_KEY, key);
		nla_put_u64(message, KFLAME_ATTR_SIZE, size);
		nla_put_u64(message, KFLAME_ATTR_OFFSET, offset);
		nla_put(message, KFLAME_ATTR_DATA, (int)chunk_size, (const u8 *)table + offset);
		if (netlink_send_request(client, message))
			return -1;
	}
	return 0;
}

/*
 * Uploads the compiled table of @binary, and binds the IDs that wait for it. If the module rejects
 * it, it keeps writing stack copies for the file, which is slower but correct.
 */
static void load_table(struct binaries *binaries, struct binary *binary)
{
	__cleanup_free struct kflame_table *table = binary->job.table;
	auto ids = binary->unbound_ids;

	memset(&binary->unbound_ids, 0, sizeof(binary->unbound_ids));
	binaries->nr_compiling--;
	binary->table_state = send_table(binaries->client, binary->table_key, table) ?
				      TABLE_REJECTED :
				      TABLE_LOADED;
	binaries->table_limit_reached |= binary->table_state == TABLE_REJECTED;
	array_for_each(id, &ids)
		bind_table(binaries, binary, *id);
	array_deinit(&ids);
}

void binaries_load_tables(struct binaries *binaries, bool wait_for_all)
{
	struct pollfd poll_fd = { binaries->compiler.done_fd, POLLIN };
	struct compile_job *job;

	do {
		while ((job = table_compiler_get_finished(&binaries->compiler)))
			load_table(binaries, (struct binary *)job);
	} while (wait_for_all && binaries->nr_compiling && poll(&poll_fd, 1, -1));
}

void binaries_transfer_held_files(struct binaries *binaries, held_files *held)
{
	array_for_each(entry, &binaries->entries) {
		struct binary *binary = *entry, info;

		if (binary->object == NO_OBJECT)
			continue;
		/* The file may have been replaced since it was read. */
		if (needs_held_fd(binaries, binary)) {
			binary->held_fd = open_mapped_file(binaries->client, binary->id, &info);
			binaries->nr_held += binary->held_fd >= 0;
		}
		if (binary->held_fd >= 0)
			*array_push(held) = (struct held_file){ binary->object, binary->held_fd };
		binary->held_fd = -1;
	}
}

bool binaries_read_code(struct binaries *binaries, u64 raw_frame, __u64 *value)
{
	u32 id = kflame_get_frame_id(raw_frame);
	auto file = &binaries->code_files[id % MAX_OPEN_CODE_FILES];
	struct binary info;

	if (file->id != id) {
		close_pointee(&file->fd);
		file->id = id;
		file->fd = open_mapped_file(binaries->client, id, &info);
		/* The module may release a file before its last process's samples are read. */
		if (file->fd < 0)
			file->fd = open_by_path(binaries_get(binaries, id), O_RDONLY | O_NONBLOCK);
	}
	return pread(file->fd, value, sizeof(*value), (off_t)kflame_get_frame_offset(raw_frame)) ==
	       sizeof(*value);
}

void binaries_close_code(struct binaries *binaries)
{
	for (size_t i = 0; i < MAX_OPEN_CODE_FILES; i++) {
		close_pointee(&binaries->code_files[i].fd);
		binaries->code_files[i].id = 0;
		binaries->code_files[i].fd = -1;
	}
}

int binaries_init(struct binaries *binaries, struct netlink_client *client)
{
	*binaries = (struct binaries){ .client = client };
	for (size_t i = 0; i < MAX_OPEN_CODE_FILES; i++)
		binaries->code_files[i].fd = -1;
	elf_version(EV_CURRENT);
	return table_compiler_init(&binaries->compiler);
}

void binaries_deinit(struct binaries *binaries)
{
	table_compiler_deinit(&binaries->compiler);
	binaries_close_code(binaries);
	array_for_each(entry, &binaries->entries) {
		struct binary *binary = *entry;

		array_deinit(&binary->unbound_ids);
		close_pointee(&binary->held_fd);
		symtab_destroy(binary->symtab);
		cfi_destroy(binary->cfi);
		free(binary->path);
		free(binary);
	}
	array_deinit(&binaries->by_id);
	array_deinit(&binaries->entries);
}
