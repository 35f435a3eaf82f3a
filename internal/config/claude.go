package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/config/claude"
	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/internal/extern/mcp"
	"github.com/cadre/cadre/internal/hook"
	"github.com/cadre/cadre/tool"
)

// claudeLayers are the settings that come from Claude Code's files.
type claudeLayers struct {
	loaded *Loaded
	places claude.Places

	// free has the user's own settings and the project's restrictions, which always apply.
	free Settings
	// trusted has the grants, hooks and servers of the project's files that the user has trusted.
	trusted Settings
	// defaultMode applies if nothing else sets the mode, and maxMode limits whatever does.
	// modeFile and maxModeFile are the files that set them.
	defaultMode, maxMode  tool.Mode
	modeFile, maxModeFile string
}

// readClaude reads Claude Code's settings files and the project's list of MCP servers. It
// adds to l's warnings, claims and found files. The servers in own keep their names.
func (l *Loaded) readClaude(src Sources, own ...map[string]mcp.Settings) (*claudeLayers, error) {
	c := &claudeLayers{loaded: l, places: claude.Places{
		Home: src.Home, ConfigDir: src.Getenv("CLAUDE_CONFIG_DIR"), Managed: src.Managed,
		Repository: src.Repository, Project: src.Project, Dir: src.Work, Export: src.Export,
	}}
	c.trusted.MCP = map[string]mcp.Settings{}
	all, err := claude.Read(c.places)
	if err != nil {
		return nil, err
	}
	var serversOff []string
	for _, f := range all {
		c.addSettings(f, claude.VetoOf(f, all))
		serversOff = append(serversOff, f.DisabledServers...)
	}
	for _, dir := range c.places.Dirs() {
		c.addServers(dir, serversOff, own)
	}
	return c, nil
}

// name returns the path of a file as messages show it, and as its claim records it.
func (c *claudeLayers) name(dir, file string) string {
	rel, _ := filepath.Rel(c.places.Project, dir) // both paths are absolute
	return filepath.ToSlash(filepath.Join(rel, file))
}

func (c *claudeLayers) addSettings(f claude.File, veto claude.Veto) {
	l, found := c.loaded, document.Found{Path: f.Path, Kind: "settings"}
	if !f.User {
		found.Path = c.name(f.Base, filepath.Join(".claude", filepath.Base(f.Path)))
	}
	defer func() { l.Found = append(l.Found, found) }()
	if f.Err != nil {
		found.Unused, found.Broken = f.Err.Error(), true
		l.Warnings = append(l.Warnings, found.Path+" is ignored: "+found.Unused)
		return
	}
	r := claude.Translate(f, c.places)
	l.Warnings, found.Ignored = append(l.Warnings, r.Ignored...), r.Notes
	if len(r.Ignored) > 0 {
		found.Ignored = append(found.Ignored, "the entries that are named above")
	}
	l.DeniedSkills = append(l.DeniedSkills, r.Skills...)
	if !f.Local || !c.places.FromRef() { // The working tree must not remove the ref's instructions.
		l.ExcludedInstructions = append(l.ExcludedInstructions, f.Excludes...)
	}
	free := &c.free
	free.Deny, free.Ask, free.Disable = append(free.Deny, r.Rules...), append(free.Ask, r.Ask...), append(free.Disable, r.Disable...)
	if f.Permissions.DefaultMode != "" && (r.DefaultMode != "" || f.User) {
		c.defaultMode, c.modeFile = r.DefaultMode, found.Path
	}
	if r.MaxMode != "" {
		c.maxMode, c.maxModeFile = r.MaxMode, found.Path
	}
	if veto.Hooks != "" && len(r.Hooks) > 0 {
		r.Hooks, found.Ignored = nil, append(found.Ignored, "its hooks: "+veto.Hooks+" is set")
	}
	if veto.Allow != "" && len(r.Allow) > 0 {
		r.Allow, found.Ignored = nil, append(found.Ignored, "its allow rules: "+veto.Allow+" is set")
	}
	if len(r.Allow)+len(r.Hooks) == 0 {
		return
	}
	layer, why := free, ""
	if f.Local && c.places.FromRef() {
		why = "--config-from takes grants only from the ref"
	} else if !f.User {
		layer, why = &c.trusted, c.claim(found.Path, describeGrants(r), HookFiles(r.Hooks, c.places.Project))
	}
	if why != "" {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%s: its allow rules and hooks are ignored: %s", found.Path, why))
		found.Ignored = append(found.Ignored, "its allow rules and hooks: "+why)
		return
	}
	layer.Allow = append(layer.Allow, r.Allow...)
	for _, h := range r.Hooks {
		if !slices.ContainsFunc(slices.Concat(free.Hooks, c.trusted.Hooks), h.Repeats) {
			layer.Hooks = append(layer.Hooks, h)
		}
	}
}

