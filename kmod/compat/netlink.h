/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Netlink functions, for kernels without them. */
#ifndef KF_COMPAT_NETLINK_H
#define KF_COMPAT_NETLINK_H

#include <net/netlink.h>

#include "compat/have.h"

#ifndef HAVE_NLA_STRSCPY /* 5.11 */
static inline ssize_t nla_strscpy(char *buffer, const struct nlattr *attribute, size_t size)
{
	size_t length = nla_strlcpy(buffer, attribute, size);

	return length < size ? length : -E2BIG;
}
#endif

/* An older extended ack has no field for the @type of the attribute. */
#ifndef NL_SET_ERR_ATTR_MISS /* 6.1 */
static inline void NL_SET_ERR_ATTR_MISS(struct netlink_ext_ack *extack, const struct nlattr *nest,
					u32 type)
{
	NL_SET_ERR_MSG(extack, "a required attribute is missing");
}
#endif

#endif
