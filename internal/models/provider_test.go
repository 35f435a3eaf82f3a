package models_test

import (
	"slices"
	"testing"

	"github.com/cadre/cadre/internal/models"
)

// provider only reads the settings, so no address here is ever dialed.
func provider(name string, vars env, c models.Config) *models.Provider {
	c.Getenv = vars.get
	all := models.New(c).Providers()
	return all[slices.IndexFunc(all, func(p *models.Provider) bool { return p.Name == name })]
}

func lab(s models.ProviderSettings) map[string]models.ProviderSettings {
	return map[string]models.ProviderSettings{"lab": s}
}

func TestOllamaHost(t *testing.T) {
	for host, want := range map[string]string{
		"":                       "http://127.0.0.1:11434",
		"box":                    "http://box:11434",
		"box:80/":                "http://box:80",
		":9":                     "http://127.0.0.1:9",
		"0.0.0.0":                "http://0.0.0.0:11434",
		"::1":                    "http://[::1]:11434",
		"[::1]":                  "http://[::1]:11434",
		"[::1]:9":                "http://[::1]:9",
		"box/ollama":             "http://box:11434/ollama",
		"box:9/v1":               "http://box:9",
		`"box:9"`:                "http://box:9",
		"https://box":            "https://box",
		"http://box:9/v1/":       "http://box:9",
		"https://box:9/a/ollama": "https://box:9/a/ollama",
	} {
		if p := provider("ollama", env{"OLLAMA_HOST": host}, models.Config{}); p.URL != want || p.Problem != nil {
			t.Errorf("%q: got %s, %v; want %s", host, p.URL, p.Problem, want)
		}
	}
	if p := provider("ollama", env{"OLLAMA_HOST": "http://"}, models.Config{}); p.Problem == nil {
		t.Errorf("a scheme alone was taken for %s", p.URL)
	}
}

func TestLimitGoesByAddress(t *testing.T) {
	for want, hosts := range [][]string{
		0: {"models.example", "203.0.113.7", "172.32.0.1", "[2001:db8::1]", "localhost.example"},
		1: {"127.0.0.1:8080", "LocalHost", "a.localhost", "box.local", "10.0.0.1", "172.16.0.1", "192.168.1.1", "0.0.0.0", "[::1]", "[fd00::1]", "[fe80::1]"},
	} {
		for _, host := range hosts {
			if p := provider("lab", nil, models.Config{Providers: lab(models.ProviderSettings{BaseURL: "http://" + host})}); p.Limit != want {
				t.Errorf("%s: limit = %d, want %d", host, p.Limit, want)
			}
		}
	}
}

func TestLimitFromSettings(t *testing.T) {
	near, far := models.ProviderSettings{BaseURL: "http://localhost"}, models.ProviderSettings{BaseURL: "https://models.example"}
	own := models.ProviderSettings{BaseURL: near.BaseURL, EndpointLimit: new(8)}
	for want, c := range map[int]models.Config{
		4: {Providers: lab(near), EndpointLimit: 4},
		8: {Providers: lab(own), EndpointLimit: 4},
		2: {Providers: lab(own), EndpointCap: 2},
		3: {Providers: lab(far), EndpointCap: 3},
		1: {Providers: lab(near), EndpointCap: 3},
	} {
		if got := provider("lab", nil, c).Limit; got != want {
			t.Errorf("limit = %d, want %d", got, want)
		}
	}
}

func TestStandInForOpenAISpeaksChat(t *testing.T) {
	for url, want := range map[string]models.Protocol{
		"": "openai-responses", "https://api.openai.com/v1/": "openai-responses", "http://localhost/v1": "openai-chat",
	} {
		if got := provider("openai", env{"OPENAI_BASE_URL": url}, models.Config{}).Protocol; got != want {
			t.Errorf("%q: protocol = %s, want %s", url, got, want)
		}
	}
}

func TestProviderProblems(t *testing.T) {
	wantWords(t, provider("openai", env{"OPENAI_BASE_URL": "localhost:8080"}, models.Config{}).Problem, "OPENAI_BASE_URL")
	keyed := models.Config{Providers: lab(models.ProviderSettings{BaseURL: "http://me:secret@box", APIKeyEnv: "LAB_KEY"})}
	wantWords(t, provider("lab", nil, keyed).Problem, "set LAB_KEY")
	if p := provider("lab", env{"LAB_KEY": "k"}, keyed); p.Problem != nil || p.Address() != "http://me:xxxxx@box" {
		t.Errorf("got %s, %v", p.Address(), p.Problem)
	}
}

func TestProtocolInAnyCase(t *testing.T) {
	var p models.Protocol
	if err := p.UnmarshalText([]byte("OpenAI-Chat")); err != nil || p != "openai-chat" {
		t.Errorf("got %s, %v", p, err)
	}
	wantWords(t, p.UnmarshalText([]byte("openai")), "use openai-chat")
}
