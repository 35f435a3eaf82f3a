package meter

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/gate/secret"
)

// argumentFields contain the arguments of a call, or a fragment of them, in one of the protocols.
var argumentFields = strings.Fields(`partial_json arguments input args action operation`)

// maxMarker is more than the length of any marker.
const maxMarker = 128

// A markerGuard passes a response on, until the model puts the marker of a secret in a call. The
// program would not ask before it wrote the marker over the real value, so it never gets the end of that call.
type markerGuard struct {
	http.ResponseWriter
	// found is set once a call has contained a marker.
	found bool
	// held is the part of the response that has not been checked.
	held []byte
	// arguments is the end of the calls' arguments so far, in which a marker may have begun.
	arguments string
}

// Write passes on each whole line of a stream of events. Any other response waits for release.
func (g *markerGuard) Write(p []byte) (int, error) {
	g.held = append(g.held, p...)
	for !g.holdsJSON() {
		end := bytes.IndexByte(g.held, '\n') + 1
		if end == 0 {
			break
		}
		g.pass(g.held[:end])
		g.held = g.held[end:]
	}
	return len(p), nil
}

func (g *markerGuard) holdsJSON() bool {
	return len(g.held) > 0 && (g.held[0] == '{' || g.held[0] == '[')
}

// release passes on what is still held. It must be called when the response has ended.
func (g *markerGuard) release() {
	if len(g.held) > 0 {
		g.pass(g.held)
	}
}

func (g *markerGuard) pass(text []byte) {
	p := &parser{text: bytes.TrimPrefix(text, []byte("data:"))}
	if n, err := p.value(0); err == nil {
		g.check(n, false)
	}
	if !g.found {
		_, _ = g.ResponseWriter.Write(text) // The program may have left.
	}
}

func (g *markerGuard) check(n *node, inCall bool) {
	if inCall = inCall || slices.Contains(argumentFields, n.name); inCall {
		g.arguments = g.arguments[max(len(g.arguments)-maxMarker, 0):] + n.string()
		g.found = g.found || secret.Marked(g.arguments)
	}
	for _, child := range n.children {
		g.check(child, inCall)
	}
}

// Unwrap lets an [http.ResponseController] flush the response.
func (g *markerGuard) Unwrap() http.ResponseWriter { return g.ResponseWriter }
