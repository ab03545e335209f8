/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of QEMU's plugin API that the benchmark uses. Debian does not package its header. */
#ifndef BENCH_QEMU_PLUGIN_API_H
#define BENCH_QEMU_PLUGIN_API_H

#include <stddef.h>
#include <stdint.h>

typedef void exec_callback(unsigned int cpu, void *data);
typedef void access_callback(unsigned int cpu, uint32_t info, uint64_t address, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, exec_callback *callback, int flags,
					  void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(void *insn, exec_callback *callback, int flags,
					    void *data);
void qemu_plugin_register_vcpu_mem_cb(void *insn, access_callback *callback, int flags,
				      int access_types, void *data);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const void *insn);
size_t qemu_plugin_insn_data(const void *insn, void *buffer, size_t size);
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

#endif
