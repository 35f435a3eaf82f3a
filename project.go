package cadre

import (
	"context"
	"fmt"
	"slices"

	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/doctor"
	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/internal/extern/mcp"
	"github.com/cadre/cadre/internal/listing"
	"github.com/cadre/cadre/internal/project"
)

// A Project is the settings, agents and models that apply in one directory.
type Project struct{ project *project.Project }

// Load reads the settings for opts.Dir. The caller must close the project.
func Load(opts Options) (*Project, error) {
	p, err := project.Load(opts.forProject(), nil)
	if err != nil {
		return nil, err
	}
	return &Project{p}, nil
}

// Close closes the connections to providers and removes temporary files.
func (p *Project) Close() { p.project.Close() }

// Dir returns the working directory, as an absolute path without symlinks.
func (p *Project) Dir() string { return p.project.Dir }

// Settings returns the settings in effect, with every default filled in.
func (p *Project) Settings() Settings { return p.project.Settings.Settings }

// Warnings describes the parts of the project's settings file that were not applied.
func (p *Project) Warnings() []string { return p.project.Settings.Warnings }

// The types that describe a project. Their JSON is what `cadre agents`, `cadre teams` and
// `cadre models` print.
type (
	// A Roster lists the agents and chains that can be run, and the files that do not load.
	Roster = listing.Roster
	// An AgentInfo describes an agent's definition.
	AgentInfo = listing.AgentInfo
	// A ChainInfo describes a saved chain.
	ChainInfo = listing.ChainInfo
	// A TeamInfo describes a team.
	TeamInfo = listing.TeamInfo
	// A FileError is a mistake in the file of an agent, a chain or a team.
	FileError = document.Error
	// A ModelInfo describes a model, with its context window and prices.
	ModelInfo = listing.ModelInfo
	// A PriceTier contains a model's prices for long prompts.
	PriceTier = listing.PriceTier
)

// Agents returns the roster according to the files as they are now.
func (p *Project) Agents() Roster { return listing.Agents(p.project) }

// Teams returns the teams according to the files as they are now. [Project.Agents]
// reports the team files that do not load.
func (p *Project) Teams() []TeamInfo { return listing.Teams(p.project) }

// Models returns the models that the settings name, followed by the models of each
// provider that is set up.
func (p *Project) Models(ctx context.Context) []ModelInfo { return listing.Models(ctx, p.project) }

// RefreshModels downloads current prices and limits, and returns the number of models in
// the download. Projects that are loaded afterwards use them. An error changes nothing.
func (p *Project) RefreshModels(ctx context.Context) (int, error) {
	n, err := p.project.Models.RefreshCatalogue(ctx)
	if err != nil {
		return 0, fmt.Errorf("the catalogue was not refreshed, and is unchanged: %w", err)
	}
	return n, nil
}

type (
	// A Check is one thing that [Project.Doctor] checked. It has a Name, a Verdict and a Detail.
	Check = doctor.Check
	// A Verdict is the outcome of a check.
	Verdict = doctor.Verdict
)

// The verdicts. Note means that nothing is wrong, but that the user may want to know.
const (
	Fine   = doctor.Fine
	Note   = doctor.Note
	Broken = doctor.Broken
)

// Doctor checks everything that a run depends on. It asks each provider that is set up
// for its list of models, which costs nothing, and starts each MCP server.
func (p *Project) Doctor(ctx context.Context) []Check { return doctor.Run(ctx, p.project) }

// ProbeModels tries a tool call, parallel calls, an image, a cache hit and a compaction on
// the default model and on each model that the settings name. That costs a cent or two for
// a typical model, and never more than max_cost in total.
func (p *Project) ProbeModels(ctx context.Context) []Check { return doctor.ProbeModels(ctx, p.project) }

// Trusted describes what a call of [Trust] has trusted.
type Trusted struct {
	// Settings is the text of the project's settings file.
	Settings string  `json:"settings"`
	Files    []Claim `json:"files"`
}

// A Claim lists the parts of an agent, team, skill or command file that only apply if the file is trusted.
type Claim = agentfile.Claim

// Trust lets the project that contains opts.Dir choose models, widen rights, call its remote
// agents, and run its hooks, servers, runners, plugins and verification, and the shell commands in
// its skills and saved commands. A file loses that trust when it changes, or when a program that it names does.
func Trust(opts Options) (Trusted, error) {
	p, err := project.Load(opts.forProject(), nil)
	if err != nil {
		return Trusted{}, err
	}
	defer p.Close()
	claims := append([]Claim{}, slices.Concat(p.Settings.Claims, p.Library.Roster().Claims(), p.Prompts.Claims(), p.ExternalClaims())...)
	text, err := p.Settings.Trust(claims)
	return Trusted{text, claims}, err
}

// An MCPServer says how to start or reach one of the MCP servers in [Settings].
type MCPServer = mcp.Settings

// LoginMCP logs the user in to the named MCP server with OAuth, and stores the tokens. It calls
// show with the address that the user must open in a browser on this machine, and returns once
// the browser has come back or ctx has ended.
func (p *Project) LoginMCP(ctx context.Context, name string, show func(address string)) error {
	servers := p.project.MCPServers(nil)
	defer servers.Close()
	return servers.Login(ctx, name, show)
}

// LogoutMCP deletes the tokens for the named MCP server, and reports whether there were any.
func (p *Project) LogoutMCP(name string) (bool, error) {
	servers := p.project.MCPServers(nil)
	defer servers.Close()
	return servers.Logout(name)
}
