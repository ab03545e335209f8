// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads an x86-64 instruction in hexadecimal from each line, and prints its decoded length or 0. */
#include <stdio.h>

#include "preload/x86/decode.h"

int main(void)
{
	char line[256];

	while (fgets(line, sizeof(line), stdin)) {
		struct instruction instruction;
		u8 code[sizeof(line)] = {};
		char *cursor = line;

		for (size_t i = 0; i < 16; i++)
			code[i] = strtoul(cursor, &cursor, 16);
		printf("%d\n", decode_instruction(code, &instruction) ? instruction.length : 0);
	}
	return 0;
}
