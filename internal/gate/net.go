package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre/tool"
)

// registries lists the hosts that the rule net:registries covers. It leaves out general storage
// services to which some registries redirect, because anybody can receive data there.
const registries = `
	registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io
	pypi.org files.pythonhosted.org conda.anaconda.org repo.anaconda.com
	proxy.golang.org sum.golang.org
	crates.io index.crates.io static.crates.io
	repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org
	downloads.gradle.org dl.google.com maven.google.com
	rubygems.org index.rubygems.org api.nuget.org repo.packagist.org repo.hex.pm builds.hex.pm pub.dev`

const localhost = "localhost"

// hostPattern parses the pattern of a net rule, which is HOST or HOST:PORT.
func hostPattern(text string) (address, error) {
	a, err := addressPattern(text)
	if err != nil || strings.ContainsAny(text, "/ ") {
		return a, errors.New("the pattern is not HOST or HOST:PORT; write it like example.com, *.example.com, localhost:5432 or registries")
	}
	a.host = unifyLoopback(a.host)
	if port, err := strconv.ParseUint(cmp.Or(a.port, "1"), 10, 16); err != nil || port == 0 {
		return a, errors.New("the port must be from 1 to 65535")
	}
	if a.host == localhost && a.port == "" && !strings.HasSuffix(text, ":*") {
		return a, errors.New("each port of this machine is a different service; name one, as in net:localhost:5432")
	}
	if mistypesRegistries(a) {
		return a, fmt.Errorf("write net:registries for the public package registries; if you mean a host named %s, add its port", a.host)
	}
	return a, nil
}

// mistypesRegistries reports whether a is more likely a slip for "registries" than the name of a host.
func mistypesRegistries(a address) bool {
	return a.host != "registries" && a.port == "" && !strings.ContainsAny(a.host, ".*-0123456789") &&
		(strings.HasPrefix(a.host, "regi") || strings.HasSuffix(a.host, "stries"))
}

// unifyLoopback returns one name for the usual ways to write this machine's loopback address.
func unifyLoopback(host string) string {
	if host == "127.0.0.1" || host == "::1" {
		return localhost
	}
	return host
}

// coversHost reports whether the net rule r covers a host and port.
func (r Rule) coversHost(a address) bool {
	if r.address.host == "registries" {
		return (a.port == "443" || a.port == "80") && slices.Contains(strings.Fields(registries), a.host)
	}
	return r.address.covers(a)
}

// parseHost parses the target of a [tool.Net] effect, which is already normalized.
func parseHost(target string) address {
	host, port, _ := net.SplitHostPort(target) // No rule names the empty host that a failure leaves.
	return address{host: unifyLoopback(host), port: port}
}

// netRuleText returns the rule that allows exactly the host and port in a.
func netRuleText(a address) string { return "net:" + net.JoinHostPort(a.host, a.port) }

// judgeNet judges a connection that a sandboxed command makes.
func (g *Gate) judgeNet(r Rights, e tool.Effect) Decision {
	a := parseHost(e.Target)
	if rule, ok := firstMatch(g.rules.Deny, tool.Net, func(rule Rule) bool { return rule.coversHost(a) }); ok {
		return deniedByRule(rule, "connecting to "+e.Target)
	}
	// No wildcard covers a private address.
	allows := func(rule Rule) bool { return rule.coversHost(a) && (!e.Near || rule.address.host == a.host) }
	switch _, allowed := firstMatch(g.netRules(r), tool.Net, allows); {
	case allowed:
		return Decision{Verdict: Allow}
	case r.readOnly():
		return Decision{Deny, fmt.Sprintf("this agent is readonly, so it cannot connect to %s; go on without it, and say so in your answer", e.Target)}
	case e.Near:
		return Decision{Deny, fmt.Sprintf("%s is on this machine or a private network, so it needs the allow rule %q in the user's settings. "+
			"Go on without it, and name that rule in your answer", e.Target, netRuleText(a))}
	}
	return Decision{Ask, "connects to " + e.Target}
}

// netRules returns the allow rules that apply to the connections of an agent with the rights r.
func (g *Gate) netRules(r Rights) []Rule {
	if r.readOnly() {
		return r.Hosts
	}
	return slices.Concat(r.Hosts, g.rules.allowed())
}

// HostPorts returns the ports of this machine's loopback address that the net rules among rules name.
func HostPorts(rules []Rule) (ports []uint16) {
	for _, rule := range rules {
		if port, err := strconv.ParseUint(rule.address.port, 10, 16); err == nil && rule.kind == tool.Net && rule.address.host == localhost {
			ports = append(ports, uint16(port))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// A Network applies the net rules to the sandboxed commands of one agent, without asking the user.
type Network struct {
	Gate   *Gate
	Rights Rights
}

// HostPorts returns the ports of this machine's loopback address that the rules name and allow.
func (n Network) HostPorts() []uint16 {
	return slices.DeleteFunc(HostPorts(n.Gate.netRules(n.Rights)), func(port uint16) bool {
		return !n.Allows(tool.Effect{Kind: tool.Net, Target: fmt.Sprint(localhost, ":", port), Near: true})
	})
}

// Allows reports whether the rules allow the connection e.
func (n Network) Allows(e tool.Effect) bool { return n.Gate.Judge(n.Rights, e).Verdict == Allow }

// Permit returns an error for the model unless the rules allow the connection e.
func (n Network) Permit(_ context.Context, _ string, e tool.Effect) error {
	switch d := n.Gate.Judge(n.Rights, e); d.Verdict {
	case Ask:
		return fmt.Errorf("connecting to %s needs the allow rule %q in the user's settings. Go on without it, and name that rule in your answer",
			e.Target, netRuleText(parseHost(e.Target)))
	case Deny:
		return errors.New(d.Reason)
	}
	return nil
}
