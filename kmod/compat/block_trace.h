/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The block layer's tracepoints. Each KF_DEFINE_*_PROBE() defines the probe @name, which has this
 * kernel's prototype and calls @handler. A @handler that records a stack must be __always_inline.
 */
#ifndef KF_COMPAT_BLOCK_TRACE_H
#define KF_COMPAT_BLOCK_TRACE_H

#include <linux/blk-mq.h>
#include <trace/events/block.h>
#include <trace/events/writeback.h>

#include "compat/have.h"

/* These call @handler(data, bio), or for a remap @handler(data, bio, from). */
#ifndef HAVE_BIO_TRACEPOINT_QUEUE /* 5.11 */
#define KF_DEFINE_BIO_QUEUE_PROBE(name, handler)      \
	static void name(void *data, struct bio *bio) \
	{                                             \
		handler(data, bio);                   \
	}
#define KF_DEFINE_GETRQ_PROBE(name, handler) KF_DEFINE_BIO_QUEUE_PROBE(name, handler)
#define KF_DEFINE_BIO_REMAP_PROBE(name, handler)                                   \
	static void name(void *data, struct bio *bio, dev_t from, sector_t sector) \
	{                                                                          \
		handler(data, bio, from);                                          \
	}
#else
#define KF_DEFINE_BIO_QUEUE_PROBE(name, handler)                                   \
	static void name(void *data, struct request_queue *queue, struct bio *bio) \
	{                                                                          \
		handler(data, bio);                                                \
	}
#define KF_DEFINE_GETRQ_PROBE(name, handler)                                               \
	static void name(void *data, struct request_queue *queue, struct bio *bio, int op) \
	{                                                                                  \
		handler(data, bio);                                                        \
	}
#define KF_DEFINE_BIO_REMAP_PROBE(name, handler)                                               \
	static void name(void *data, struct request_queue *queue, struct bio *bio, dev_t from, \
			 sector_t sector)                                                      \
	{                                                                                      \
		handler(data, bio, from);                                                      \
	}
#endif

/* This calls @handler(data, request). */
#ifndef HAVE_RQ_ISSUE_QUEUE /* 5.11 */
#define KF_DEFINE_RQ_ISSUE_PROBE(name, handler)               \
	static void name(void *data, struct request *request) \
	{                                                     \
		handler(data, request);                       \
	}
#else
#define KF_DEFINE_RQ_ISSUE_PROBE(name, handler)                                            \
	static void name(void *data, struct request_queue *queue, struct request *request) \
	{                                                                                  \
		handler(data, request);                                                    \
	}
#endif

/* This calls @handler(data, request, status, bytes). */
#ifndef HAVE_RQ_COMPLETE_ERRNO /* 5.16 */
#define KF_DEFINE_RQ_COMPLETE_PROBE(name, handler)                                 \
	static void name(void *data, struct request *request, blk_status_t status, \
			 unsigned int bytes)                                       \
	{                                                                          \
		handler(data, request, status, bytes);                             \
	}
#else
#define KF_DEFINE_RQ_COMPLETE_PROBE(name, handler)                                           \
	static void name(void *data, struct request *request, int error, unsigned int bytes) \
	{                                                                                    \
		handler(data, request, errno_to_blk_status(error), bytes);                   \
	}
#endif

/*
 * The probe calls @handler(data, size, mapping) when size bytes of the page cache become dirty.
 * KF_DIRTY_PROBE() is its entry in a tracepoint set.
 */
#ifdef HAVE_DIRTY_FOLIO_TRACEPOINT /* 5.16 */
#define KF_DIRTY_PROBE(probe) KF_TRACEPOINT_PROBE(writeback_dirty_folio, probe)
#define KF_DEFINE_DIRTY_PROBE(name, handler)                                             \
	static void name(void *data, struct folio *folio, struct address_space *mapping) \
	{                                                                                \
		handler(data, folio_size(folio), mapping);                               \
	}
#else
#define KF_DIRTY_PROBE(probe) KF_TRACEPOINT_PROBE(writeback_dirty_page, probe)
#define KF_DEFINE_DIRTY_PROBE(name, handler)                                           \
	static void name(void *data, struct page *page, struct address_space *mapping) \
	{                                                                              \
		handler(data, PAGE_SIZE, mapping);                                     \
	}
#endif

#endif
