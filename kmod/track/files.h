/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that targets execute. Each is pinned while it is mapped, and for a while after. */
#ifndef KF_TRACK_FILES_H
#define KF_TRACK_FILES_H

#include <linux/hashtable.h>
#include <linux/path.h>

struct kf_tracker;

struct kf_file {
	u32 id;
	atomic_t users; /* number of mappings that refer to the file */
	struct kf_table __rcu *table; /* NULL until userspace binds an unwind table */
	bool was_sampled; /* a sample has a frame in the file */
	bool in_stack_copy; /* a stack copy points into the file, so userspace may query it */
	bool is_preloaded; /* added by userspace for a command that has not mapped it yet */
	bool was_queried; /* userspace has sent KFLAME_CMD_GET_FILE for it */
	u16 idle_sweeps; /* consecutive sweeps without users */

	/* The file's identity. A modified file gets a new struct kf_file. */
	const struct inode *inode;
	u64 size;
	u64 ctime;
	u64 mtime;

	/*
	 * Probes can pin only the open file, which would keep its file locks held. The sweep
	 * replaces that reference with one to @path.
	 */
	struct file *open_file;
	struct path path;

	struct hlist_node by_inode;
	struct hlist_node by_id;
};

struct kf_files {
	DECLARE_HASHTABLE(by_inode, 10);
	DECLARE_HASHTABLE(by_id, 8);
	struct kf_file vdso;
	u32 next_id;
	u32 count;
	unsigned long last_sweep_time; /* in jiffies */
};

struct kf_file_info {
	struct path path; /* the caller must call path_put() */
	u64 size;
	u64 mtime;
};

void kf_files_init(struct kf_files *files);
void kf_files_deinit(struct kf_files *files);
/* Free the files that have been unused for long enough. Requires @tracker->mutex. */
void kf_files_sweep(struct kf_tracker *tracker);

/*
 * Find or create the entry for @open_file, whose mappings use @inode. Returns a reference, or NULL
 * if memory, IDs or entries have run out. Safe in probes.
 */
struct kf_file *kf_files_get(struct kf_tracker *tracker, struct file *open_file,
			     const struct inode *inode);

static inline struct kf_file *kf_files_get_vdso(struct kf_files *files)
{
	atomic_inc(&files->vdso.users);
	return &files->vdso;
}

/* Drop a reference to @file, which may be NULL. */
static inline void kf_file_put(struct kf_file *file)
{
	if (!file)
		return;
	smp_mb__before_atomic(); /* the sweep may free @file after the decrement */
	atomic_dec(&file->users);
}

/*
 * Mark @file, which may be NULL, as sampled, so that it is retained for userspace to query. Returns
 * whether it was unmarked before.
 */
static inline bool kf_file_mark_sampled(struct kf_file *file)
{
	if (likely(!file || READ_ONCE(file->was_sampled)))
		return false;
	WRITE_ONCE(file->was_sampled, true);
	return true;
}

/* Add @open_file before it is mapped. Returns its ID or a negative errno. Sleeps. */
int kf_files_add(struct kf_tracker *tracker, struct file *open_file);
/* Fill in @info for the file @id. Returns 0 or -ENOENT. Sleeps. */
int kf_files_get_info(struct kf_tracker *tracker, u32 id, struct kf_file_info *info);
/*
 * Bind the unwind table @key to the file @id. Returns 0, -ENOENT for an unknown file, -EEXIST if it
 * already has a table, or -ENOKEY for an unknown table. Sleeps.
 */
int kf_files_bind_table(struct kf_tracker *tracker, u32 id, u32 key);

#endif
