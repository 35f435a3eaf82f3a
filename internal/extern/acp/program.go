// Package acp is the client for external coding agents, such as Claude Code and Codex, which speak
// the Agent Client Protocol on their standard streams. It describes the built-in agents, and talks
// to a program that another package has started.
package acp

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/extern/envref"
	"github.com/cadre/cadre/internal/files"
)

// A Program is an external agent, as the built-in table and the user's settings describe it.
type Program struct {
	Name string
	Settings
	// Providers lists the providers whose API keys the agent can use, the preferred one first.
	Providers []string
	// SignIn tells the user how to sign in.
	SignIn string
	// ProjectSettings lists the files and directories of a project from which the agent takes hooks,
	// servers or other commands.
	ProjectSettings []string

	install string
	// loginHosts lists the hosts that the agent needs unless its requests go through cadre.
	loginHosts []string
	// otherHosts lists the hosts that the agent contacts by itself, for telemetry or plugins, and can do without.
	otherHosts []string
	// loginEnv lists the variables that can hold the agent's login.
	loginEnv []string
	modes    modes
	// toolTimeout is how long the agent waits for a call of an MCP tool, or 0 if that is not known.
	toolTimeout time.Duration
	// meta, if it is not nil, returns what is sent with each request that opens a session.
	meta func(Launch) object
	// layout returns the agent's files. It is nil for an agent that is not built in.
	layout func(environment) Home
	// configure returns the variables that set a built-in agent up for a launch.
	configure func(Launch) map[string]string

	getenv environment
}

// modes names an agent's own permission modes.
type modes struct {
	// asks is the mode in which the agent asks for the most, and silent the one in which it asks for nothing.
	asks, silent string
	// ownSandbox is set if only the silent mode turns off the agent's own sandbox, which cannot start inside cadre's.
	ownSandbox bool
	// needsTrust is set if the agent refuses the silent mode in a project that it does not trust.
	needsTrust bool
}

// A Home lists the absolute paths at which an agent keeps its own files.
type Home struct {
	// Dirs lists the directories that the agent must be able to write. They start empty for each run.
	Dirs []string
	// Settings lists the user's settings, prompts and skills, which the agent may only read.
	Settings []string
	// Login lists the files that contain the user's login, which the agent renews.
	Login []string
	// Sessions lists the directories in which the agent saves its conversations.
	Sessions []string

	// inKeychain is set if the user may be signed in through the system's keychain.
	inKeychain bool
	// selectsLogin is the settings file that makes the agent ignore an API key, or "".
	selectsLogin string
}

// An environment returns the value of a variable.
type environment func(name string) string

// path expands a leading ~ in path.
func (e environment) path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(cmp.Or(e("HOME"), e("USERPROFILE")), rest)
	}
	return filepath.Clean(path)
}

// dir returns the directory that a variable names, or fallback if the variable is not set.
func (e environment) dir(variable, fallback string) string {
	return e.path(cmp.Or(e(variable), fallback))
}

