// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Netlink commands for the objects that samples refer to: files, unwind tables, kernel symbols and
 * cgroups.
 */
#include <linux/file.h>
#include <linux/namei.h>
#include <linux/slab.h>

#include "netlink.h"
#include "session.h"
#include "ksym/kernel_text.h"

int kf_netlink_add_file(struct kf_request *request)
{
	struct file *file = fget(nla_get_u32(request->attrs[KFLAME_ATTR_FD]));
	int id;

	if (!file)
		return -EBADF;
	id = kf_files_add(&request->session->tracker, file);
	fput(file);
	return id < 0 ? id : nla_put_u32(request->reply, KFLAME_ATTR_ID, id);
}

static int put_path(struct kf_request *request, const struct path *path)
{
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL), *name;
	int err;

	if (!buffer)
		return -ENOMEM;
	name = d_path(path, buffer, PATH_MAX);
	err = nla_put_string(request->reply, KFLAME_ATTR_PATH, IS_ERR(name) ? "" : name);
	kfree(buffer);
	return err;
}

/*
 * Open @path read-only for the sender of @request. Returns NULL on failure or without permission.
 * dentry_open() checks neither the file's mode nor that of its parent directories.
 */
static struct file *open_for_sender(struct kf_request *request, const struct path *path)
{
	struct file *file;

	if (!netlink_capable(request->skb, CAP_DAC_READ_SEARCH) || path_permission(path, MAY_READ))
		return NULL;
	file = dentry_open(path, O_RDONLY | O_LARGEFILE | O_NONBLOCK, current_cred());
	return IS_ERR(file) ? NULL : file;
}

/*
 * Add the device and inode numbers of @path, so that a sender that has to open the file by name can
 * verify that it has opened the same file.
 */
static int put_file_identity(struct kf_request *request, const struct path *path)
{
	struct kstat stat;

	if (vfs_getattr(path, &stat, STATX_INO, AT_STATX_DONT_SYNC))
		return 0;
	return kf_request_put_u64(request, KFLAME_ATTR_DEVICE, huge_encode_dev(stat.dev)) ?:
		       kf_request_put_u64(request, KFLAME_ATTR_INODE, stat.ino);
}

int kf_netlink_get_file(struct kf_request *request)
{
	struct kf_file_info info;
	int err;

	err = kf_files_get_info(&request->session->tracker,
				nla_get_u32(request->attrs[KFLAME_ATTR_ID]), &info);
	if (err)
		return err;
	request->file = open_for_sender(request, &info.path);
	err = put_path(request, &info.path) ?: put_file_identity(request, &info.path);
	path_put(&info.path);
	if (err || kf_request_put_u64(request, KFLAME_ATTR_SIZE, info.size) ||
	    kf_request_put_u64(request, KFLAME_ATTR_MTIME, info.mtime))
		return err ?: -EMSGSIZE;
	return 0;
}

static int put_symbol(struct kf_request *request, const struct kf_symbol *symbol)
{
	if (symbol->module[0] && nla_put_string(request->reply, KFLAME_ATTR_PATH, symbol->module))
		return -EMSGSIZE;
	if (symbol->enables_irqs && nla_put_flag(request->reply, KFLAME_ATTR_ENABLES_IRQS))
		return -EMSGSIZE;
	if (symbol->build_id_size &&
	    nla_put(request->reply, KFLAME_ATTR_DATA, symbol->build_id_size, symbol->build_id))
		return -EMSGSIZE;
	if (symbol->name[0] && (nla_put_string(request->reply, KFLAME_ATTR_NAME, symbol->name) ||
				kf_request_put_u64(request, KFLAME_ATTR_FRAME, symbol->frame) ||
				kf_request_put_u64(request, KFLAME_ATTR_SIZE, symbol->size)))
		return -EMSGSIZE;
	return 0;
}

/* Add the symbols of @nr_frames @frames, which may be unaligned, until the reply is full. */
static void put_symbols(struct kf_request *request, const void *frames, unsigned int nr_frames,
			struct kf_symbol *symbol)
{
	unsigned int i;

	for (i = 0; i < nr_frames; i++) {
		struct nlattr *entry = nla_nest_start(request->reply, i + 1);
		u64 frame;

		memcpy(&frame, frames + i * sizeof(frame), sizeof(frame));
		kf_text_get_symbol(frame, symbol);
		if (!entry || put_symbol(request, symbol)) {
			nla_nest_cancel(request->reply, entry);
			return;
		}
		nla_nest_end(request->reply, entry);
	}
}

int kf_netlink_get_symbols(struct kf_request *request)
{
	const struct nlattr *frames = request->attrs[KFLAME_ATTR_DATA];
	unsigned int nr_frames = nla_len(frames) / sizeof(u64);
	struct kf_symbol *symbol;
	struct nlattr *list;

	if (nla_len(frames) % sizeof(u64) || nr_frames > KFLAME_MAX_SYMBOL_FRAMES) {
		NL_SET_ERR_MSG_ATTR(request->extack, frames,
				    "DATA must have at most KFLAME_MAX_SYMBOL_FRAMES whole frames");
		return -EINVAL;
	}
	if (!kf_request_may_see_kernel(request)) {
		NL_SET_ERR_MSG(request->extack,
			       "kernel symbols require CAP_SYSLOG and no kernel lockdown");
		return -EPERM;
	}
	list = nla_nest_start(request->reply, KFLAME_ATTR_SYMBOLS);
	if (!list)
		return -EMSGSIZE;
	symbol = kmalloc(sizeof(*symbol), GFP_KERNEL);
	if (!symbol)
		return -ENOMEM;
	put_symbols(request, nla_data(frames), nr_frames, symbol);
	kfree(symbol);
	nla_nest_end(request->reply, list);
	return 0;
}

int kf_netlink_get_cgroup(struct kf_request *request)
{
	char *path = kmalloc(PATH_MAX, GFP_KERNEL);
	int err;

	if (!path)
		return -ENOMEM;
	err = kf_get_cgroup_path(nla_get_u64(request->attrs[KFLAME_ATTR_CGROUP]), path, PATH_MAX);
	if (!err)
		err = nla_put_string(request->reply, KFLAME_ATTR_PATH, path);
	kfree(path);
	return err;
}

int kf_netlink_load_table(struct kf_request *request)
{
	struct kf_table_chunk chunk = {
		.key = nla_get_u32(request->attrs[KFLAME_ATTR_KEY]),
		.total_size = nla_get_u64(request->attrs[KFLAME_ATTR_SIZE]),
		.offset = nla_get_u64(request->attrs[KFLAME_ATTR_OFFSET]),
		.data = nla_data(request->attrs[KFLAME_ATTR_DATA]),
		.size = nla_len(request->attrs[KFLAME_ATTR_DATA]),
	};

	return kf_tables_load(&request->session->tracker, &chunk, request->extack);
}

int kf_netlink_bind_table(struct kf_request *request)
{
	return kf_files_bind_table(&request->session->tracker,
				   nla_get_u32(request->attrs[KFLAME_ATTR_ID]),
				   nla_get_u32(request->attrs[KFLAME_ATTR_KEY]));
}
