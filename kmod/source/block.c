// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The block I/O source: one span per request. A worker often issues the request, so the stack is
 * recorded earlier, when the submitter allocates a request for its bio. The span's key is that bio
 * until the request is issued, and then the request.
 *
 * A bio-based disk (dm, md, zram) has no requests, so each of its bios counts as one. The bios that
 * its driver remaps to other disks are flagged, so that userspace can count their bytes once.
 */
#include "compat/block.h"
#include "compat/block_trace.h"
#include "source/block_stats.h"
#include "source/lib/span.h"
#include "ksym/kernel_text.h"

#define NR_INFLIGHT_SLOTS (1U << 16)

struct block_request_info {
	u64 id; /* the span's ID, which must be first */
	u64 begin_time; /* in nanoseconds */
	u64 issue_time; /* in nanoseconds */
	u32 bytes;
	u16 op; /* enum kflame_block_op */
	u16 flags; /* enum kflame_block_flags */
	char disk[DISK_NAME_LEN];
};

struct block_source {
	struct kf_spans spans;
	struct kf_inflight_table remapped_bios; /* a set: the values are empty */
	/* A bio has been remapped, or has begun a span on a bio-based disk. */
	bool has_bio_keys;
	struct kf_block_stats stats;
};

/*
 * Return the key of @bio on a bio-based disk. It differs from the bio's address, which is its key
 * if the driver passes the same bio on to a request-based disk.
 */
static unsigned long get_bio_based_key(const struct bio *bio)
{
	return (unsigned long)bio | 2;
}

static u32 get_block_op(const struct bio *bio)
{
	switch (bio_op(bio)) {
	case REQ_OP_READ:
		return KFLAME_BLOCK_READ;
	case REQ_OP_WRITE:
	case REQ_OP_ZONE_APPEND:
		return bio->bi_iter.bi_size ? KFLAME_BLOCK_WRITE : KFLAME_BLOCK_FLUSH;
	case REQ_OP_DISCARD:
	case REQ_OP_SECURE_ERASE:
		return KFLAME_BLOCK_DISCARD;
	default:
		return KFLAME_BLOCK_OTHER;
	}
}

static unsigned long *find_remapped_bio(const struct block_source *source, const void *bio)
{
	return bio ? kf_inflight_find(&source->remapped_bios, (unsigned long)bio) : NULL;
}

/* The front part of a split bio has the original in bi_private. */
static bool is_remapped_bio(const struct block_source *source, const struct bio *bio)
{
	return READ_ONCE(source->has_bio_keys) &&
	       (find_remapped_bio(source, bio) || find_remapped_bio(source, bio->bi_private));
}

static void enable_bio_keys(struct block_source *source)
{
	if (!READ_ONCE(source->has_bio_keys))
		WRITE_ONCE(source->has_bio_keys, true);
}

static void begin_request_span(struct block_source *source, unsigned long key,
			       const struct bio *bio, const struct kf_call_site *site)
{
	struct block_request_info *info = kf_span_begin(&source->spans, key, site, 0);

	if (!info)
		return;
	/* A flush is issued to the device in another request, so its device time starts here. */
	info->begin_time = ktime_get_mono_fast_ns();
	info->issue_time = info->begin_time;
	info->bytes = bio->bi_iter.bi_size;
	info->op = get_block_op(bio);
	info->flags = is_remapped_bio(source, bio) ? KFLAME_BLOCK_REMAPPED : 0;
	strscpy(info->disk, kf_bio_get_disk(bio)->disk_name, sizeof(info->disk));
}

static void end_request_span(struct kf_spans *spans, unsigned long *slot, blk_status_t status,
			     u32 flags)
{
	const struct block_request_info *info = kf_inflight_get_value(&spans->table, slot);
	struct kflame_block fields = {
		.span.type = KFLAME_FIELDS_BLOCK,
		.queue_time = kf_get_elapsed_ns(info->begin_time, info->issue_time),
		.bytes = info->bytes,
		.op = info->op,
		.failed = status != BLK_STS_OK,
		.flags = info->flags | flags,
	};

	strscpy(fields.disk, info->disk, sizeof(fields.disk));
	kf_span_end_slot(spans, slot, kf_get_elapsed_ns(info->issue_time, ktime_get_mono_fast_ns()),
			 &fields.span, sizeof(fields));
}

static bool samples_all_tasks(const struct kf_event *event)
{
	return event->session->tracker.flags & KFLAME_ALL_TASKS;
}

