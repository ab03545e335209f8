// SPDX-License-Identifier: GPL-2.0-or-later
// Replaces operator new by a pool, or with FORWARD by a call to malloc().
#include <cstdlib>
#include <new>

#ifdef FORWARD
void *operator new(size_t size)
{
	return malloc(size) ?: throw std::bad_alloc();
}

void operator delete(void *block) noexcept
{
	free(block);
}
#else
alignas(16) static char pool[1 << 16];
static size_t used_bytes;
static volatile size_t delete_count;

void *operator new(size_t size)
{
	if (size > sizeof(pool) - used_bytes)
		throw std::bad_alloc();
	used_bytes += (size + 15) & -16UL;
	return pool + sizeof(pool) - used_bytes;
}

void operator delete(void *) noexcept
{
	delete_count = delete_count + 1;
}
#endif

void operator delete(void *block, size_t) noexcept
{
	operator delete(block);
}
