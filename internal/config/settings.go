// Package config defines the settings, reads the files that contain them, and combines the
// layers. A project's file may come from anyone, so until the user trusts it, it can only
// narrow rights and lower limits. The result of [Load] is never modified, so any goroutine
// may read it.
package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/extern/acp"
	"github.com/cadre/cadre/internal/extern/mcp"
	"github.com/cadre/cadre/internal/hook"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// Settings is one layer of settings. A field with its zero value is not set. Each key is
// declared once here, and the declaration serves files, flags and the journal.
//
// The project tag says what a project's file may do with the key. With "any" it may set the
// key, and with "never" it may not. With "lower" it may only lower the value. With "narrow"
// it may narrow the value, or widen it if the file is trusted. With "trusted" it may set the
// key only if the file is trusted.
//
// A list with a sum tag accumulates across layers. Any other value is replaced by a later
// layer.
type Settings struct {
	Model          string      `toml:"model" json:"model,omitempty" project:"trusted" group:"Models" short:"m" placeholder:"MODEL" help:"Run the lead on this model. Give provider/name, a tier, or part of a name."`
	SubagentModel  string      `toml:"subagent_model" json:"subagent_model,omitempty" project:"trusted" group:"Models" placeholder:"MODEL" help:"Use this model for children that do not name one."`
	AllSubagentsOn string      `toml:"all_subagents_on" json:"all_subagents_on,omitempty" project:"trusted" group:"Models" placeholder:"MODEL" help:"Use this model for every child, even one that names another."`
	FallbackModel  string      `toml:"fallback_model" json:"fallback_model,omitempty" project:"trusted" group:"Models" placeholder:"MODEL" help:"Switch to this model when a provider stays down or a model refuses."`
	Effort         llm.Effort  `toml:"effort" json:"effort,omitempty" project:"any" group:"Models" help:"Set the reasoning effort to none, minimal, low, medium, high, xhigh or max."`
	ServiceTier    ServiceTier `toml:"service_tier" json:"service_tier,omitempty" project:"trusted" group:"Models" placeholder:"standard" help:"Choose the providers' service tier: standard, or flex, which costs about half and may wait for minutes."`
	Subagents      Switch      `toml:"subagents" json:"subagents,omitempty" project:"narrow" group:"Models" placeholder:"auto" help:"Choose whether agents can start children: on, off or auto. With auto, agents on local models cannot."`
	Roster         []string    `toml:"roster" json:"roster,omitzero" project:"any" group:"Models" placeholder:"AGENT" help:"Let models start only these agents."`

	Mode       tool.Mode `toml:"mode" json:"mode,omitempty" project:"narrow" group:"Rights" placeholder:"ask" help:"Choose what agents may do without asking: readonly, plan, ask, edit or auto."`
	Disable    []string  `toml:"disable" json:"disable,omitempty" project:"any" group:"Rights" placeholder:"GROUP" help:"Turn off these tools or groups of tools for all agents."`
	Enable     []string  `toml:"enable" json:"-" project:"trusted" group:"Rights" placeholder:"GROUP" help:"Turn on these tools or groups, although the settings turn them off."`
	Only       []string  `toml:"-" json:"-" group:"Rights" placeholder:"GROUP" help:"Turn off all tools and groups except these."`
	Allow      []string  `toml:"allow" json:"allow,omitempty" project:"trusted" sum:"" group:"Rights" sep:"none" placeholder:"RULE" help:"Allow calls that match this rule without asking, such as 'shell:go test *'."`
	Ask        []string  `toml:"ask" json:"ask,omitempty" project:"any" sum:"" kong:"-"`
	Deny       []string  `toml:"deny" json:"deny,omitempty" project:"any" sum:"" group:"Rights" sep:"none" placeholder:"RULE" help:"Always deny calls that match this rule, such as 'read:**/.env'."`
	ConfigFrom string    `toml:"-" json:"config_from,omitempty" group:"Rights" placeholder:"REF" help:"Read the project's settings, agents and instructions from this git ref."`

	SandboxRead  []string    `toml:"sandbox_read" json:"-" project:"trusted" sum:"" kong:"-"`
	ForwardPorts *bool       `toml:"forward_ports" json:"-" project:"trusted" kong:"-"`
	ScanSecrets  *bool       `toml:"scan_secrets" json:"-" project:"narrow" kong:"-"`
	Hooks        []hook.Hook `toml:"hooks" json:"-" project:"trusted" sum:"" kong:"-"`

	Isolate       *bool    `toml:"isolate" json:"isolate,omitempty" project:"narrow" group:"Isolation" negatable:"" help:"Give each child that can write files its own git worktree."`
	IsolateCopy   []string `toml:"isolate_copy" json:"isolate_copy,omitempty" project:"any" sum:"" group:"Isolation" sep:"none" placeholder:"GLOB" help:"Copy the git-ignored files that match this pattern into each worktree."`
	IsolateSetup  string   `toml:"isolate_setup" json:"isolate_setup,omitempty" project:"any" group:"Isolation" placeholder:"CMD" help:"Run this command to prepare each new worktree."`
	Verify        string   `toml:"verify" json:"verify,omitempty" project:"any" group:"Isolation" placeholder:"CMD" help:"Run this command to check each child's work and each merge."`
	VerifyTimeout Duration `toml:"verify_timeout" json:"verify_timeout,omitempty" project:"narrow" group:"Isolation" placeholder:"5m" help:"Stop the verify command after this long."`

	Runner []string `toml:"runner" json:"runner,omitempty" project:"trusted" kong:"-"`

	// OnlyMCP lists the MCP servers and tools that Only leaves enabled, which Disable cannot
	// express. Nil means all of them.
	OnlyMCP []string `toml:"-" json:"only_mcp,omitzero" kong:"-"`

	// Vetted lists the Verify and IsolateSetup commands that the user wrote or has trusted.
	Vetted []string `toml:"-" json:"vetted,omitempty" sum:"" kong:"-"`

	MaxDepth         *int     `toml:"max_depth" json:"max_depth,omitempty" project:"lower" min:"0" group:"Limits" placeholder:"3" help:"Allow at most this many levels of children below the lead."`
	MaxConcurrent    *int     `toml:"max_concurrent" json:"max_concurrent,omitempty" project:"lower" min:"1" group:"Limits" placeholder:"10" help:"Run at most this many children at the same time."`
	MaxSpawns        *int     `toml:"max_spawns" json:"max_spawns,omitempty" project:"lower" min:"0" group:"Limits" placeholder:"500" help:"Start at most this many children in a session."`
	MaxSpawnsPerTurn *int     `toml:"max_spawns_per_turn" json:"max_spawns_per_turn,omitempty" project:"lower" min:"0" group:"Limits" placeholder:"25" help:"Start at most this many children for each of your prompts."`
	EndpointLimit    *int     `toml:"endpoint_limit" json:"endpoint_limit,omitempty" project:"lower" min:"1" group:"Limits" placeholder:"N" help:"Send at most N requests to a model server at the same time. The default for a local server is 1."`
	MaxTurns         *int     `toml:"max_turns" json:"max_turns,omitempty" project:"lower" min:"1" group:"Limits" placeholder:"N" help:"Stop an agent after N replies from its model."`
	MaxTokens        *int     `toml:"max_tokens" json:"max_tokens,omitempty" project:"lower" min:"1" group:"Limits" placeholder:"N" help:"Use at most N tokens for all agents together."`
	MaxCost          *float64 `toml:"max_cost" json:"max_cost,omitempty" project:"lower" min:"0.000001" group:"Limits" placeholder:"USD" help:"Spend at most this many dollars for all agents together."`
	Checkpoint       Duration `toml:"checkpoint" json:"checkpoint,omitempty" project:"lower" group:"Limits" placeholder:"15m" help:"Make a child stop and report after it has run for this long."`
	MaxRetries       *int     `toml:"max_retries" json:"max_retries,omitempty" project:"lower" min:"0" group:"Limits" placeholder:"5" help:"Retry a request at most this many times after temporary errors."`
	StreamTimeout    Duration `toml:"stream_timeout" json:"stream_timeout,omitempty" project:"lower" group:"Limits" placeholder:"10m" help:"Give up on a request if the model server sends nothing for this long."`

	SaveSubagents *bool `toml:"save_subagents" json:"save_subagents,omitempty" project:"trusted" kong:"-"`

	Tiers     Tiers                              `toml:"tiers" json:"tiers,omitzero" project:"trusted" kong:"-"`
	Models    map[string]models.Settings         `toml:"models" json:"-" project:"trusted" kong:"-"`
	Providers map[string]models.ProviderSettings `toml:"providers" json:"-" project:"never" kong:"-"`
	MCP       map[string]mcp.Settings            `toml:"mcp" json:"-" project:"trusted" kong:"-"`
	ACP       map[string]acp.Settings            `toml:"acp" json:"-" project:"trusted" kong:"-"`
	Agents    map[string]map[string]any          `toml:"agents" json:"-" project:"any" kong:"-"`
}

