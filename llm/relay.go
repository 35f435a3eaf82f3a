package llm

import "net/http"

// An EncodedRequest is a request that another program has already written in a protocol's own
// format. Each hosted protocol's package has a Relay function, which sends such a request, copies
// the server's response to an [http.ResponseWriter], and decodes the reply on the way.
type EncodedRequest struct {
	// Path is the escaped path after the endpoint's base URL, and may have a query.
	Path string

	// Header has the other program's headers. Only those that choose features of the protocol, or
	// that name the program, are sent. Its credentials never are.
	Header http.Header

	// Body has the consecutive pieces of a JSON object with at least one field. The last piece ends
	// with the closing brace.
	Body [][]byte
}

// Relayed is the outcome of relaying an [EncodedRequest].
type Relayed struct {
	// Reply has a message if the server may have worked on the request, even if nothing arrived.
	Reply

	Answered bool // the server's status and headers were written to the ResponseWriter
	Broken   bool // the server's response broke off
	Size     int  // the bytes of a successful response that were copied
}
