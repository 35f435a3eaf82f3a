package gate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/tool"
)

func TestBadNetRulesSayWhy(t *testing.T) {
	for rule, want := range map[string]string{
		"net:https://example.com": "not HOST or HOST:PORT",
		"net:example.com/path":    "not HOST or HOST:PORT",
		"net:10.0.0.0/8":          "not HOST or HOST:PORT",
		"net:example.com:https":   "not HOST or HOST:PORT",
		"net:example.com:70000":   "from 1 to 65535",
		"net:localhost:0":         "from 1 to 65535",
		"net:registry":            "write net:registries",
		"net:registeries":         "write net:registries", //nolint:misspell // The mistake is the test.
		"net:regstries":           "write net:registries",
		"net:localhost":           "net:localhost:5432",
		"net:127.0.0.1":           "net:localhost:5432",
		"net:a.com,net:b.com":     "several rules",
	} {
		if _, err := gate.ParseRule(rule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}

func TestAnAgentsOwnDenyRulesApplyToItsConnections(t *testing.T) {
	ws, err := files.Open(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	allow, _ := gate.ParseRules([]string{"net", "net:localhost:5432", "net:localhost:6379"})
	rights, err := gate.RootRights(tool.Edit).Limit(nil, []string{"net:*.example.com", "net:127.0.0.1:5432"})
	if err != nil {
		t.Fatal(err)
	}
	n := gate.Network{Gate: gate.New(ws, "").With(gate.Options{Rules: &gate.Rules{Allow: allow}}), Rights: rights}
	for target, want := range map[string]bool{"example.com:443": true, "a.example.com:443": false} {
		if got := n.Allows(tool.Effect{Kind: tool.Net, Target: target}); got != want {
			t.Errorf("%s: allowed is %v", target, got)
		}
	}
	if got := n.HostPorts(); !slices.Equal(got, []uint16{6379}) {
		t.Errorf("the host's ports are %v", got)
	}
}
