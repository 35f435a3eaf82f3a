// Package trace turns a session's events into OpenTelemetry spans, by the GenAI
// conventions, and exports them over OTLP. It writes the protocol itself: the
// official exporter brings gRPC and protobuf, which every start would pay for.
//
// One goroutine applies events to a [Tracer], and Close follows the last agent's
// end. Another sends the spans, and nothing waits for it but Close, briefly.
package trace

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/cadre/cadre/event"
)

// A Tracer follows one session. A nil one ignores events.
type Tracer struct {
	exporter *exporter
	content  bool
	parent   *span // from TRACEPARENT; nil gives each job a trace of its own
	sample   func(s *span, parent *span) bool

	session string
	agents  map[string]*agent
}

// An agent is one that has been seen, and what it has open.
type agent struct {
	*event.Spawn
	span  *span // of its latest run
	live  bool
	calls map[string]*span
}

// New returns a tracer for a session that stands at state, or nil if getenv asks for no traces.
func New(getenv func(string) string, state *event.State) *Tracer {
	env := func(name string) string { return strings.TrimSpace(getenv(name)) }
	x := newExporter(env)
	if x == nil {
		return nil
	}
	t := &Tracer{
		exporter: x, parent: parseParent(env("TRACEPARENT")), sample: sampler(env), agents: map[string]*agent{},
		content: strings.EqualFold(env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"), "true"),
	}
	for _, a := range state.Agents {
		t.agents[a.Name] = &agent{Spawn: a.Spawn}
	}
	return t
}

// parseParent reads a W3C traceparent. A bad one is ignored, as that standard has it.
func parseParent(text string) *span {
	parts := strings.Split(text, "-")
	if len(parts) < 4 || len(parts[1]) != 32 || len(parts[2]) != 16 || len(parts[3]) != 2 {
		return nil
	}
	raw, err := hex.DecodeString(strings.Join(parts[1:4], ""))
	if err != nil || [16]byte(raw) == [16]byte{} || [8]byte(raw[16:]) == [8]byte{} {
		return nil
	}
	return &span{trace: [16]byte(raw), id: [8]byte(raw[16:]), sampled: raw[24]&1 == 1}
}

// sampler returns the one that OTEL_TRACES_SAMPLER names. It decides for a whole job.
func sampler(env func(string) string) func(s, parent *span) bool {
	name, inherits := strings.CutPrefix(strings.ToLower(cmp.Or(env("OTEL_TRACES_SAMPLER"), "parentbased_always_on")), "parentbased_")
	ratio, err := strconv.ParseFloat(env("OTEL_TRACES_SAMPLER_ARG"), 64)
	if name == "always_off" {
		ratio = 0
	} else if name != "traceidratio" || err != nil {
		ratio = 1
	}
	return func(s, parent *span) bool {
		if inherits && parent != nil {
			return parent.sampled
		}
		return ratio >= 1 || float64(binary.BigEndian.Uint64(s.trace[8:])) < ratio*math.MaxUint64
	}
}

// begin starts a span under parent, or with nil a trace.
func (t *Tracer) begin(parent *span, operation, subject string, at time.Time) *span {
	s := &span{name: operation + " " + subject, kind: internal, start: at}
	rand.Read(s.id[:])
	if parent != nil {
		s.trace, s.parent, s.sampled = parent.trace, parent.id[:], parent.sampled
	} else {
		rand.Read(s.trace[:])
	}
	if parent == t.parent {
		s.sampled = t.sample(s, parent)
	}
	if s.sampled {
		t.exporter.start()
	}
	s.set("gen_ai.operation.name", operation)
	return s
}

func (t *Tracer) end(s *span, at time.Time, failure string) {
	if s.sampled {
		t.exporter.add(s.encode(at, failure))
	}
}

// Close sends what is left, if the collector is quick. It returns why spans were lost, if any were.
func (t *Tracer) Close() error {
	if err := t.exporter.close(); err != nil {
		return fmt.Errorf("traces were not exported: %w", err)
	}
	return nil
}
