// Package doctor implements `cadre doctor`, which checks everything that a run depends on.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/git"
	"github.com/cadre/cadre/internal/listing"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/project"
)

// A Verdict is the outcome of a check.
type Verdict string

// The verdicts. Note means that nothing is wrong, but that the user may want to know.
const (
	Fine   Verdict = "ok"
	Note   Verdict = "note"
	Broken Verdict = "problem"
)

// A Check is one thing that was checked, and what was found.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"status"`
	Detail  string  `json:"detail"`
}

// newCheck returns a check that passed with the given detail, or that failed with err.
func newCheck(name, detail string, err error) Check {
	if err != nil {
		return Check{name, Broken, err.Error()}
	}
	return Check{name, Fine, detail}
}

// Run runs the checks that cost nothing. It asks each provider that is set up for its
// list of models, and starts each MCP server.
func Run(ctx context.Context, p *project.Project) []Check {
	checks := []Check{{"settings", Fine, "read for " + p.Dirs.Project}}
	for _, text := range p.Settings.Warnings {
		checks = append(checks, Check{"settings", Note, text})
	}
	roster := listing.Agents(p)
	checks = append(checks, Check{"agents", Fine, event.Count(len(roster.Agents), "agent")})
	for _, err := range roster.Errors {
		checks = append(checks, newCheck("agents", "", err))
	}
	checks = append(checks, checkFiles(ctx, p)...)
	checks = append(checks, checkModel(ctx, p), checkCatalogue(p.Models))
	checks = append(checks, checkProviders(ctx, p.Models)...)
	checks = append(checks, checkExternalAgents(p)...)
	checks = append(checks, checkMCPServers(ctx, p)...)
	return append(checks, newCheck("journal", p.Dirs.State, checkWritable(p.Dirs.State)), checkGit(ctx, p), checkVerify(p), checkSandbox(p))
}

func checkVerify(p *project.Project) Check {
	set := p.Settings
	detail := cmp.Or(set.Verify, "none is set, so agents' work is not checked")
	if file := set.VerifyAnswerFile(); file != "" {
		detail += "; your answer to cadre's suggestion is in " + file
	} else if command := set.SuggestVerify(); command != "" {
		return Check{"verify", Note, fmt.Sprintf("%s; the project's files suggest verify = %q", detail, command)}
	}
	return Check{"verify", Fine, detail}
}

func checkSandbox(p *project.Project) Check {
	sandbox := p.Guards(p.CommandEnv(), "").Sandbox
	defer sandbox.Close()
	if !sandbox.Supports(true) {
		return Check{"sandbox", Note, sandbox.String()}
	}
	return Check{"sandbox", Fine, sandbox.String()}
}

func checkModel(ctx context.Context, p *project.Project) Check {
	m, why, err := p.ModelOrDefault(ctx, p.Settings.Model)
	if err == nil {
		_, err = p.CheckModels()
	}
	if err != nil {
		return newCheck("model", "", err)
	}
	return Check{"model", Fine, strings.TrimSuffix(m.Name+", because "+why, ", because ")}
}

// staleDays is the age of the price catalogue after which a refresh is suggested.
const staleDays = 30

func checkCatalogue(registry *models.Registry) Check {
	date, err := registry.CatalogueDate()
	days := max(int(time.Since(date).Hours()/24), 0)
	age := fmt.Sprintf("prices of %s, %s old", date.Format(time.DateOnly), event.Count(days, "day"))
	switch {
	case err != nil:
		return Check{"catalogue", Note, fmt.Sprintf("built-in %s, because %v; run `cadre models --refresh`", age, err)}
	case days > staleDays:
		return Check{"catalogue", Note, age + "; run `cadre models --refresh`"}
	}
	return Check{"catalogue", Fine, age}
}

func checkProviders(ctx context.Context, registry *models.Registry) []Check {
	checks := make([]Check, len(registry.Providers()))
	var wg sync.WaitGroup
	for i, provider := range registry.Providers() {
		wg.Go(func() { checks[i] = checkProvider(ctx, registry, provider) })
	}
	wg.Wait()
	return checks
}

func checkProvider(ctx context.Context, registry *models.Registry, provider *models.Provider) Check {
	names, err := registry.List(ctx, provider)
	c := newCheck(provider.Name, fmt.Sprintf("%s at %s", event.Count(len(names), "model"), provider.Address()), err)
	if err == nil && provider.IsCloud() {
		c.Detail = "credentials were found; `cadre doctor --live` tries them"
	}

	// It is not a problem if a built-in provider that the user does not use is unavailable.
	named := slices.ContainsFunc(registry.Named(), func(name string) bool { return strings.HasPrefix(name, provider.Name+"/") })
	if err != nil && !named && models.IsBuiltin(provider.Name) && (provider.Problem != nil || provider.Name == "ollama") {
		c.Verdict = Note
	}
	return c
}

func checkMCPServers(ctx context.Context, p *project.Project) (checks []Check) {
	servers, redact := p.MCPServers(p.CommandEnv()), p.Redactor()
	defer servers.Close()
	for _, health := range servers.Check(ctx) {
		c := newCheck("mcp:"+health.Server, event.Count(health.Tools, "tool"), health.Err)
		c.Detail = redact(c.Detail)
		checks = append(checks, c)
	}
	return checks
}

func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, "doctor-")
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

func checkGit(ctx context.Context, p *project.Project) Check {
	version, err := exec.CommandContext(ctx, "git", "--version").Output()
	if err != nil {
		return Check{"git", Note, "not found, so agents cannot be isolated in worktrees: " + err.Error()}
	}
	if err := git.CheckReading(ctx, p.Dir, p.CommandEnv()); err != nil {
		return Check{"git", Note, "even commands such as git status need approval, because " + err.Error()}
	}
	return Check{"git", Fine, strings.TrimSpace(string(version))}
}
