package meter

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
)

// searchMarks are the JSON strings that show that the provider has searched the web. Each includes
// its quotes, so it cannot match the model's own text, in which quotes are escaped.
var searchMarks = strings.Fields(`"web_search_tool_result" "web_search_call" "webSearchQueries"`)

// A searchSpotter passes a response on, and notices whether the provider has searched the web for it.
type searchSpotter struct {
	http.ResponseWriter
	searched bool
	// tail is the end of the response so far, in which a mark may have begun.
	tail []byte
}

func (s *searchSpotter) Write(p []byte) (int, error) {
	const longestMark = 32
	s.tail = append(s.tail, p...)
	s.searched = s.searched || slices.ContainsFunc(searchMarks, func(mark string) bool { return bytes.Contains(s.tail, []byte(mark)) })
	s.tail = slices.Delete(s.tail, 0, max(len(s.tail)-longestMark, 0))
	return s.ResponseWriter.Write(p)
}

// Unwrap lets an [http.ResponseController] flush the response.
func (s *searchSpotter) Unwrap() http.ResponseWriter { return s.ResponseWriter }
