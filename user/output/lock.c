// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Open file description (OFD) locks on files and on names in a directory. The locks of a name are
 * two bytes of its directory, at an offset that is a hash of the name. A directory accepts only
 * read locks, so mutual exclusion requires locking first and then testing for other holders.
 */
#include "output/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#include "base/clock.h"

#define LOCK_TIMEOUT_NS (30 * NSEC_PER_SEC)
#define MAX_BACKOFF_US 5003

enum name_lock_byte {
	MUTEX_BYTE,
	RESERVATION_BYTE,
	NR_NAME_BYTES
};

static bool has_conflict(int fd, struct flock lock)
{
	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

bool file_lock_for_writing(int fd, bool shared)
{
	struct flock lock = { .l_type = shared ? F_RDLCK : F_WRLCK };

	return !fcntl(fd, F_OFD_SETLK, &lock) || errno != EAGAIN;
}

bool file_is_being_written(int fd)
{
	return has_conflict(fd, (struct flock){ .l_type = F_WRLCK });
}

static struct flock make_name_flock(const char *name, enum name_lock_byte byte, short type)
{
	off_t hash = (off_t)crc32_z(0, (const u8 *)name, strlen(name));

	return (struct flock){ .l_type = type, .l_start = hash * NR_NAME_BYTES + byte, .l_len = 1 };
}

static void set_lock(int dir_fd, const char *name, enum name_lock_byte byte, short type)
{
	struct flock lock = make_name_flock(name, byte, type);

	fcntl(dir_fd, F_OFD_SETLK, &lock);
}

bool name_lock(int dir_fd, const char *name)
{
	u64 deadline = clock_get_ns(CLOCK_MONOTONIC) + LOCK_TIMEOUT_NS;

	for (u64 now = 0; now < deadline; now = clock_get_ns(CLOCK_MONOTONIC)) {
		set_lock(dir_fd, name, MUTEX_BYTE, F_RDLCK);
		if (!has_conflict(dir_fd, make_name_flock(name, MUTEX_BYTE, F_WRLCK)))
			return true;
		name_unlock(dir_fd, name);
		usleep((now + getpid()) % MAX_BACKOFF_US);
	}
	return false;
}

void name_unlock(int dir_fd, const char *name)
{
	set_lock(dir_fd, name, MUTEX_BYTE, F_UNLCK);
}

void name_reserve(int dir_fd, const char *name)
{
	set_lock(dir_fd, name, RESERVATION_BYTE, F_RDLCK);
}

bool name_is_reserved(int dir_fd, const char *name)
{
	return has_conflict(dir_fd, make_name_flock(name, RESERVATION_BYTE, F_WRLCK));
}
