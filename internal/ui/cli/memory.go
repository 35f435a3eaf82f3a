package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector fits garbage collection to the size of the job, unless the person has.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		pace(0, 200) // a small run ends before its first collection
	}
}

// pace sets the percentage, and chooses the next after one collection.
func pace(old, percent int) {
	if percent != old { // setting it stops the world
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), func(old int) { pace(old, percentForHeap()) }, percent)
}

// percentForHeap falls as the heap grows: by then it is mostly text, which is cheap to collect.
func percentForHeap() int {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	switch size := live[0].Value.Uint64(); {
	case size > 128<<20:
		return 15
	case size > 4<<20:
		return 50
	}
	return 100
}
