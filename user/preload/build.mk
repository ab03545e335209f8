# SPDX-License-Identifier: GPL-2.0-or-later
# Builds libkflame-malloc.so, and the directory in which each dynamic loader finds its variant.

PRELOAD_SOURCES := $(filter-out %/compat.c, \
	$(wildcard user/preload/*.c user/preload/$(MACHINE)/*.[cS]))
PRELOAD_OBJECTS := $(PRELOAD_SOURCES:%=$(O)/%.o)
PRELOAD_VARIANTS := $(O)/libkflame-malloc.d

# The library does not link to libc, and its handlers must leave the vector registers unchanged.
PRELOAD_CFLAGS := $(filter-out -fsanitize% -fPIE -pthread -flto%,$(TOOL_CFLAGS)) -O2 -fPIC \
	-fvisibility=hidden -ffreestanding -fno-stack-protector -fasynchronous-unwind-tables \
	-U_FORTIFY_SOURCE $(if $(filter arm64,$(MACHINE)),-mno-outline-atomics -mgeneral-regs-only, \
	-mno-sse -mno-mmx)
# The module expects the code segment at offset 0 of the file.
PRELOAD_LDFLAGS := -shared -nostdlib -Wl,--build-id,-z,defs,-z,now,-z,initfirst,-z,noseparate-code

# glibc expands $PLATFORM in LD_PRELOAD to one of these names; musl opens the path unexpanded.
NATIVE_PLATFORMS := '$$PLATFORM' $(if $(filter arm64,$(MACHINE)),aarch64,x86_64 haswell xeon_phi)

$(PRELOAD_OBJECTS): $(O)/%.o: % user/preload/build.mk | $(O)/compiler-checked
	@mkdir -p $(@D)
	$(CC) $(TOOL_CPPFLAGS) $(PRELOAD_CFLAGS) -MMD -MP -c -o $@ $<

$(O)/libkflame-malloc.so: $(PRELOAD_OBJECTS) $(wildcard user/preload/$(MACHINE)/compat.c)
	@mkdir -p $(PRELOAD_VARIANTS)
	for name in $(NATIVE_PLATFORMS); do ln -sf ../$(@F) $(PRELOAD_VARIANTS)/$$name; done
ifeq ($(MACHINE),x86)
	$(CC) -m32 -std=gnu23 -O2 -fPIC -fno-stack-protector $(PRELOAD_LDFLAGS) \
		-o $(PRELOAD_VARIANTS)/$(@F) user/preload/x86/compat.c
	for name in i586 i686; do ln -sf $(@F) $(PRELOAD_VARIANTS)/$$name; done
endif
	$(CC) $(PRELOAD_LDFLAGS) -o $@ $(PRELOAD_OBJECTS) -lgcc

-include $(PRELOAD_OBJECTS:.o=.d)
