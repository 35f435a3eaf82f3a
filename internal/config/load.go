package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

// Sources tells [Load] where the settings files are, and contains the layers that do not
// come from files.
type Sources struct {
	Dirs
	Getenv func(string) string
	// Export is a directory that contains a copy of the project's files from a git ref. If it is
	// set, the project's settings are read from there.
	Export string
	// Managed is the directory of the organisation's settings for Claude Code, or "" for none.
	Managed string
	// Trust treats the project's files as trusted for this run.
	Trust bool
	// Saved has the settings of the session that is being resumed or merged, if any.
	Saved *Saved
	Flags Settings
	// Tools are the tools that the embedding Go program provides. Settings may name them.
	Tools []tool.Tool
}

// Loaded is the result of combining every layer. Each limit that has a default is set, and
// Disable lists every tool that is switched off.
type Loaded struct {
	Settings
	// EndpointCap is the project's upper bound on every endpoint's limit, or 0 if there is none.
	EndpointCap int
	// MaxMode is the widest mode that the user may switch to, or "" if there is no such limit.
	MaxMode tool.Mode
	// Inline has the [agents.*] tables.
	Inline []agentfile.Inline
	// Warnings say which of the project's settings were ignored, and why.
	Warnings []string
	// Found describes the files of other tools that settings were read from.
	Found []document.Found
	// Claims lists what those files ask the user to trust.
	Claims []agentfile.Claim
	// DeniedSkills has globs for the lower-case names of the skills that agents must not load.
	DeniedSkills []string
	// ExcludedInstructions has globs for the absolute paths of the project's instruction files that are not read.
	ExcludedInstructions []string

	trust *trustRecord
	saved Saved
}

// Load combines these layers, each overriding the ones before it: the defaults, the user's
// file, the project's file, the environment, a resumed session's saved settings, and the
// flags.
//
// The project's settings that need trust are never saved with a session. They are read
// again, and override the saved settings except those that the user chose.
func Load(src Sources) (*Loaded, error) {
	catalog := tools.Catalog(src.Tools)
	l := &Loaded{Settings: defaults()}
	path := filepath.Join(src.Config, "cadre", "config.toml")
	user, err := readFile(os.DirFS(filepath.Dir(path)), filepath.Base(path), path, catalog)
	if err != nil {
		return nil, err
	}
	l.overlay(src.rememberedVerify(), catalog)
	l.overlay(user.withTrustedCommands(), catalog)

	project, err := readProject(cmp.Or(src.Export, src.Project), catalog)
	if err != nil {
		return nil, err
	}
	l.trust = src.loadTrust(project)
	distrust := l.trust.distrustReason()
	free, needTrust := l.splitByTrust(project, distrust)
	l.overlay(free, catalog)
	claude, err := l.readClaude(src, user.MCP, project.MCP)
	if err != nil {
		return nil, err
	}
	l.overlay(claude.free, catalog)
	if src.Saved == nil && cmp.Or(user.Mode, project.Mode, src.Flags.Mode) == "" {
		claude.applyDefaultMode()
	}
	l.Inline = append(project.inline(true), user.inline(false)...)

	env := Settings{Model: src.Getenv("CADRE_MODEL"), SubagentModel: src.Getenv("CADRE_SUBAGENT_MODEL")}
	if err := env.Subagents.UnmarshalText([]byte(src.Getenv("CADRE_SUBAGENTS"))); err != nil {
		return nil, fmt.Errorf("CADRE_SUBAGENTS: %w", err)
	}
	l.overlay(env, catalog)
	chosen := env
	if src.Saved != nil {
		var saved Settings
		saved, chosen = src.Saved.layers(needTrust)
		l.overlay(saved, catalog)
	}

	if bad := src.Flags.check(catalog); bad != nil {
		return nil, fmt.Errorf("--%s%s", strings.ReplaceAll(dotted(bad.key), "_", "-"), bad.problem)
	}
	flags := src.Flags.withTrustedCommands()
	if distrust != "" {
		needTrust = Settings{}
	}
	if trusted := claude.withTrusted(needTrust); len(trusted) > 0 {
		l.saved.WithoutTrust = new(combine(catalog, l.Settings, flags))
		for _, layer := range append(trusted, chosen) {
			l.overlay(layer, catalog)
		}
		// This setting grants no rights, and it must match how the journal was written.
		l.saved.WithoutTrust.SaveSubagents = l.SaveSubagents
	}
	l.overlay(flags, catalog)
	claude.limitMode()
	l.saved.Settings, l.saved.Chosen = l.Settings, new(combine(catalog, chosen, flags))
	if src.Flags.EndpointLimit != nil {
		l.dropEndpointLimits()
	}
	return l, nil
}

