// SPDX-License-Identifier: GPL-2.0-or-later
// Built with spin.go, this makes the external linker put C code before runtime.text.
package main

// int get_zero(void) { return 0; }
import "C"

var zero = C.get_zero()
