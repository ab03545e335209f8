// SPDX-License-Identifier: GPL-2.0-or-later
// Calls a tiny function in a loop, so that samples hit prologues.
package main

//go:noinline
func computeLeaf(n int) int { return n*3 + 1 }

//go:noinline
func callLeaf(n int) int { return computeLeaf(n) + computeLeaf(n+1) }

func main() {
	for i := 0; i < 20000000; i++ {
		callLeaf(i)
	}
}
