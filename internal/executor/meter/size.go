package meter

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/models"
)

// No token is shorter than a byte, so the size of a request is an upper bound on its tokens, apart
// from these allowances and from content that is not text.
const (
	// promptOverhead is for the text that a provider adds, such as its instructions on tools.
	promptOverhead = 2_000
	// imageTokens is the most that one image counts.
	imageTokens = 16_000
)

// urlIn returns the URL that n gives as the source of an image or a document, or "".
func urlIn(n *node) *node {
	if n.name == "source" || strings.HasSuffix(n.name, "_url") {
		return n.get("url")
	}
	if url := n.get("image_url", "file_url", "file_data", "fileUri", "file_uri"); !url.isObject() {
		return url
	}
	return nil
}

// linkIn returns the address from which n has the provider fetch content, or "".
func linkIn(n *node) string {
	url := urlIn(n)
	if url == nil || url.name == "file_data" || hasPrefix(url, "data:") {
		return ""
	}
	return url.string()
}

// hasPrefix reports whether n is a string that starts with prefix, without decoding a long string.
func hasPrefix(n *node, prefix string) bool {
	return n != nil && len(n.text) > len(prefix) && string(n.text[:len(prefix)+1]) == `"`+prefix
}

// A size is an upper bound on the tokens of a part of a prompt.
type size struct {
	tokens int
	// unbounded is set if the part has content, such as a PDF or a stored response, whose tokens
	// only the model's window limits.
	unbounded bool
}

func (s size) plus(other size) size {
	return size{s.tokens + other.tokens, s.unbounded || other.unbounded}
}

func sizeOf(n *node) size { return size{tokens: len(n.text)}.plus(mediaIn(n)) }

// mediaIn returns what must be added to the size of n in bytes to allow for its images and documents.
func mediaIn(n *node) (s size) {
	mediaType, data, url := n.get("media_type", "mimeType", "mime_type"), n.get("data"), urlIn(n)
	switch {
	case hasPrefix(url, "data:image/"):
		return size{tokens: imageTokens - len(url.text)}
	case data != nil && hasPrefix(mediaType, "image/"):
		return size{tokens: imageTokens - len(data.text)}
	case url != nil, data != nil && mediaType != nil && !hasPrefix(mediaType, "text/"),
		n.get("file_id") != nil, n.get("type").is("item_reference"):
		return size{unbounded: true}
	}
	for _, child := range n.children {
		if child.children != nil && !slices.Contains(dataFields, child.name) {
			s = s.plus(mediaIn(child))
		}
	}
	return s
}

// storedFields add to the prompt something that the provider has stored.
var storedFields = strings.Fields(`previous_response_id conversation prompt cachedContent cached_content`)

// A prompt is the input of one request, split into the items of its conversation and the rest.
type prompt struct {
	model *models.Model
	rest  size
	items []size
	// hashes identifies the settings that decide how much of a conversation counts, and then each item.
	hashes []uint64
}

var seed = maphash.MakeSeed()

func promptOf(body *node, api *protocol, m *models.Model) *prompt {
	p := &prompt{model: m, rest: size{tokens: promptOverhead}, hashes: []uint64{0}}
	for _, field := range body.children {
		if field.name == api.history && field.isArray() {
			for _, item := range field.children {
				p.items, p.hashes = append(p.items, sizeOf(item)), append(p.hashes, maphash.Bytes(seed, item.text))
			}
			continue
		}
		p.rest = p.rest.plus(sizeOf(field)).plus(size{unbounded: slices.Contains(storedFields, field.name) && body.get(field.name) != nil})
		if field.name == "context_management" || field.name == "truncation" {
			p.hashes[0] ^= maphash.Bytes(seed, field.text)
		}
	}
	return p
}

// tokensFrom returns an upper bound on the tokens of p without its first n items.
func (p *prompt) tokensFrom(n int) int {
	s := p.rest
	for _, item := range p.items[n:] {
		s = s.plus(item)
	}
	if s.unbounded {
		return s.tokens + p.model.Window()
	}
	return s.tokens
}

// maxCounted is how many prompts are remembered. A program may hold several conversations at once.
const maxCounted = 16

// counted remembers the latest prompts that the provider has counted. A conversation repeats its
// earlier items, and the provider's count for those is far lower than their size in bytes.
type counted struct {
	mu      sync.Mutex
	prompts []countedPrompt
}

type countedPrompt struct {
	*prompt
	tokens int
}

func (c *counted) add(p *prompt, tokens int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prompts = append(c.prompts[max(len(c.prompts)+1-maxCounted, 0):], countedPrompt{p, tokens})
}

// bound returns an upper bound on the tokens of p.
func (c *counted) bound(p *prompt) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	tokens := p.tokensFrom(0)
	for _, earlier := range c.prompts {
		same := 0
		for same < min(len(p.hashes), len(earlier.hashes)) && p.hashes[same] == earlier.hashes[same] {
			same++
		}
		if earlier.model == p.model && same > 0 {
			tokens = min(tokens, earlier.tokens+p.tokensFrom(same-1))
		}
	}
	return tokens
}
