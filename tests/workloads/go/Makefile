# SPDX-License-Identifier: GPL-2.0-or-later
# Stripped Go programs, in each link mode that moves runtime.text or the function table.
# go-new-* need $(KFLAME_GO), which is Go 1.26 or later, and are skipped if it is absent.

O ?= ../../../build/names
export GOCACHE := $(abspath $(O))/go-cache
export GOTOOLCHAIN := local
export CGO_ENABLED := 1
export CC := gcc

PROGRAMS := go-old-cgo-pie \
	$(if $(wildcard $(KFLAME_GO)),$(addprefix go-new-,internal internal-pie cgo cgo-pie cgo-lld-pie))

.PHONY: all
.DELETE_ON_ERROR:

all: $(addprefix $(O)/,$(PROGRAMS))

# The go command requires its files to be in one directory.
$(O)/go-sources/cgo.go: cgo.go ../names/spin.go
	mkdir -p $(@D)
	cp $^ $(@D)

$(addprefix $(O)/,$(PROGRAMS)): $(O)/go-%: $(O)/go-sources/cgo.go
	$(if $(findstring new,$*),$(KFLAME_GO),go) build -o $@ \
		-buildmode=$(if $(findstring pie,$*),pie,exe) \
		-ldflags='-s -w $(if $(findstring lld,$*),-extldflags=-fuse-ld=lld)' \
		$(<D)/spin.go $(if $(findstring cgo,$*),$<)
