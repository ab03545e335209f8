// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of mapped files: their IDs, their lifetime and their unwind tables. */
#include <linux/file.h>
#include <linux/slab.h>

#include "compat/fs.h"
#include "track/tracker.h"

/* How long a file is retained after its last mapping, in sweeps of half a second. */
#define IDLE_SWEEPS 3
#define IDLE_SWEEPS_STACK_COPY 10
#define IDLE_SWEEPS_SAMPLED 120

#define MAX_FILES (1U << 18) /* maximum number of files tracked at once */

static_assert(sizeof(struct kf_file) <= KF_POOL_NODE_SIZE);

static void set_file_identity(struct kf_file *file, const struct inode *inode)
{
	file->inode = inode;
	file->size = i_size_read(inode);
	file->ctime = timespec64_to_ktime(inode_get_ctime(inode));
	file->mtime = timespec64_to_ktime(inode_get_mtime(inode));
}

static unsigned long get_hash_key(const struct kf_file *file)
{
	return (unsigned long)file->inode + file->ctime + file->size;
}

static struct kf_file *get_existing_file(struct kf_files *files, const struct kf_file *identity)
{
	struct kf_file *file;

	hash_for_each_possible(files->by_inode, file, by_inode, get_hash_key(identity)) {
		if (file->inode == identity->inode && file->size == identity->size &&
		    file->ctime == identity->ctime) {
			atomic_inc(&file->users);
			file->idle_sweeps = 0;
			return file;
		}
	}
	return NULL;
}

static struct kf_file *insert_file(struct kf_files *files, struct kf_file *file,
				   struct file *open_file)
{
	if (files->next_id > KFLAME_MAX_ID || files->count == MAX_FILES)
		return NULL;
	files->count++;
	file->id = files->next_id++;
	file->open_file = get_file(open_file);
	atomic_set(&file->users, 1);
	hash_add(files->by_inode, &file->by_inode, get_hash_key(file));
	hash_add_rcu(files->by_id, &file->by_id, file->id);
	return file;
}

struct kf_file *kf_files_get(struct kf_tracker *tracker, struct file *open_file,
			     const struct inode *inode)
{
	struct kf_file *new_file = kf_tracker_alloc_node(tracker), *file;
	unsigned long flags;

	if (!new_file)
		return NULL;
	set_file_identity(new_file, inode);
	raw_spin_lock_irqsave(&tracker->lock, flags);
	file = get_existing_file(&tracker->files, new_file) ?:
		       insert_file(&tracker->files, new_file, open_file);
	raw_spin_unlock_irqrestore(&tracker->lock, flags);
	if (file != new_file)
		kf_pool_put(&tracker->pool, new_file);
	if (!file)
		atomic_long_inc(&tracker->nr_missed);
	return file;
}

int kf_files_add(struct kf_tracker *tracker, struct file *open_file)
{
	struct kf_file *file;
	int id;

	if (!S_ISREG(file_inode(open_file)->i_mode))
		return -EINVAL;
	/* On overlayfs, mappings use the underlying inode. */
	file = kf_files_get(tracker, open_file, d_real_inode(open_file->f_path.dentry));
	if (!file)
		return -ENOMEM;
	id = file->id;
	WRITE_ONCE(file->is_preloaded, true);
	kf_file_put(file);
	return id;
}

static struct kf_file *find_file_by_id(struct kf_tracker *tracker, u32 id)
{
	struct kf_file *file;

	hash_for_each_possible_rcu(tracker->files.by_id, file, by_id, id,
				   lockdep_is_held(&tracker->mutex)) {
		if (file->id == id)
			return file;
	}
	return NULL;
}

static void replace_open_file_with_path(struct kf_file *file)
{
	if (!file->open_file)
		return;
	file->path = *file_user_path(file->open_file);
	path_get(&file->path);
	fput(file->open_file);
	file->open_file = NULL;
}

