// SPDX-License-Identifier: GPL-2.0-or-later
/* Resolution and validation of disk names through sysfs. */
#include "events/disk_names.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/error.h"

/* Returns the allocated name of the sysfs directory at @path, or NULL if there is none. */
static char *read_kernel_name(const char *path)
{
	__cleanup_free char *target = realpath(path, NULL);
	char *name = target ? xstrdup(lbasename(target)) : NULL;

	/* sysfs spells "cciss/c0d0" as "cciss!c0d0". */
	for (char *separator = name; separator && (separator = strchr(separator, '!'));)
		*separator = '/';
	return name;
}

static char *get_device_name(const char *device_path)
{
	__cleanup_free char *path = NULL;
	struct stat status;

	if (stat(device_path, &status) || !S_ISBLK(status.st_mode))
		return NULL;
	path = xasprintf("/sys/dev/block/%u:%u", major(status.st_rdev), minor(status.st_rdev));
	return read_kernel_name(path);
}

static bool has_attribute(const char *directory, const char *attribute)
{
	__cleanup_free char *path = xasprintf("%s/%s", directory, attribute);

	return !access(path, F_OK);
}

int disk_check_name(const char *name)
{
	static const char class_directory[] = "/sys/class/block/";
	__cleanup_free char *directory = concat(class_directory, name, NULL);
	__cleanup_free char *parent_path = NULL, *parent = NULL;

	for (char *slash = directory + strlen(class_directory); (slash = strchr(slash, '/'));)
		*slash = '!';
	if (!has_attribute(directory, "size"))
		return fail("this machine has no disk '%s': 'lsblk -o KNAME' lists its disks",
			    name);
	if (!has_attribute(directory, "partition"))
		return 0;
	parent_path = concat(directory, "/..", NULL);
	parent = read_kernel_name(parent_path);
	return fail("%s is a partition, whose requests count as those of %s", name,
		    parent ?: "its disk");
}

char *disk_resolve_name(const char *text)
{
	__cleanup_free char *mapper_path = concat("/dev/mapper/", text, NULL);

	if (!disk_check_name(text))
		return xstrdup(text);
	return get_device_name(text) ?: get_device_name(mapper_path) ?: xstrdup(lbasename(text));
}