func defaults() Settings {
	return Settings{
		Subagents:        Auto,
		Mode:             tool.Ask,
		MaxDepth:         new(3),
		MaxConcurrent:    new(10),
		MaxSpawns:        new(500),
		MaxSpawnsPerTurn: new(25),
		Checkpoint:       "15m",
		MaxRetries:       new(5),
		StreamTimeout:    "10m",
		ForwardPorts:     new(true),
		ScanSecrets:      new(true),
		Isolate:          new(false),
		VerifyTimeout:    "5m",
		SaveSubagents:    new(true),
	}
}

// Tiers maps each tier to the model that it stands for.
type Tiers struct {
	Cost         string `toml:"cost" json:"cost,omitempty"`
	Balance      string `toml:"balance" json:"balance,omitempty"`
	Intelligence string `toml:"intelligence" json:"intelligence,omitempty"`
}

// ByName returns the model of each tier, or "" for a tier that has none.
func (t Tiers) ByName() map[string]string {
	return map[string]string{"cost": t.Cost, "balance": t.Balance, "intelligence": t.Intelligence}
}

// A Switch turns a feature on or off, or lets cadre decide.
type Switch string

// The values of a switch, from the one that allows least to the one that allows most.
const (
	Off  Switch = "off"
	Auto Switch = "auto"
	On   Switch = "on"
)

// UnmarshalText reads a switch in any letter case.
func (s *Switch) UnmarshalText(text []byte) error {
	switch position := Switch(strings.ToLower(strings.TrimSpace(string(text)))); position {
	case "", Off, Auto, On:
		*s = position
		return nil
	}
	return fmt.Errorf("unknown value %q (use auto, on or off)", text)
}

// A Duration is a positive length of time, such as "90s" or "15m". It is a string type so
// that a bare number in a file is an error rather than a count of nanoseconds.
type Duration string

// UnmarshalText reads a duration in any letter case.
func (d *Duration) UnmarshalText(text []byte) error {
	if *d = Duration(strings.ToLower(string(text))); d.Value() <= 0 {
		return fmt.Errorf(`%q is not a length of time, such as "90s" or "15m"`, text)
	}
	return nil
}

// Value returns the length of time, or 0 if d is empty or invalid.
func (d Duration) Value() time.Duration {
	value, _ := time.ParseDuration(string(d))
	return value
}