// dropEndpointLimits removes the limits that would take precedence over endpoint_limit.
func (l *Loaded) dropEndpointLimits() {
	l.EndpointCap = 0
	for name, p := range l.Providers {
		p.EndpointLimit = nil
		l.Providers[name] = p
	}
}

// withTrustedCommands returns s with its verify and setup commands marked as trusted.
func (s Settings) withTrustedCommands() Settings {
	s.Vetted = slices.DeleteFunc([]string{s.Verify, s.IsolateSetup}, func(command string) bool { return command == "" })
	return s
}

// Rules returns the allow, ask and deny rules.
func (l *Loaded) Rules() *gate.Rules {
	rules := new(gate.Rules)
	rules.Allow, _ = gate.ParseRules(l.Allow) // cannot fail: each layer was checked when it was read
	rules.Ask, _ = gate.ParseRules(l.Ask)
	rules.Deny, _ = gate.ParseRules(l.Deny)
	return rules
}

// overlay copies every setting that layer sets into s. Disabled tools accumulate across
// layers.
func (s *Settings) overlay(layer Settings, catalog tool.Catalog) {
	expand := func(names []string) []string {
		// Saved settings can name a tool of the Go program that started the session. Such a name
		// is kept even if this program does not know it.
		unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, err := catalog.Expand(name)
			return err == nil
		})
		known, _ := catalog.Expand(tool.Drop(names, unknown)...)
		slices.Sort(unknown)
		return append(known, slices.Compact(unknown)...)
	}
	off := s.Disable
	if layer.Only != nil {
		off, s.OnlyMCP = tool.Drop(catalog.Names(), expand(layer.Only)), tool.Keep(expand(layer.Only), []string{tool.AllMCP})
	}
	if s.OnlyMCP != nil {
		s.OnlyMCP = append(s.OnlyMCP, tool.Keep(expand(layer.Enable), []string{tool.AllMCP})...)
	}
	layer.Disable = expand(append(tool.Drop(off, expand(layer.Enable)), layer.Disable...))
	layer.Enable, layer.Only, layer.Agents = nil, nil, nil
	for name := range layer.MCP {
		// Replace a server's whole table. Merging could send one layer's secret headers to another
		// layer's URL.
		delete(s.MCP, name)
	}
	merge(reflect.ValueOf(s).Elem(), reflect.ValueOf(layer))
}

// merge copies the non-zero parts of src into dst. Structs and maps of structs are merged
// field by field, and lists with a sum tag are extended.
func merge(dst, src reflect.Value) {
	switch {
	case src.IsZero():
	case src.Kind() == reflect.Struct:
		for i := range src.NumField() {
			if _, sums := src.Type().Field(i).Tag.Lookup("sum"); sums {
				extend(dst.Field(i), src.Field(i))
			} else {
				merge(dst.Field(i), src.Field(i))
			}
		}
	case src.Kind() == reflect.Map && src.Type().Elem().Kind() == reflect.Struct:
		if dst.IsNil() {
			dst.Set(reflect.MakeMap(src.Type()))
		}
		for key, table := range src.Seq2() {
			merged := reflect.New(table.Type()).Elem()
			if old := dst.MapIndex(key); old.IsValid() {
				merged.Set(old)
			}
			merge(merged, table)
			dst.SetMapIndex(key, merged)
		}
	default:
		dst.Set(src)
	}
}

// extend appends the items that list does not already contain.
func extend(list, items reflect.Value) {
	seen := make(map[any]bool)
	for _, item := range list.Seq2() {
		seen[item.Interface()] = true
	}
	for _, item := range items.Seq2() {
		if !seen[item.Interface()] {
			list.Set(reflect.Append(list, item))
		}
	}
}

// inline returns the file's [agents.*] tables, sorted by name.
func (f *file) inline(project bool) []agentfile.Inline {
	var agents []agentfile.Inline
	for _, name := range slices.Sorted(maps.Keys(f.Agents)) {
		agents = append(agents, agentfile.Inline{Name: name, File: f.name, Line: f.line("agents", name), Project: project, Fields: f.Agents[name]})
	}
	return agents
}
