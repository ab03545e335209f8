// SPDX-License-Identifier: GPL-2.0-or-later
/* The registry of input files, and the owner and mode that outputs derive from it. */
#include "output/access.h"

#include <sys/xattr.h>

#include "base/error.h"
#include "base/parse.h"

#define PRIVATE_MODE 0600
#define READ_BITS 0444

static ARRAY(struct stat) inputs;

void output_register_input(int fd)
{
	struct stat input;

	if (fstat(fd, &input))
		return;
	/*
	 * The mode of a pipe, a directory or a file with an ACL does not determine who may read the
	 * data.
	 */
	if (!S_ISREG(input.st_mode) || fgetxattr(fd, "system.posix_acl_access", NULL, 0) > 0)
		input.st_mode = PRIVATE_MODE;
	*array_push(&inputs) = input;
}

bool output_is_input(const struct stat *file)
{
	array_for_each(input, &inputs) {
		if (is_same_file(input, file))
			return true;
	}
	return false;
}

/* Reads the IDs of the user who ran sudo. Returns false unless running as root under sudo. */
static bool get_sudo_user(u64 *uid, u64 *gid)
{
	const char *uid_text = getenv("SUDO_UID"), *gid_text = getenv("SUDO_GID");

	return !geteuid() && uid_text && gid_text &&
	       !parse_number(uid_text, 0, UINT32_MAX - 1, uid) &&
	       !parse_number(gid_text, 0, UINT32_MAX - 1, gid);
}

bool output_trusts_owner(uid_t owner)
{
	struct stat dev_directory;
	u64 uid, gid;

	/* In a user namespace, root's /dev/stdout has an owner other than UID 0. */
	return !owner || owner == geteuid() || (get_sudo_user(&uid, &gid) && owner == uid) ||
	       (!stat("/dev", &dev_directory) && owner == dev_directory.st_uid);
}

void output_set_owner(int fd, const char *path)
{
	u64 uid, gid;

	if (get_sudo_user(&uid, &gid) && fchown(fd, uid, gid))
		print_notice("%s will belong to root, not to the user who ran sudo: %m", path);
}

/* Returns the mode for a file of @group that grants no user more access than @source does. */
static mode_t translate_mode(const struct stat *source, gid_t group)
{
	mode_t mode = source->st_mode & ACCESSPERMS, common_bits = (mode >> 3) & mode & 0007;

	return source->st_gid == group ? mode : (mode & 0700) | common_bits << 3 | common_bits;
}

static mode_t get_allowed_mode(gid_t group)
{
	mode_t mode = inputs.count ? DEFFILEMODE : 0;

	array_for_each(input, &inputs)
		mode &= translate_mode(input, group);
	return mode | PRIVATE_MODE;
}

static mode_t get_umask(void)
{
	mode_t mask = umask(0077);

	umask(mask);
	return mask;
}

/* Where fchmod() fails, as on FAT, the file keeps the mode 0600 that it was created with. */
void output_set_mode(int fd, const struct stat *replaced)
{
	struct stat file;

	if (replaced && geteuid())
		(void)!fchown(fd, -1, replaced->st_gid);
	if (fstat(fd, &file))
		return;
	fchmod(fd, (get_allowed_mode(file.st_gid) &
		    (replaced ? translate_mode(replaced, file.st_gid) : ~get_umask())) |
			   PRIVATE_MODE);
}

int output_restrict_mode(int fd)
{
	struct stat file;
	mode_t allowed;

	if (fstat(fd, &file))
		return -1;
	allowed = get_allowed_mode(file.st_gid);
	return fchmod(fd, file.st_mode & allowed) && file.st_mode & READ_BITS & ~allowed ? -1 : 0;
}

void output_copy_access(int fd, const struct stat *replaced)
{
	struct stat file;

	(void)!fchown(fd, geteuid() ? (uid_t)-1 : replaced->st_uid, replaced->st_gid);
	if (!fstat(fd, &file))
		fchmod(fd, translate_mode(replaced, file.st_gid));
}
