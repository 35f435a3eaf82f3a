package api

import (
	"cmp"
	"fmt"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/tool"
)

// Terms say where a request's session works, and narrow what it may do.
type Terms struct {
	Branch   string    `json:"branch,omitempty" doc:"The name of the workspace."`
	Worktree bool      `json:"worktree,omitempty" doc:"The job works on a git branch of its own."`
	Mode     tool.Mode `json:"mode,omitempty" enum:"readonly,plan,ask,edit,auto"`
	Limits   Limits    `json:"limits,omitzero"`
}

// Limits lower the settings of the same names.
type Limits struct {
	MaxDepth      *int     `json:"max_depth,omitempty" minimum:"0"`
	MaxConcurrent *int     `json:"max_concurrent,omitempty" minimum:"1"`
	MaxSpawns     *int     `json:"max_spawns,omitempty" minimum:"0"`
	MaxTurns      *int     `json:"max_turns,omitempty" minimum:"1"`
	MaxTokens     *int     `json:"max_tokens,omitempty" minimum:"1"`
	MaxCost       *float64 `json:"max_cost,omitempty" minimum:"0.000001"`
}

// narrow changes each setting in opts to the narrower of its current value and the
// requested one. It returns a description of each setting that the request exceeds.
func narrow(opts *cadre.Options, mode tool.Mode, l Limits) (exceeded []string, err error) {
	if mode == "" && l == (Limits{}) {
		return nil, nil
	}
	p, err := cadre.Load(*opts)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	own, set := p.Settings(), &opts.Settings
	// The mode is set only if the request differs from it, so that a mode which comes
	// from a trusted project's settings is not saved as the user's own choice.
	if narrower := own.Mode.Narrow(mode); narrower != own.Mode {
		set.Mode, opts.Yes = narrower, false // --yes would approve everything that the narrower mode asks about
	} else if mode != "" && mode != own.Mode {
		set.Mode = own.Mode
		exceeded = append(exceeded, fmt.Sprintf("mode is %s", own.Mode))
	}
	set.MaxDepth = lower("max_depth", own.MaxDepth, l.MaxDepth, &exceeded)
	set.MaxConcurrent = lower("max_concurrent", own.MaxConcurrent, l.MaxConcurrent, &exceeded)
	set.MaxSpawns = lower("max_spawns", own.MaxSpawns, l.MaxSpawns, &exceeded)
	set.MaxTurns = lower("max_turns", own.MaxTurns, l.MaxTurns, &exceeded)
	set.MaxTokens = lower("max_tokens", own.MaxTokens, l.MaxTokens, &exceeded)
	set.MaxCost = lower("max_cost", own.MaxCost, l.MaxCost, &exceeded)
	return exceeded, nil
}

// lower returns the lower of two limits, where nil means no limit. If asked is the higher one, it adds to exceeded.
func lower[T int | float64](name string, own, asked *T, exceeded *[]string) *T {
	if own != nil && asked != nil && *asked > *own {
		*exceeded = append(*exceeded, fmt.Sprintf("%s is %v", name, *own))
		return own
	}
	return cmp.Or(asked, own)
}
