package gcpace

import (
	"runtime"
	"testing"
)

func TestALargerHeapIsCollectedSooner(t *testing.T) {
	for _, c := range []struct{ megabytes, want int }{{0, 200}, {20, 200}, {40, 100}, {130, 15}} {
		live := make([]byte, c.megabytes<<20)
		runtime.GC()
		if got := percentForHeap(); got != c.want {
			t.Errorf("with %d MB in use, the percentage is %d, want %d", c.megabytes, got, c.want)
		}
		runtime.KeepAlive(live)
	}
}
