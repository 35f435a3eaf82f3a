package cadre

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/spec"
	"github.com/cadre/cadre/tool"
)

// A Roster is the agents that can be run, and the files that do not load.
type Roster struct {
	Agents []AgentInfo  `json:"agents"`
	Errors []*FileError `json:"errors"`
}

// A FileError is a fault in an agent file.
type FileError = spec.Error

// An AgentInfo describes an agent's definition.
type AgentInfo struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Kind        string   `json:"kind"` // extension (the project's), user or system
	Source      string   `json:"source"`
	Model       *string  `json:"model"`
	Role        *string  `json:"role"`
	Mode        *string  `json:"mode"`
	Tools       []string `json:"tools"`
	Plugins     []string `json:"plugins"`
	Exposed     bool     `json:"exposed"`
	Callers     []string `json:"callers"` // nil is anyone
	Notes       []string `json:"notes"`   // what was ignored, dropped or narrowed
}

// Agents returns the roster as it is now.
func (p *Project) Agents() Roster {
	found := p.library.Roster()
	roster := Roster{Agents: []AgentInfo{}, Errors: append([]*FileError{}, found.Errors()...)}
	for _, a := range found.All() {
		info := AgentInfo{
			Name: a.Name, Description: a.Description, Kind: string(a.Kind), Source: a.Source,
			Model: orNil(a.Model), Role: orNil(a.Role), Mode: orNil(string(a.Mode)),
			Tools: tool.Drop(a.Tools, p.settings.Disable), Plugins: []string{},
			Exposed: a.Exposed, Callers: a.Callers, Notes: append([]string{}, a.Notes...),
		}
		for _, plugin := range a.Plugins {
			info.Plugins = append(info.Plugins, plugin.Module)
		}
		if missing := tool.Drop(info.Tools, tool.Core()); len(missing) > 0 {
			info.Notes = append(info.Notes, "this cadre has no "+strings.Join(missing, ", "))
		}
		info.Tools = tool.Keep(info.Tools, tool.Core())
		if err := delegate.Unmet(a); err != nil {
			info.Notes = append(info.Notes, err.Error())
		}
		_, note, err := delegate.OwnModel(p.models, a)
		if bad, ok := errors.AsType[*FileError](err); ok {
			roster.Errors = append(roster.Errors, bad)
			continue
		}
		if note != "" {
			info.Notes = append(info.Notes, note)
		}
		roster.Agents = append(roster.Agents, info)
	}
	return roster
}

// A ModelInfo describes a model. Prices are in dollars a million tokens, and nil if unknown.
type ModelInfo struct {
	Name            string   `json:"name"`
	Uses            []string `json:"uses"` // the tiers and settings that name it
	ContextWindow   int      `json:"context_window"`
	InputPrice      *float64 `json:"input_price"`
	OutputPrice     *float64 `json:"output_price"`
	CacheReadPrice  *float64 `json:"cache_read_price"`
	CacheWritePrice *float64 `json:"cache_write_price"`
	Error           *string  `json:"error"` // why it cannot be used
}

// Models returns the models of the settings, and then those of each provider
// that is set up: the catalogue's for a hosted one, else what its server lists.
func (p *Project) Models(ctx context.Context) []ModelInfo {
	names := p.models.Named()
	for _, provider := range p.models.Providers() {
		listed := provider.Catalogue()
		if listed == nil {
			listed, _ = p.models.List(ctx, provider) // Doctor says why a server does not answer
		}
		if provider.Problem == nil {
			names = append(names, tool.Drop(listed, names)...)
		}
	}
	uses := p.modelUses()
	infos := make([]ModelInfo, len(names))
	for i, name := range names {
		infos[i] = ModelInfo{Name: name, Uses: append([]string{}, uses[name]...)}
		m, err := p.models.Resolve(name)
		if err != nil {
			infos[i].Error = orNil(err.Error())
			continue
		}
		infos[i].ContextWindow = m.Window()
		if price := m.Facts().Price; price != nil {
			infos[i].InputPrice, infos[i].OutputPrice = &price.Input, &price.Output
			infos[i].CacheReadPrice, infos[i].CacheWritePrice = &price.CacheRead, &price.CacheWrite
		}
	}
	return infos
}

func (p *Project) modelUses() map[string][]string {
	s := p.settings
	named := map[string]string{"model": s.Model, "subagent_model": s.SubagentModel, "all_subagents_on": s.AllSubagentsOn, "fallback_model": s.FallbackModel}
	for _, tier := range models.Tiers {
		named[tier] = tier
	}
	uses := make(map[string][]string)
	for use, name := range named {
		if name == "" {
			continue
		}
		if m, err := p.models.Resolve(name); err == nil {
			uses[m.Name] = append(uses[m.Name], use)
			slices.Sort(uses[m.Name])
		}
	}
	return uses
}