func describeGrants(r claude.Rights) (asks []string) {
	for _, rule := range r.Allow {
		asks = append(asks, "allow "+rule)
	}
	for _, h := range r.Hooks {
		asks = append(asks, describeHook(h))
	}
	return asks
}

func describeHook(h hook.Hook) string {
	text := h.Claude.Event + " hook"
	if h.Claude.Matcher != "" {
		text += " for " + h.Claude.Matcher
	}
	if len(h.Claude.If) > 0 {
		text += fmt.Sprintf(" if %q", h.Claude.If)
	}
	return text + ": " + cmp.Or(h.Command, "ask for approval")
}

// claim records that a project's file asks for trust. It returns why the file is not trusted,
// or "" if it is. Trust covers what the file asks for and the scripts that it runs, so a
// change to another part of the file does not end it.
func (c *claudeLayers) claim(source string, asks, scripts []string) string {
	l := c.loaded
	claim := agentfile.Claim{Source: source, Asks: asks, Digest: fingerprint(fmt.Sprintf("%q %q", source, asks), scripts)}
	if l.Claims = append(l.Claims, claim); l.Trusted(claim.Digest) {
		return ""
	}
	if len(l.trust.digests) == 0 {
		return waitsForTrust
	}
	return "they, or a script that they name, are new or have changed since you trusted the project; review that, then run `cadre trust`"
}

// addServers adds the MCP servers that the project lists in dir, apart from those named in off or own.
func (c *claudeLayers) addServers(dir string, off []string, own []map[string]mcp.Settings) {
	l, found := c.loaded, document.Found{Path: c.name(dir, claude.ServersFile), Kind: "MCP servers"}
	servers, notes, err := claude.ReadServers(filepath.Join(c.places.Shared(dir), claude.ServersFile), dir)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	var asks []string
	layer := Settings{MCP: map[string]mcp.Settings{}}
	for _, s := range servers {
		switch {
		case s.Off || slices.Contains(off, s.Key):
			notes = append(notes, fmt.Sprintf("the server %s: it is turned off, here or in disabledMcpjsonServers", s.Name))
		case s.Err != nil:
			l.Warnings = append(l.Warnings, found.Path+":"+s.Err.Error())
		case slices.ContainsFunc(own, func(servers map[string]mcp.Settings) bool { _, ok := servers[s.Name]; return ok }):
			notes = append(notes, fmt.Sprintf("the server %s: cadre's own settings have a server with that name", s.Name))
		default:
			layer.MCP[s.Name], asks = s.Settings, append(asks, fmt.Sprintf("MCP server %s: %s", s.Name, s.Text))
		}
	}
	if found.Ignored = notes; err != nil {
		found.Unused, found.Broken = err.Error(), true
	} else if len(asks) > 0 {
		found.Unused = c.claim(found.Path, asks, layer.Scripts(c.places.Project))
	}
	if l.Found = append(l.Found, found); found.Unused != "" {
		l.Warnings = append(l.Warnings, found.Path+": its servers are ignored: "+found.Unused)
		return
	}
	maps.Copy(c.trusted.MCP, layer.MCP)
}

// withTrusted returns the layers that apply only because the user trusts them: the trusted
// part of these files, and then project, which is from cadre's own file.
func (c *claudeLayers) withTrusted(project Settings) []Settings {
	if len(c.trusted.MCP) == 0 {
		c.trusted.MCP = nil
	}
	return slices.DeleteFunc([]Settings{c.trusted, project}, func(s Settings) bool { return reflect.ValueOf(s).IsZero() })
}

// applyDefaultMode sets the mode that the files ask for. It is called if nothing else sets one.
func (c *claudeLayers) applyDefaultMode() {
	if l := c.loaded; c.defaultMode != "" {
		l.Mode = c.defaultMode
		l.Warnings = append(l.Warnings, c.modeFile+": defaultMode is plan, so the session starts in plan mode; pass --mode to change that")
	}
}

// limitMode lowers the mode that the other layers have set, if the files forbid it.
func (c *claudeLayers) limitMode() {
	l := c.loaded
	l.MaxMode = c.maxMode
	if narrower := l.Mode.Narrow(c.maxMode); narrower != l.Mode {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%s: disableBypassPermissionsMode is set, so the mode is %s instead of %s", c.maxModeFile, narrower, l.Mode))
		l.Mode = narrower
	}
}
