package models

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/llm/anthropic"
	"github.com/cadre/cadre/llm/gemini"
	"github.com/cadre/cadre/llm/ollama"
	"github.com/cadre/cadre/llm/openaichat"
	"github.com/cadre/cadre/llm/responses"
)

// A Protocol is the language that a provider speaks.
type Protocol string

type speaker struct {
	connect func(llm.Endpoint) llm.Model
	list    func(context.Context, llm.Endpoint) ([]string, error)
}

var protocols = map[Protocol]speaker{
	"openai-chat":      {openaichat.New, openaichat.List},
	"openai-responses": {responses.New, openaichat.List},
	"anthropic":        {anthropic.New, anthropic.List},
	"gemini":           {gemini.New, gemini.List},
	"ollama":           {ollama.New, ollama.List},
}

// UnmarshalText reads a protocol in any letter case.
func (p *Protocol) UnmarshalText(text []byte) error {
	*p = Protocol(strings.ToLower(string(text)))
	if _, ok := protocols[*p]; !ok {
		return fmt.Errorf("unknown protocol %q (use openai-chat, openai-responses, anthropic, gemini or ollama)", text)
	}
	return nil
}

// ProviderSettings is a [providers.NAME] table.
type ProviderSettings struct {
	Protocol      Protocol `toml:"protocol"`
	BaseURL       string   `toml:"base_url"`
	APIKeyEnv     string   `toml:"api_key_env"`
	EndpointLimit *int     `toml:"endpoint_limit" min:"1"`
}

type builtin struct {
	name         string
	protocol     Protocol
	url, urlEnv  string
	keyEnv       string
	defaultModel string
	catalogue    string // its id there; a provider that has one is hosted and needs a key
}

// builtins are in the order in which they are tried when no model is set.
var builtins = []builtin{
	{"anthropic", "anthropic", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "claude-sonnet-5", "anthropic"},
	{"openai", "openai-responses", "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", "gpt-5.6-terra", "openai"},
	{"google", "gemini", "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "gemini-3.7-flash", "gemini"},
	{"openrouter", "openai-chat", "https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY", "anthropic/claude-sonnet-5", "openrouter"},
	{"openai-compatible", "openai-chat", "", "OPENAI_COMPATIBLE_BASE_URL", "OPENAI_COMPATIBLE_API_KEY", "", ""},
	{"ollama", "ollama", "http://127.0.0.1:11434", "OLLAMA_HOST", "", "", ""},
}

// IsBuiltin reports whether a provider of this name needs no settings.
func IsBuiltin(name string) bool {
	return slices.ContainsFunc(builtins, func(b builtin) bool { return b.name == name })
}

// A Provider is a server that has models.
type Provider struct {
	Name     string
	Protocol Protocol
	URL      string
	KeyEnv   string
	Limit    int   // requests in flight; 0 is any number
	Problem  error // why it cannot be used, with the next step

	builtin builtin
	key     string
}

func providers(c Config) []*Provider {
	all := slices.Clone(builtins)
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		if !IsBuiltin(name) {
			all = append(all, builtin{name: name, protocol: "openai-chat"})
		}
	}
	list := make([]*Provider, len(all))
	for i, b := range all {
		list[i] = newProvider(b, c)
	}
	return list
}

func newProvider(b builtin, c Config) *Provider {
	set := c.Providers[b.name]
	p := &Provider{Name: b.name, builtin: b, KeyEnv: cmp.Or(set.APIKeyEnv, b.keyEnv)}
	p.key = strings.TrimSpace(c.Getenv(p.KeyEnv))
	given := cmp.Or(strings.TrimSpace(c.Getenv(b.urlEnv)), set.BaseURL, b.url)
	if p.URL = strings.TrimRight(given, "/"); b.name == "ollama" {
		p.URL = ollamaURL(given)
	}
	if b.name == "openai" && p.URL != b.url {
		b.protocol = "openai-chat" // the one that every stand-in for OpenAI speaks
	}
	p.Protocol = cmp.Or(set.Protocol, b.protocol)

	address, err := ParseURL(p.URL)
	switch {
	case p.URL == "":
		p.Problem = fmt.Errorf("%s needs the server's address: set %s, such as http://127.0.0.1:8080/v1", b.name, b.urlEnv)
	case err != nil:
		p.Problem = fmt.Errorf("%s: %w", b.urlEnv, err)
	case p.key == "" && (b.catalogue != "" || set.APIKeyEnv != ""):
		p.Problem = fmt.Errorf("%s needs a key: set %s", b.name, p.KeyEnv)
	case set.EndpointLimit != nil:
		p.Limit = *set.EndpointLimit
	case c.EndpointLimit > 0:
		p.Limit = c.EndpointLimit
	case isNear(strings.ToLower(address.Hostname())):
		p.Limit = 1
	}
	if c.EndpointCap > 0 {
		p.Limit = min(cmp.Or(p.Limit, c.EndpointCap), c.EndpointCap)
	}
	return p
}

// ParseURL checks a provider's base URL.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not an http:// or https:// address", text)
	}
	return u, nil
}

// ollamaURL reads OLLAMA_HOST as Ollama does: without a scheme, the port is optional too.
func ollamaURL(text string) string {
	schemed := strings.Contains(text, "://")
	if text = strings.TrimSuffix(strings.TrimRight(strings.Trim(text, `"'`), "/"), "/v1"); schemed {
		return text
	}
	host, _, _ := strings.Cut(text, "/")
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name, port = strings.Trim(host, "[]"), "11434"
	}
	return "http://" + net.JoinHostPort(cmp.Or(name, "127.0.0.1"), port) + text[len(host):]
}

// isNear reports whether host is this machine or on a private network.
func isNear(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified() || ip.IsLinkLocalUnicast()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || strings.HasSuffix(host, ".local")
}

// Small reports whether the provider's models are, as a rule, too small to delegate well.
func (p *Provider) Small() bool { return p.Protocol == "ollama" || p.Name == "openai-compatible" }

// Address returns the URL without any password in it.
func (p *Provider) Address() string {
	if u, err := ParseURL(p.URL); err == nil {
		return u.Redacted()
	}
	return p.URL
}
