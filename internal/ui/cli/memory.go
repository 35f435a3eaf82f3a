package cli

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"

	"github.com/cadre/cadre/event"
)

var gcPercent atomic.Int64

// saveMemory collects garbage sooner as a run grows. By then the heap is mostly
// text, which is cheap to collect; at the start it would only cost time.
func saveMemory(e event.Event) {
	const every, large = 500, 128 << 20 // events, and bytes
	if e.Seq == 0 || e.Seq%every != 0 || os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := int64(50)
	if live[0].Value.Uint64() > large {
		percent = 15
	}
	if gcPercent.Swap(percent) != percent { // setting it stops the world
		debug.SetGCPercent(int(percent))
	}
}
