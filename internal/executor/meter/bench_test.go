package meter_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/journal"
)

// BenchmarkMeteredRequest reports the time that the meter adds to a request under a budget. It sends
// each request once through the meter, and once straight to the provider. As in a real
// conversation, each request ends with a new tool result, which has to be scanned for secrets.
func BenchmarkMeteredRequest(b *testing.B) {
	output := strings.Repeat(`\tif err != nil {\n\t\treturn fmt.Errorf(\"read: %w\", err)\n\t}\n`, 30)
	turn := `{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"Read","input":{"path":"a.go"}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":"` + output + `"}]},`
	for _, kB := range []int{50, 200, 800} {
		b.Run(fmt.Sprintf("%dkB", kB), func(b *testing.B) {
			history := `{"model":"cheap","stream":true,"max_tokens":128000,"messages":[` + strings.Repeat(turn, kB*1000/len(turn))
			w := newScanningWorld(b, messages)
			j, err := journal.Store(b.TempDir()).New("/").Create(func(...event.Event) {})
			if err != nil {
				b.Fatal(err)
			}
			defer j.Close()
			w.Supervisor.Budget.USD, w.Supervisor.Journal = 1e6, j
			w.run(func() {
				var throughMeter, straight []time.Duration
				for b.Loop() {
					body := fmt.Sprintf(`%s{"role":"user","content":"%d%s"}]}`, history, len(straight), output)
					metered, direct := w.post(w.path, body), w.post(w.path, body)
					direct.URL.Host = strings.TrimPrefix(w.upstream, "http://")
					direct.Header.Set(w.keyHeader, realKey)
					throughMeter, straight = append(throughMeter, timeRequest(b, metered)), append(straight, timeRequest(b, direct))
				}
				slices.Sort(throughMeter)
				slices.Sort(straight)
				for unit, i := range map[string]int{"added-best-ms": 0, "added-median-ms": len(straight) / 2} {
					b.ReportMetric((throughMeter[i]-straight[i]).Seconds()*1000, unit)
				}
			})
		})
	}
}

func timeRequest(b *testing.B, r *http.Request) time.Duration {
	began := time.Now()
	if got := do(r); got.status != http.StatusOK {
		b.Errorf("got %+v", got)
	}
	return time.Since(began)
}