// Names returns the names of the built-in agents, followed by those that the settings add.
func Names(settings map[string]Settings) (names []string) {
	for _, p := range builtins() {
		names = append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if builtin(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// Lookup returns the agent with the given name. It does no I/O.
func Lookup(name string, settings map[string]Settings, getenv func(string) string) (*Program, error) {
	p := builtin(name)
	s, configured := settings[name]
	switch {
	case p == nil && !configured:
		return nil, fmt.Errorf("there is no external agent named %q (use %s, or add an [acp.%s] table to your settings)", name, strings.Join(Names(settings), ", "), name)
	case p == nil:
		p = &Program{Name: name, SignIn: "sign in with the program itself, and list its login file under paths in [acp." + name + "]"}
	}
	if len(s.Command) == 0 {
		s.Command = p.Command
	} else {
		p.install = "check command in [acp." + name + "]"
	}
	p.Settings, p.getenv = s, getenv
	return p, nil
}

// Executable returns the absolute path of the agent's program. A relative command starts at dir.
// Relative entries of PATH are skipped, because they lead into the project.
func (p *Program) Executable(dir string) (string, error) {
	name := p.getenv.path(p.Command[0])
	candidates := []string{name}
	if filepath.Base(p.Command[0]) == p.Command[0] {
		candidates = nil
		for _, bin := range filepath.SplitList(p.getenv("PATH")) {
			candidates = append(candidates, filepath.Join(bin, name))
		}
	} else if !filepath.IsAbs(name) {
		candidates = []string{filepath.Join(dir, name)}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil && filepath.IsAbs(candidate) {
			return path, nil
		}
	}
	return "", fmt.Errorf("acp/%s is not installed: the program %s was not found; %s", p.Name, p.Command[0], p.install)
}

// Installation returns the paths that a program needs to read in order to run the file at path.
// For an npm package that is the outermost node_modules directory, which has its dependencies.
func Installation(path string) []string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	const modules = string(filepath.Separator) + "node_modules" + string(filepath.Separator)
	if before, _, ok := strings.Cut(resolved, modules); ok {
		return []string{path, filepath.Clean(before + modules)}
	}
	return []string{path, resolved}
}

// MayRunCommands reports whether a file among an agent's ProjectSettings can make it run a command.
// Of the skills and agents that are written in Markdown, few can.
func MayRunCommands(path, text string) bool {
	if !strings.EqualFold(filepath.Ext(path), ".md") {
		return slices.Contains([]string{".json", ".toml", ".rules", ".env"}, strings.ToLower(filepath.Ext(path)))
	}
	return slices.ContainsFunc([]string{"hooks", "mcpServers", "mcp_servers", "!`", "```!"}, func(word string) bool { return strings.Contains(text, word) })
}

// Home returns the agent's own files. If its requests go through cadre, the result leaves out the
// built-in login. Of the paths in the agent's settings, those that exist may contain a login, and
// the others become directories for sessions.
func (p *Program) Home(metered bool) (h Home) {
	if p.layout != nil {
		own, _ := envref.Expand(p.Env, p.getenv) // Environ reports a variable that is not set.
		h = p.layout(func(name string) string { return cmp.Or(own[name], p.getenv(name)) })
	}
	h.Login = slices.DeleteFunc(h.Login, func(path string) bool { return metered || !files.Exists(path) })
	h.Settings = slices.DeleteFunc(h.Settings, func(path string) bool { return metered && path == h.selectsLogin })
	for _, path := range p.Paths {
		if path = p.getenv.path(path); files.Exists(path) {
			h.Login = append(h.Login, path)
		} else {
			h.Sessions = append(h.Sessions, path)
		}
	}
	return h
}

// SignedIn reports whether the agent appears to have a login. It does not open any login file.
func (p *Program) SignedIn() bool {
	h := p.Home(false)
	isSet := func(name string) bool { return p.getenv(name) != "" }
	return len(h.Login) > len(p.Home(true).Login) || h.inKeychain || h.selectsLogin != "" || slices.ContainsFunc(p.loginEnv, isSet)
}

// ExposesLogin reports whether the agent's commands could read a login or a key. m is the agent's meter, or nil.
func (p *Program) ExposesLogin(m *Meter) bool {
	unmetered := func(name string) bool { return m == nil || name != m.KeyEnv }
	return m == nil && p.SignedIn() || len(p.Home(true).Login) > 0 || slices.ContainsFunc(p.SecretNames(), unmetered)
}

// SecretNames returns the environment variables from which the agent's settings take secrets.
func (p *Program) SecretNames() []string { return envref.SecretNames(p.Env, p.getenv) }

// ToolPatience returns the time within which a call of cadre's tools must be answered, so that the
// agent is still waiting. The MCP SDK for TypeScript gives up after a minute by default.
func (p *Program) ToolPatience() time.Duration {
	return cmp.Or(p.toolTimeout, time.Minute) - 10*time.Second
}

// OwnHosts returns the hosts that the agent contacts by itself, whether or not it needs them.
func (p *Program) OwnHosts() []string { return slices.Concat(p.loginHosts, p.otherHosts) }

// NetRules returns the net rules for the hosts that the agent needs. If its requests go through
// cadre, its maker's hosts are left out.
func (p *Program) NetRules(metered bool) []string {
	if metered {
		return p.HostRules()
	}
	return Settings{Hosts: slices.Concat(p.loginHosts, p.Hosts)}.HostRules()
}
