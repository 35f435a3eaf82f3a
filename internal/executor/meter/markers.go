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

// A markerGuard forwards a response until a tool call in it contains a marker, which is the
// placeholder for a redacted secret. The program could write the marker over the real secret
// without asking, so the rest of the response is dropped.
type markerGuard struct {
	http.ResponseWriter
	// found is set once a tool call has contained a secret's marker.
	found bool
	// held is the part of the response that has not been checked.
	held []byte
	// arguments is the end of the calls' arguments so far, in which a marker may have begun.
	arguments string
}

// Write checks and forwards a streamed response line by line. It holds a plain JSON response until
// release is called.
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
