/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Pushing of profiles to a Pyroscope server. Profiles are written to the store's spool and sent by
 * a separate thread, so sampling never waits for the server.
 */
#ifndef DAEMON_PUSH_PUSH_H
#define DAEMON_PUSH_PUSH_H

#include "daemon/sampler.h"
#include "daemon/store.h"

struct push;

/* Validates @settings, which must outlive the result. Returns a new push state, or NULL. */
struct push *push_create(const struct push_settings *settings);
/* Starts the thread that sends the spool of @store. Returns 0 or -1. */
int push_start(struct push *push, struct store *store);

/* Spools the remaining samples, allows 2 seconds to send them, and frees @push. Accepts NULL. */
void push_destroy(struct push *push);

/* Adds @batch to the current profile, and spools that profile once it spans the push interval. */
void push_add(struct push *push, const struct batch *batch);

#endif