static void handle_writeback_dirty(void *data, size_t size, struct address_space *mapping)
{
	struct kf_event *event = data;
	struct block_source *source = event->data;

	preempt_disable_notrace();
	if (!samples_all_tasks(event) && kf_event_selects_current(event))
		kf_block_stats_add_dirty(&source->stats, size, mapping);
	preempt_enable_notrace();
}

KF_DEFINE_DIRTY_PROBE(on_writeback_dirty, handle_writeback_dirty)

static void add_remapped_bio(struct block_source *source, const struct bio *bio)
{
	if (find_remapped_bio(source, bio))
		return;
	enable_bio_keys(source);
	kf_inflight_add(&source->remapped_bios, (unsigned long)bio);
}

/* @from is the bio's own device when only a partition offset is added. */
static void handle_bio_remap(void *data, struct bio *bio, dev_t from)
{
	struct kf_event *event = data;
	struct block_source *source = event->data;

	preempt_disable_notrace();
	if (from != kf_bio_get_device(bio) && kf_event_selects_current(event))
		add_remapped_bio(source, bio);
	preempt_enable_notrace();
}

KF_DEFINE_BIO_REMAP_PROBE(on_bio_remap, handle_bio_remap)

/*
 * Return whether a stacking driver submits @bio on behalf of another bio. Not all such drivers
 * trigger block_bio_remap.
 */
static bool is_from_stacked_driver(const struct bio *bio)
{
	if (!kf_dm_threads_trace_remaps() && current->flags & PF_KTHREAD &&
	    (kf_text_is_in_module((unsigned long)bio->bi_end_io, "dm_") ||
	     str_has_prefix(current->comm, "dmcrypt_write")))
		return true;
	return current->bio_list;
}

static __always_inline void handle_bio_queue(void *data, struct bio *bio)
{
	struct kf_event *event = data;
	struct block_source *source = event->data;

	preempt_disable_notrace();
	if (!kf_event_selects_current(event)) {
		if (current->flags & PF_KTHREAD)
			kf_block_stats_add_bio(&source->stats, bio, get_block_op(bio));
		goto out;
	}
	if (is_from_stacked_driver(bio))
		add_remapped_bio(source, bio);
	if (!samples_all_tasks(event) && !is_remapped_bio(source, bio))
		kf_block_stats_subtract_writeback(&source->stats, bio);
	if (!queue_is_mq(kf_bio_get_disk(bio)->queue)) {
		enable_bio_keys(source);
		kf_span_end(&source->spans, get_bio_based_key(bio));
		begin_request_span(source, get_bio_based_key(bio), bio, &KF_CALL_SITE);
	}
out:
	preempt_enable_notrace();
}

KF_DEFINE_BIO_QUEUE_PROBE(on_bio_queue, handle_bio_queue)

static __always_inline void handle_getrq(void *data, struct bio *bio)
{
	struct kf_event *event = data;

	preempt_disable_notrace();
	kf_span_end(event->data, (unsigned long)bio);
	if (kf_event_selects_current(event))
		begin_request_span(event->data, (unsigned long)bio, bio, &KF_CALL_SITE);
	preempt_enable_notrace();
}

KF_DEFINE_GETRQ_PROBE(on_getrq, handle_getrq)

/* Change the key of the span in @old_slot from its bio to @request, which is being issued. */
static void move_span_to_request(struct kf_spans *spans, unsigned long *old_slot,
				 struct request *request)
{
	unsigned long *new_slot = kf_inflight_add(&spans->table, (unsigned long)request);
	struct block_request_info *info;

	if (!new_slot) {
		kf_event_add_skipped(spans->event, 1);
		kf_span_end_slot(spans, old_slot, 0, NULL, 0);
		return;
	}
	info = kf_inflight_get_value(&spans->table, new_slot);
	*info = *(struct block_request_info *)kf_inflight_get_value(&spans->table, old_slot);
	info->issue_time = ktime_get_mono_fast_ns();
	info->bytes = blk_rq_bytes(request);
	kf_inflight_remove(old_slot);
}

/*
 * Of merged requests, the first span represents all, and the others end. A request that is issued
 * again keeps its span unchanged.
 */
static void handle_rq_issue(void *data, struct request *request)
{
	struct kf_spans *spans = ((struct kf_event *)data)->data;
	unsigned long *slot;
	bool moved = false;
	struct bio *bio;

	preempt_disable_notrace();
	__rq_for_each_bio(bio, request) {
		slot = kf_inflight_find(&spans->table, (unsigned long)bio);
		if (!slot)
			continue;
		if (moved) {
			kf_span_end_slot(spans, slot, 0, NULL, 0);
			continue;
		}
		kf_span_end(spans, (unsigned long)request);
		move_span_to_request(spans, slot, request);
		moved = true;
	}
	preempt_enable_notrace();
}

