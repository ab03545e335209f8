// SPDX-License-Identifier: GPL-2.0-or-later
// Uses each form of operator new and operator delete. With an argument, new also throws.
#include <cstdint>
#include <new>

#include "allocation_counts.h"

static constexpr std::align_val_t alignment{ 256 };
static volatile size_t impossible_size = SIZE_MAX / 2;

SCENARIO keep_each_form()
{
	count_held(operator new(101), 101);
	count_held(operator new[](202), 202);
	count_held(operator new(303, std::nothrow), 303);
	count_held(operator new[](404, std::nothrow), 404);
	count_held(operator new(512, alignment), 512);
	count_held(operator new[](768, alignment), 768);
	count_held(operator new(1024, alignment, std::nothrow), 1024);
	count_held(operator new[](1280, alignment, std::nothrow), 1280);
}

SCENARIO delete_each_form()
{
	operator delete(count_freed(operator new(11), 11));
	operator delete[](count_freed(operator new[](22), 22));
	operator delete(count_freed(operator new(33), 33), 33);
	operator delete[](count_freed(operator new[](44), 44), 44);
	operator delete(count_freed(operator new(55), 55), std::nothrow);
	operator delete[](count_freed(operator new[](66), 66), std::nothrow);
	operator delete(count_freed(operator new(256, alignment), 256), alignment);
	operator delete[](count_freed(operator new[](512, alignment), 512), alignment);
	operator delete(count_freed(operator new(768, alignment), 768), 768, alignment);
	operator delete[](count_freed(operator new[](1024, alignment), 1024), 1024, alignment);
	operator delete(count_freed(operator new(1280, alignment), 1280), alignment, std::nothrow);
	operator delete[](count_freed(operator new[](1536, alignment), 1536), alignment,
			  std::nothrow);
}

static __attribute__((noipa)) bool catch_bad_alloc()
{
	try {
		escaped_block = operator new(impossible_size);
	} catch (const std::bad_alloc &) {
		return !operator new[](impossible_size, std::nothrow);
	}
	return false;
}

SCENARIO allocate_after_exception()
{
	count_held(operator new(5005), 5005);
	count_held(malloc(6006), 6006);
}

int main(int argc, char **)
{
	RUN(keep_each_form);
	RUN(delete_each_form);
	if (argc > 1 && !catch_bad_alloc())
		return 1;
	RUN(allocate_after_exception);
}
