// Package gcpace makes the garbage collector's percentage depend on the size of the heap, unless
// the user has set GOGC. A program imports it for that side effect.
//
// No fixed setting is as good. A percentage that is low enough to fit 10,000 agents in 1 GB
// costs small jobs about half as much CPU again, and a memory limit makes the collector run
// constantly in a job that needs more than the limit.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// This runs in init and not in main, because libraries allocate enough while they initialize to
// start a collection. Go initializes this package before most of them, since it imports so little.
func init() {
	if os.Getenv("GOGC") == "" {
		pace(0, 400) // this lets a small job end before the first collection
	}
}

// pace sets the percentage, and arranges to choose it again after the next collection.
func pace(old, percent int) {
	if percent != old { // setting it stops the world
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), func(old int) { pace(old, percentForHeap()) }, percent)
}

// percentForHeap returns a lower percentage for a larger heap. A large heap is mostly text,
// which contains no pointers, so collecting it often is cheap.
func percentForHeap() int {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	switch size := live[0].Value.Uint64(); {
	case size > 128<<20:
		return 15
	case size > 32<<20:
		return 100
	}
	return 200
}
