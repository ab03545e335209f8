/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A 32-bit ELF file that spins until it is killed, as data: an arm64 compiler cannot emit it. */

	.set base, 0x10000
file:
	.ascii "\177ELF\1\1\1"
	.balign 16, 0
	.short 2, 40 /* ET_EXEC, EM_ARM */
	.long 1, base + code - file, segments - file, 0, 0x5000000 /* EABI 5 */
	.short segments - file, 32, 2, 0, 0, 0
segments:
	.long 1, 0, base, base, end - file, end - file, 5, 0x10000 /* PT_LOAD */
	.long 0x6474e551, 0, 0, 0, 0, 0, 6, 16 /* PT_GNU_STACK */
code:
	.long 0xeafffffe /* b . */
end:
