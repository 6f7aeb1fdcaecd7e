// Spends time in goroutines, in the collector on the system stack, and in the vDSO.
// The argument is how many milliseconds to run, at least.
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

type node struct{ left, right *node }

func grow(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func leaf(value uint64) uint64 {
	for i := 0; i < 1000000; i++ {
		value *= value | 1
	}
	return value
}

//go:noinline
func middle() uint64 { return leaf(3) + 1 }

func worker(end time.Time, group *sync.WaitGroup) {
	for round := 0; round < 15 || time.Now().Before(end); round++ {
		middle()
		grow(14)
		for i := 0; i < 5000; i++ {
			time.Now()
		}
	}
	group.Done()
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	var group sync.WaitGroup
	for i := 0; i < 3; i++ {
		group.Add(1)
		go worker(time.Now().Add(time.Duration(milliseconds)*time.Millisecond), &group)
	}
	group.Wait()
	live := grow(17)
	for i := 0; i < 10; i++ {
		runtime.GC()
	}
	runtime.KeepAlive(live)
}
