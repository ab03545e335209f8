/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Advisory locks that mark a file, or a name in a directory, as being written. They create no lock
 * files, and are released when the descriptor is closed. On a file system without locks, every
 * request succeeds.
 */
#ifndef OUTPUT_LOCK_H
#define OUTPUT_LOCK_H

#include "base/base.h"

/*
 * Marks the file of @fd as being written. Several writers can hold a @shared lock at once. Returns
 * false if the lock conflicts with that of another writer.
 */
bool file_lock_for_writing(int fd, bool shared);
/* Returns whether another open file description has locked the file of @fd. */
bool file_is_being_written(int fd);

/*
 * Locks the mutex that serializes checking and replacing @name in @dir_fd. Returns false after a
 * timeout of 30 seconds.
 */
bool name_lock(int dir_fd, const char *name);
void name_unlock(int dir_fd, const char *name);

/* Reserves @name, which need not exist yet, until @dir_fd is closed. Call under name_lock(). */
void name_reserve(int dir_fd, const char *name);
/* Returns whether another open file description has reserved @name. */
bool name_is_reserved(int dir_fd, const char *name);

#endif
