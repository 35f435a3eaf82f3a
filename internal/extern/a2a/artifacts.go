package a2a

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// A SaveFunc stores a file that a remote agent has sent, and returns the file's path.
type SaveFunc func(name string, data []byte) (path string, err error)

// artifacts contains a task's artifacts, in the order in which they first appeared.
type artifacts struct {
	order []*content
	byID  map[a2a.ArtifactID]*content
}

func (s *artifacts) replace(all []*a2a.Artifact) {
	*s = artifacts{}
	for _, a := range all {
		s.put(a, false)
	}
}

// put stores a, and returns its text. If appends is set, a is added to the artifact with the
// same id, instead of replacing it.
func (s *artifacts) put(a *a2a.Artifact, appends bool) string {
	if a == nil {
		return ""
	}
	if s.byID == nil {
		s.byID = map[a2a.ArtifactID]*content{}
	}
	c := s.byID[a.ID]
	if c == nil {
		c = new(content)
		s.order, s.byID[a.ID] = append(s.order, c), c
	}
	if !appends {
		*c = content{}
	}
	return c.add(a.Parts)
}

// report saves the artifacts' files, and returns their text with the paths of those files.
func (s *artifacts) report(save SaveFunc) string {
	var texts []string
	for _, c := range s.order {
		texts = append(texts, c.report(save))
	}
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// A content is the text and the files of an artifact or a message.
type content struct {
	text  []byte
	files []file
}

type file struct {
	name, mediaType string
	data            []byte
}

// add appends parts to c, and returns their text. It adds no separator between text parts,
// because a stream may split text anywhere. A file at a URL is named, and never fetched.
func (c *content) add(parts a2a.ContentParts) string {
	start := len(c.text)
	for i, p := range parts {
		if p == nil {
			continue
		}
		switch value := p.Content.(type) {
		case a2a.Text:
			c.text = append(c.text, value...)
		case a2a.Data:
			data, _ := json.Marshal(value.Value) // This cannot fail for a value that came from JSON.
			c.text = fmt.Appendf(c.text, "\n%s\n", data)
		case a2a.URL:
			c.text = fmt.Appendf(c.text, "\n[file %q at %s]\n", p.Filename, value)
		case a2a.Raw:
			c.addBytes(file{p.Filename, p.MediaType, value}, i == 0)
		}
	}
	return string(c.text[start:])
}

// addBytes adds f as text or as a file. A stream may split a file, so the first part of an
// update continues the last file, unless it names another.
func (c *content) addBytes(f file, first bool) {
	switch last := len(c.files) - 1; {
	case strings.HasPrefix(f.mediaType, "text/"):
		c.text = append(c.text, f.data...)
	case first && last >= 0 && (f.name == "" || f.name == c.files[last].name):
		c.files[last].data = append(c.files[last].data, f.data...)
	default:
		c.files = append(c.files, f)
	}
}

// report saves the files, and returns the text with their paths.
func (c *content) report(save SaveFunc) string {
	var text strings.Builder
	text.WriteString(strings.TrimSpace(string(c.text)))
	for _, f := range c.files {
		fmt.Fprintf(&text, "\n[file %q, %d bytes of %s, ", f.name, len(f.data), cmp.Or(f.mediaType, "data"))
		if path, err := save(cmp.Or(f.name, "file"), f.data); err != nil {
			fmt.Fprintf(&text, "which could not be saved: %v]", err)
		} else {
			fmt.Fprintf(&text, "saved as %s]", path)
		}
	}
	return strings.TrimSpace(text.String())
}