KF_DEFINE_RQ_ISSUE_PROBE(on_rq_issue, handle_rq_issue)

static void complete_bio_span(struct block_source *source, const struct bio *bio,
			      blk_status_t status)
{
	unsigned long *slot = find_remapped_bio(source, bio);

	if (slot)
		kf_inflight_remove(slot);
	slot = kf_inflight_find(&source->spans.table, get_bio_based_key(bio));
	if (slot)
		end_request_span(&source->spans, slot, status, 0);
}

static void on_bio_complete(void *data, struct request_queue *queue, struct bio *bio)
{
	struct block_source *source = ((struct kf_event *)data)->data;

	preempt_disable_notrace();
	if (READ_ONCE(source->has_bio_keys))
		complete_bio_span(source, bio, bio->bi_status);
	preempt_enable_notrace();
}

/* Complete the bios in the first @bytes of @request, which never trigger block_bio_complete. */
static void complete_request_bios(struct block_source *source, const struct request *request,
				  blk_status_t status, unsigned int bytes)
{
	const struct bio *bio;

	for (bio = request->bio; bio && bio->bi_iter.bi_size <= bytes; bio = bio->bi_next) {
		bytes -= bio->bi_iter.bi_size;
		complete_bio_span(source, bio, status);
	}
}

static void handle_rq_complete(void *data, struct request *request, blk_status_t status,
			       unsigned int bytes)
{
	struct block_source *source = ((struct kf_event *)data)->data;
	struct kf_spans *spans = &source->spans;
	unsigned long *slot;

	preempt_disable_notrace();
	if (bytes >= blk_rq_bytes(request)) {
		slot = kf_inflight_find(&spans->table, (unsigned long)request);
		if (!slot && request->bio)
			slot = kf_inflight_find(&spans->table, (unsigned long)request->bio);
		if (slot)
			end_request_span(spans, slot, status, 0);
	}
	if (READ_ONCE(source->has_bio_keys))
		complete_request_bios(source, request, status, bytes);
	preempt_enable_notrace();
}

KF_DEFINE_RQ_COMPLETE_PROBE(on_rq_complete, handle_rq_complete)

static const struct kf_tracepoint_probe probes[] = {
	KF_TRACEPOINT_PROBE(block_rq_complete, on_rq_complete),
	KF_TRACEPOINT_PROBE(block_bio_complete, on_bio_complete),
	KF_TRACEPOINT_PROBE(block_rq_issue, on_rq_issue),
	KF_TRACEPOINT_PROBE(block_bio_remap, on_bio_remap),
	KF_TRACEPOINT_PROBE(block_getrq, on_getrq),
	KF_TRACEPOINT_PROBE(block_bio_queue, on_bio_queue),
	KF_DIRTY_PROBE(on_writeback_dirty),
	{},
};

static void block_destroy(struct kf_event *event)
{
	struct block_source *source = event->data;

	kf_block_stats_deinit(&source->stats);
	kf_inflight_deinit(&source->remapped_bios);
	kf_spans_destroy(event);
}

static int block_create(struct kf_event *event, const struct kf_request *request)
{
	struct block_source *source;
	int err;

	err = kf_event_check_no_modifiers(event, request) ?:
		      kf_spans_create(event, request, sizeof(*source), NR_INFLIGHT_SLOTS,
				      sizeof(struct block_request_info));
	if (err)
		return err;
	source = event->data;
	err = kf_inflight_init(&source->remapped_bios, NR_INFLIGHT_SLOTS, 0) ?:
		      kf_block_stats_init(&source->stats);
	if (err)
		block_destroy(event);
	return err;
}

static int block_attach(struct kf_event *event)
{
	return kf_tracepoint_set_attach(probes, event);
}

/* Send the statistics, and end the spans of the requests that are still in flight. */
static void send_final_block_samples(struct kf_event *event)
{
	struct block_source *source = event->data;
	unsigned long *slot;

	kf_block_stats_send(&source->stats, event);
	kf_inflight_for_each(slot, &source->spans.table) {
		if (!*slot)
			continue;
		preempt_disable();
		end_request_span(&source->spans, slot, BLK_STS_OK, KFLAME_BLOCK_UNFINISHED);
		preempt_enable();
	}
}

static void block_detach(struct kf_event *event)
{
	kf_spans_detach(probes, event);
	send_final_block_samples(event);
}

const struct kf_source kf_block_source = {
	.create = block_create,
	.attach = block_attach,
	.detach = block_detach,
	.destroy = block_destroy,
};
