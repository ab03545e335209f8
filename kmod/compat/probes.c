// SPDX-License-Identifier: GPL-2.0-or-later
/* Feature tests. Kbuild.include compiles each section separately, and links none of them. */

#ifdef PROBE_HRTIMER_SETUP
#include <linux/hrtimer.h>
void *probe = hrtimer_setup;
#endif

#ifdef PROBE_VM_FLAGS_CLEAR
#include <linux/mm.h>
void *probe = vm_flags_clear;
#endif

#ifdef PROBE_FILE_USER_PATH
#include <linux/fs.h>
void *probe = file_user_path;
#endif

#ifdef PROBE_INODE_GET_CTIME
#include <linux/fs.h>
void *probe = inode_get_ctime;
#endif

#ifdef PROBE_INODE_GET_MTIME
#include <linux/fs.h>
void *probe = inode_get_mtime;
#endif

#ifdef PROBE_MODULE_MEM
#include <linux/module.h>
int probe = MOD_INIT_TEXT;
#endif

#ifdef PROBE_UPROBE_HANDLE
#include <linux/uprobes.h>
void *probe = uprobe_unregister_sync;
#endif

#ifdef PROBE_UPROBE_DATA
#include <linux/uprobes.h>
int handler(struct uprobe_consumer *consumer, struct pt_regs *regs, __u64 *data);
struct uprobe_consumer probe = { .handler = handler };
#endif

#ifdef PROBE_APIC_STATIC_CALLS
#include <linux/smp.h>
#include <asm/apic.h>
void *probe = __apic_send_IPI_mask;
#endif

#ifdef PROBE_U64_CLONE_FLAGS
#include <linux/sched.h>
#include <trace/events/task.h>
void (*probe)(void (*)(void *, struct task_struct *, u64)) = check_trace_callback_type_task_newtask;
#endif

#ifdef PROBE_SET_FS
#include <linux/uaccess.h>
void test_feature(void);
void test_feature(void)
{
	set_fs(get_fs());
}
#endif

#ifdef PROBE_MAPLE_TREE
#include <linux/mm_types.h>
int probe = offsetof(struct mm_struct, mm_mt);
#endif

#ifdef PROBE_VMA_LOOKUP
#include <linux/mm.h>
void *probe = vma_lookup;
#endif

#ifdef PROBE_FOLL_NOFAULT
#include <linux/mm.h>
int probe = FOLL_NOFAULT;
#endif

#ifdef PROBE_PAGES_BULK
#include <linux/gfp.h>
void *probe = __alloc_pages_bulk;
#endif

#ifdef PROBE_CPU_DYING
#include <linux/cpumask.h>
void *probe = cpu_dying;
#endif

#ifdef PROBE_CGROUP_GET_FROM_ID
#include <linux/cgroup.h>
void *probe = cgroup_get_from_id;
#endif

#ifdef PROBE_NLA_STRSCPY
#include <net/netlink.h>
void *probe = nla_strscpy;
#endif

#ifdef PROBE_GET_KRETPROBE
#include <linux/kprobes.h>
void *probe = get_kretprobe;
#endif

#ifdef PROBE_KRETPROBE_FIND_RET_ADDR
#include <linux/kprobes.h>
void *probe = kretprobe_find_ret_addr;
#endif

#ifdef PROBE_FTRACE_REGS
#include <linux/ftrace.h>
void *probe = ftrace_get_regs;
#endif

#ifdef PROBE_TASK_STATE_RENAMED
#include <linux/sched.h>
int probe = offsetof(struct task_struct, __state);
#endif

#ifdef PROBE_SWITCH_PREV_STATE
#include <linux/mm.h>
#include <trace/events/sched.h>
void handler(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state);
void (*probe)(typeof(handler) *) = check_trace_callback_type_sched_switch;
#endif

#ifdef PROBE_CONTENTION_TRACEPOINTS
#include <linux/sched.h>
#include <trace/events/lock.h>
int probe = LCB_F_MUTEX;
#endif

#ifdef PROBE_BIO_BDEV
#include <linux/blk_types.h>
int probe = offsetof(struct bio, bi_bdev);
#endif

#ifdef PROBE_DM_SUBMIT_BIO_REMAP
#include <linux/device-mapper.h>
void *probe = dm_submit_bio_remap;
#endif

#ifdef PROBE_PART_DEVT
#include <linux/blkdev.h>
void *probe = part_devt;
#endif

#ifdef PROBE_DISKSEQ
#include <linux/blkdev.h>
int probe = offsetof(struct gendisk, diskseq);
#endif

#ifdef PROBE_BIO_TRACEPOINT_QUEUE
#include <trace/events/block.h>
void handler(void *data, struct request_queue *queue, struct bio *bio);
void (*probe)(typeof(handler) *) = check_trace_callback_type_block_bio_queue;
#endif

#ifdef PROBE_RQ_ISSUE_QUEUE
#include <trace/events/block.h>
void handler(void *data, struct request_queue *queue, struct request *request);
void (*probe)(typeof(handler) *) = check_trace_callback_type_block_rq_issue;
#endif

#ifdef PROBE_RQ_COMPLETE_ERRNO
#include <trace/events/block.h>
void handler(void *data, struct request *request, int error, unsigned int bytes);
void (*probe)(typeof(handler) *) = check_trace_callback_type_block_rq_complete;
#endif

#ifdef PROBE_DIRTY_FOLIO_TRACEPOINT
#include <trace/events/writeback.h>
void *probe = check_trace_callback_type_writeback_dirty_folio;
#endif

#ifdef PROBE_KMALLOC_NODE_TRACEPOINT
#include <linux/slab.h>
#include <trace/events/kmem.h>
void *probe = check_trace_callback_type_kmalloc_node;
#endif

#ifdef PROBE_KMALLOC_TRACEPOINT_CACHE
#include <linux/slab.h>
#include <trace/events/kmem.h>
void handler(void *data, unsigned long caller, const void *block, struct kmem_cache *cache,
	     size_t requested, size_t allocated, gfp_t flags);
void (*probe)(typeof(handler) *) = check_trace_callback_type_kmalloc;
#endif

#ifdef PROBE_CACHE_FREE_NAME
#include <linux/slab.h>
#include <trace/events/kmem.h>
void handler(void *data, unsigned long caller, const void *block, const char *name);
void (*probe)(typeof(handler) *) = check_trace_callback_type_kmem_cache_free;
#endif

#ifdef PROBE_KPROBE_FAULT_HANDLER
#include <linux/kprobes.h>
kprobe_fault_handler_t probe;
#endif

#ifdef PROBE_BUILDID_HEADER
#include <linux/buildid.h>
int probe = BUILD_ID_SIZE_MAX;
#endif
