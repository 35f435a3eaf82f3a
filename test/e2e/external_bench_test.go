//go:build linux

package e2e

import (
	"testing"
	"time"
)

// instantAgent is an ACP agent that answers one prompt, and takes about a millisecond by itself.
const instantAgent = `
reply() { read -r line; id=${line#*\"id\":}; echo "$2"; echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$1}"; }
reply '{"protocolVersion":1}'
reply '{"sessionId":"s"}'
reply '{"stopReason":"end_turn"}' '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"done"}}}}'
read -r line`

// BenchmarkExternalAgent times a whole job of an external agent, from cadre's start to its exit.
// The agent does no work, so all the time is what cadre adds.
func BenchmarkExternalAgent(b *testing.B) {
	for _, mode := range []string{"readonly", "edit"} {
		b.Run(mode, func(b *testing.B) {
			l := newLab(b, nil).withInstantAgent()
			var watch stopwatch
			for b.Loop() {
				began := time.Now()
				l.cadre("run", "worker", "go", "--model", "acp/instant", "--mode", mode).exits(0).stdout.is("done\n")
				watch.lap(began)
			}
			watch.report(b, "job-ms")
		})
	}
}
