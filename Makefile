# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the tool, the module, the unit tests and the fuzzers in $(O).

VERSION := 0.1.0
KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= build

CFLAGS ?= -O2 -g
PACKAGES := libelf libdw libnl-genl-3.0 libzstd json-c libtraceevent libseccomp ncursesw zlib \
	libdeflate liblzma
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
TOOL_CPPFLAGS := -std=gnu23 -D_GNU_SOURCE -DKFLAME_VERSION='"$(VERSION)"' -Iuser -Iinclude \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES))) $(CPPFLAGS)
# Structures are hashed and written including their padding, which clang zeroes by default.
PADDING := $(if $(findstring clang,$(shell $(CC) --version)),,-fzero-init-padding-bits=all)
TOOL_CFLAGS := $(WARNINGS) $(PADDING) -fPIE -pthread $(CFLAGS)
# Distributions enable these flags by default, but upstream GCC does not.
TOOL_LDFLAGS := -pie -Wl,--build-id $(LDFLAGS)
LIBS := $(shell pkg-config --libs $(PACKAGES)) -liberty -lm

# `sudo make install` may have no compiler to query. MACHINE is empty if the target is unsupported.
CC_TARGET := $(or $(shell $(CC) -dumpmachine),$(shell uname -m))
MACHINE := $(if $(filter x86_64%,$(CC_TARGET)),x86,$(if $(filter aarch64%,$(CC_TARGET)),arm64))
# Only the native cfa_state.c compiles. The rest of user/arch/ also reads other machines' files.
SOURCES := $(filter-out user/preload/% user/arch/%/cfa_state.c, \
	$(wildcard user/*/*.c user/*/*/*.c)) $(wildcard user/arch/$(MACHINE)/cfa_state.c)
OBJECTS := $(SOURCES:%.c=$(O)/%.o)
UNIT_TESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst %.c,$(O)/%,$(wildcard tests/fuzz/*.c))

.PHONY: all tool module unit-tests fuzzers clean cppflags
.DELETE_ON_ERROR:

ifneq ($(wildcard $(KDIR)/Makefile),)
all: tool module
else
all: tool
	@echo "Built the tool alone: the module needs kernel headers in $(KDIR), or KDIR."
endif

tool: $(O)/kflame $(O)/libkflame-malloc.so

include user/preload/build.mk

$(O)/kflame: $(OBJECTS)
	$(CC) $(TOOL_CFLAGS) $(TOOL_LDFLAGS) -o $@ $^ $(LIBS)

$(O)/%.o: %.c Makefile | $(O)/compiler-checked
	@mkdir -p $(@D)
	$(CC) $(TOOL_CPPFLAGS) $(TOOL_CFLAGS) -MMD -MP -c -o $@ $<

# Only compilation depends on this check, so `sudo make install` does not require the compiler.
$(O)/compiler-checked:
	@test -n "$(MACHINE)" || \
		{ echo "Unsupported architecture '$(CC_TARGET)': kflame requires x86-64 or arm64."; exit 1; }
	@printf '#if __GNUC__ < 16 && __clang_major__ < 22\n#error\n#endif\n' | $(CC) -E - >/dev/null 2>&1 || \
		{ echo "The tool needs GCC 16 or clang 22, and '$(CC)' is neither: set CC."; exit 1; }
	@mkdir -p $(@D) && touch $@

unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): %: %.o $(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(TOOL_CFLAGS) $(TOOL_LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

fuzzers: $(FUZZERS)

$(FUZZERS): %: %.o $(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(TOOL_CFLAGS) -fsanitize=fuzzer $(TOOL_LDFLAGS) -o $@ $^ $(LIBS)

cppflags:
	@echo $(TOOL_CPPFLAGS)

# Kbuild writes next to the sources, so each kernel has a separate tree of symlinks to them.
KERNEL_RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)
MODULE_DIR = $(abspath $(O))/kmod/$(KERNEL_RELEASE)

# Do not pass O to Kbuild, which would interpret it as the kernel's build directory.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))

module:
	@test -f $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR): install them, or set KDIR."; exit 1; }
	@mkdir -p $(MODULE_DIR)
	@find $(MODULE_DIR) -xtype l -delete
	@cp -rsf $(CURDIR)/kmod/. $(MODULE_DIR)
	$(MAKE) -C $(KDIR) M=$(MODULE_DIR) KFLAME_INCLUDE=$(CURDIR)/include modules

include dkms/install.mk

clean:
	rm -rf $(O)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(FUZZERS:=.d)