int kf_files_get_info(struct kf_tracker *tracker, u32 id, struct kf_file_info *info)
{
	struct kf_file *file;

	mutex_lock(&tracker->mutex);
	file = find_file_by_id(tracker, id);
	if (file) {
		replace_open_file_with_path(file);
		file->was_queried = true;
		*info = (struct kf_file_info){ file->path, file->size, file->mtime };
		path_get(&info->path);
	}
	mutex_unlock(&tracker->mutex);
	return file ? 0 : -ENOENT;
}

static int bind_table(struct kf_tracker *tracker, struct kf_file *file, u32 key)
{
	struct kf_table *table;

	if (!file)
		return -ENOENT;
	if (rcu_access_pointer(file->table))
		return -EEXIST;
	table = kf_tables_get(&tracker->tables, key);
	if (!table)
		return -ENOKEY;
	rcu_assign_pointer(file->table, table);
	return 0;
}

int kf_files_bind_table(struct kf_tracker *tracker, u32 id, u32 key)
{
	int err;

	mutex_lock(&tracker->mutex);
	err = bind_table(tracker,
			 id == KFLAME_ID_VDSO ? &tracker->files.vdso : find_file_by_id(tracker, id),
			 key);
	mutex_unlock(&tracker->mutex);
	return err;
}

static unsigned int get_max_idle_sweeps(const struct kf_file *file)
{
	if (READ_ONCE(file->is_preloaded) && !READ_ONCE(file->was_sampled))
		return IDLE_SWEEPS_SAMPLED;
	if (file->was_queried)
		return IDLE_SWEEPS;
	if (READ_ONCE(file->was_sampled))
		return IDLE_SWEEPS_SAMPLED;
	return READ_ONCE(file->in_stack_copy) ? IDLE_SWEEPS_STACK_COPY : IDLE_SWEEPS;
}

/*
 * Unhash @file if it has been unused for long enough, and return whether it was unhashed. Mappings
 * drop their references only after a grace period, so no sampler can hold a file without users.
 */
static bool unlink_file_if_idle(struct kf_tracker *tracker, struct kf_file *file)
{
	bool is_idle;

	if (atomic_read_acquire(&file->users)) {
		WRITE_ONCE(file->is_preloaded, false);
		return false;
	}
	raw_spin_lock_irq(&tracker->lock);
	is_idle = !atomic_read(&file->users) && ++file->idle_sweeps >= get_max_idle_sweeps(file);
	if (is_idle) {
		tracker->files.count--;
		hash_del(&file->by_inode);
		hash_del_rcu(&file->by_id);
	}
	raw_spin_unlock_irq(&tracker->lock);
	return is_idle;
}

static void destroy_file(struct kf_file *file)
{
	kf_table_put(rcu_dereference_protected(file->table, true));
	if (file->open_file)
		fput(file->open_file);
	else
		path_put(&file->path);
	kfree(file);
}

void kf_files_sweep(struct kf_tracker *tracker)
{
	struct kf_files *files = &tracker->files;
	struct hlist_node *next;
	struct kf_file *file;
	unsigned int bucket;
	HLIST_HEAD(idle_files);

	/* Sweeps that kf_tracker_kick() requests must not age the files faster. */
	if (time_before(jiffies, files->last_sweep_time + HZ / 2))
		return;
	files->last_sweep_time = jiffies;
	for (bucket = 0; bucket < HASH_SIZE(files->by_id); bucket++) {
		hlist_for_each_entry_rcu(file, &files->by_id[bucket], by_id,
					 lockdep_is_held(&tracker->mutex)) {
			if (unlink_file_if_idle(tracker, file))
				hlist_add_head(&file->by_inode, &idle_files);
			else
				replace_open_file_with_path(file);
		}
	}
	hlist_for_each_entry_safe(file, next, &idle_files, by_inode)
		destroy_file(file);
}

void kf_files_init(struct kf_files *files)
{
	files->vdso.id = KFLAME_ID_VDSO;
	files->next_id = KFLAME_FIRST_ID;
	files->last_sweep_time = jiffies;
}

void kf_files_deinit(struct kf_files *files)
{
	struct hlist_node *next;
	struct kf_file *file;
	unsigned int bucket;

	hash_for_each_safe(files->by_id, bucket, next, file, by_id) {
		destroy_file(file);
		cond_resched();
	}
}
