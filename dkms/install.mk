# SPDX-License-Identifier: GPL-2.0-or-later
# The install, uninstall and deb targets, included by the top-level Makefile.

PREFIX ?= /usr/local
# Debian's zsh searches site-functions under /usr/local, but vendor-completions under /usr.
ZSH_DIR ?= $(PREFIX)/share/zsh/site-functions
DKMS_SOURCE := /usr/src/kflame-$(VERSION)

INSTALLED_TOOL := $(DESTDIR)$(PREFIX)/bin/kflame
INSTALLED_LIBRARY := $(DESTDIR)$(PREFIX)/lib/kflame/libkflame-malloc.so
INSTALLED_UNIT := $(DESTDIR)$(or $(UNIT_DIR),$(PREFIX)/lib/systemd/system)/kflame.service
INSTALLED_BASH := $(DESTDIR)$(PREFIX)/share/bash-completion/completions/kflame
INSTALLED_ZSH := $(DESTDIR)$(ZSH_DIR)/_kflame
MAN_DIR := $(DESTDIR)$(PREFIX)/share/man

.PHONY: install install-tool install-manuals install-module uninstall uninstall-tool \
	uninstall-module deb

install: install-tool install-module

install-tool: tool install-manuals
	install -D $(O)/kflame $(INSTALLED_TOOL)
	install -D -m 644 $(O)/libkflame-malloc.so $(INSTALLED_LIBRARY)
	cp -dRT $(PRELOAD_VARIANTS) $(INSTALLED_LIBRARY:.so=.d)
	chmod -R u=rwX,go=rX $(INSTALLED_LIBRARY:.so=.d)
	install -D -m 644 dkms/completions/bash $(INSTALLED_BASH)
	install -D -m 644 dkms/completions/zsh $(INSTALLED_ZSH)
	sed 's|@PREFIX@|$(PREFIX)|' dkms/kflame.service | install -D -m 644 /dev/stdin $(INSTALLED_UNIT)

install-manuals:
ifneq ($(shell command -v lowdown),)
	umask 022 && dkms/manuals.sh $(VERSION) $(MAN_DIR)
else
	@echo "Skipping the manual pages, which require lowdown."
endif

# Installs the module for every kernel that has headers; by default DKMS builds only for the running
# kernel. DKMS exits with status 77 for a kernel that dkms.conf excludes.
install-module: uninstall-module
ifeq ($(DESTDIR),)
	@command -v dkms >/dev/null || { echo "Install dkms and the kernel's headers first."; exit 1; }
endif
	find kmod include -type f \( -name '*.[chS]' -o -name 'Kbuild*' \) \
		-exec install -D -m 644 {} $(DESTDIR)$(DKMS_SOURCE)/{} \;
	sed 's/@VERSION@/$(VERSION)/' dkms/dkms.conf | \
		install -m 644 /dev/stdin $(DESTDIR)$(DKMS_SOURCE)/dkms.conf
ifeq ($(DESTDIR),)
	dkms add kflame/$(VERSION)
	for release in $(patsubst /lib/modules/%/build/Makefile,%,$(wildcard /lib/modules/*/build/Makefile)); do \
		dkms install kflame/$(VERSION) -k $$release || [ $$? = 77 ] || exit; \
	done
	@test -e $(KDIR)/Makefile || echo "The running kernel has no headers: DKMS builds its module once they are installed."
	@test ! -e /sys/module/kflame || echo "A previous version of the module is still loaded: run 'modprobe -r kflame'."
endif

uninstall: uninstall-tool uninstall-module

uninstall-tool:
ifeq ($(DESTDIR),)
	test ! -e $(INSTALLED_UNIT) || test ! -d /run/systemd/system || systemctl disable --now kflame
endif
	rm -f $(INSTALLED_TOOL) $(INSTALLED_BASH) $(INSTALLED_ZSH) $(INSTALLED_UNIT) \
		$(MAN_DIR)/man1/kflame.1 $(MAN_DIR)/man[17]/kflame-*.[17]
	rm -rf $(dir $(INSTALLED_LIBRARY))

uninstall-module:
ifeq ($(DESTDIR),)
	@! dpkg-query -Wf '$${db:Status-Status}' kflame-dkms 2>/dev/null | grep -qx installed || \
		{ echo "The package kflame-dkms provides the module: remove the package first."; exit 1; }
	for source in $(wildcard /usr/src/kflame-*/dkms.conf); do \
		version=$$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $$source); \
		test -z "$$(dkms status kflame/$$version)" || dkms remove kflame/$$version --all || exit; \
		rm -rf /usr/src/kflame-$$version/kmod /usr/src/kflame-$$version/include $$source; \
		rmdir /usr/src/kflame-$$version; \
	done
else
	rm -rf $(DESTDIR)$(DKMS_SOURCE)
endif

# debhelper requires debian/ at the top of the source tree, so the packages are built from a copy.
DEB_DIR = $(O)/deb/kflame-$(VERSION)

deb:
	rm -rf $(O)/deb
	mkdir -p $(DEB_DIR)
	cp -a Makefile README.md CHANGELOG.md dkms docs include kmod user dkms/debian $(DEB_DIR)
	sed -i 's/@VERSION@/$(VERSION)/; s/@DATE@/$(shell date -R -r CHANGELOG.md)/' $(DEB_DIR)/debian/changelog
	cd $(DEB_DIR) && env -u MAKEFLAGS -u O dpkg-buildpackage --build=binary --no-sign
	mv $(O)/deb/*.deb $(O)
