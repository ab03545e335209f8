// SPDX-License-Identifier: GPL-2.0-or-later
// oracle MS: runs calls, panics, stack growth and garbage collection in preempted goroutines.
package main

import (
	"os"
	"strconv"
	"time"
)

var sink []byte

//go:noinline
func oracle_leaf(n int) int { return n*3 + 1 }

//go:noinline
func oracle_compute(n int) int {
	for i := 0; i < 200; i++ {
		n = oracle_leaf(n)
	}
	return n
}

//go:noinline
func oracle_recurse(depth int) int {
	if depth == 0 {
		sink = make([]byte, 4096)
		panic(oracle_compute(depth))
	}
	return oracle_recurse(depth-1) + 1
}

//go:noinline
func oracle_recover(depth int) int {
	defer func() { recover() }()
	return oracle_recurse(depth)
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	for range [3]int{} {
		go func() {
			for i := 0; ; i++ {
				oracle_recover(i % 20)
				oracle_compute(i)
			}
		}()
	}
	time.Sleep(time.Duration(milliseconds) * time.Millisecond)
}
