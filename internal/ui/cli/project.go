package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/ui/screen"
)

func (f *flags) project() (*cadre.Project, error) {
	p, err := cadre.Load(f.options())
	if err != nil {
		return nil, err
	}
	for _, text := range p.Warnings() {
		warn(text)
	}
	return p, nil
}

type agentsCmd struct {
	Check bool `help:"Exit with 2 if a file does not load."`
}

func (c *agentsCmd) Run(f *flags) error {
	p, err := f.project()
	if err != nil {
		return err
	}
	defer p.Close()
	roster := p.Agents()
	if f.Format != text {
		err = printJSON(roster)
	} else {
		err = printRoster(roster)
	}
	if err == nil && c.Check && len(roster.Errors) > 0 {
		return exitUsage
	}
	return err
}

func printRoster(roster cadre.Roster) error {
	var l listing
	var behind []string
	for _, a := range roster.Agents {
		if a.Kind == "system" && !a.Exposed {
			behind = append(behind, a.Name)
		} else {
			l.add(a.Name, a.Source, a.Description, factsOf(a), a.Notes)
		}
	}
	fmt.Fprintf(&l, "\nBuilt in and not exposed: %s\n", strings.Join(behind, ", "))
	return l.print(roster.Errors)
}

func factsOf(a cadre.AgentInfo) []string {
	facts := []string{"tools: " + strings.Join(a.Tools, ", ")}
	if len(a.Tools) == 0 {
		facts[0] = "no tools"
	}
	for name, value := range map[string]*string{"model": a.Model, "mode": a.Mode, "role": a.Role, "remote": a.Remote, "leads": a.Team} {
		if value != nil {
			facts = append(facts, name+": "+*value)
		}
	}
	for name, values := range map[string][]string{"callers": a.Callers, "plugins": a.Plugins, "runner": a.Runner} {
		if len(values) > 0 || name == "callers" && values != nil {
			facts = append(facts, name+": ["+strings.Join(values, ", ")+"]")
		}
	}
	if !a.Exposed {
		facts = append(facts, "not exposed")
	}
	slices.Sort(facts[1:])
	return facts
}

// A listing is definitions as a person reads them.
type listing struct{ strings.Builder }

func (l *listing) add(name, source, description string, facts, notes []string) {
	fmt.Fprintf(l, "%s (%s)\n", screen.Line(name), screen.Line(source))
	for _, line := range []string{fmt.Sprintf("%.200s", description), strings.Join(facts, " · ")} {
		if line != "" {
			fmt.Fprintf(l, "  %s\n", screen.Line(line))
		}
	}
	for _, note := range notes {
		fmt.Fprintf(l, "  note: %s\n", screen.Line(note))
	}
}

func (l *listing) print(errs []*cadre.FileError) error {
	if len(errs) > 0 {
		l.WriteString("\nNot loaded:\n")
	}
	for _, err := range errs {
		fmt.Fprintf(l, "  %s\n", screen.Line(err.Error()))
	}
	_, err := fmt.Print(l.String())
	return err
}

type modelsCmd struct{}

func (modelsCmd) Run(ctx context.Context, f *flags) error {
	p, err := f.project()
	if err != nil {
		return err
	}
	defer p.Close()
	models := p.Models(ctx)
	if f.Format != text {
		return printJSON(map[string]any{"models": models})
	}
	if len(models) == 0 {
		warn("no provider is set up; `cadre doctor` says what each one needs")
		return nil
	}
	price := func(p *float64) string {
		if p == nil {
			return "?"
		}
		return strconv.FormatFloat(*p, 'f', -1, 32)
	}
	rows := [][]string{{"MODEL", "WINDOW", "$/M IN", "CACHED", "OUT", "USED AS"}}
	for _, m := range models {
		row := []string{m.Name, strconv.Itoa(m.ContextWindow), price(m.InputPrice), price(m.CacheReadPrice), price(m.OutputPrice), strings.Join(m.Uses, ", ")}
		if m.Error != nil {
			row[1], row[5] = "?", *m.Error
		}
		rows = append(rows, row)
	}
	return printTable(rows)
}

type doctorCmd struct{}

func (doctorCmd) Run(ctx context.Context, f *flags) error {
	p, err := cadre.Load(f.options())
	if err != nil {
		return err
	}
	defer p.Close()
	checks := p.Doctor(ctx)
	ok := !slices.ContainsFunc(checks, func(c cadre.Check) bool { return c.Verdict == cadre.Broken })
	if f.Format != text {
		err = printJSON(map[string]any{"ok": ok, "checks": checks})
	} else {
		rows := make([][]string, len(checks))
		for i, c := range checks {
			rows[i] = []string{string(c.Verdict), screen.Line(c.Name), screen.Line(c.Detail)}
		}
		_, err = fmt.Println(strings.Join(screen.Columns(rows), "\n")) // uncut, since the next step comes last
	}
	if err == nil && !ok {
		return exitFailed
	}
	return err
}

type trustCmd struct{}

func (trustCmd) Run(f *flags) error {
	trusted, err := cadre.Trust(f.options())
	if err != nil {
		return err
	}
	if f.Format != text {
		return printJSON(map[string]any{"ok": true, "settings": trusted.Settings, "files": trusted.Files})
	}
	var b strings.Builder
	if trusted.Settings != "" {
		fmt.Fprintf(&b, "These project settings are trusted until they change:\n\n%s\n\n", screen.Clean(strings.TrimSpace(trusted.Settings)))
	}
	for _, file := range trusted.Files {
		fmt.Fprintf(&b, "%s is trusted with this until it changes:\n", screen.Line(file.Source))
		for _, ask := range file.Asks {
			fmt.Fprintf(&b, "  %s\n", screen.Line(ask))
		}
	}
	_, err = fmt.Println(strings.TrimSpace(b.String()))
	return err
}

type versionCmd struct{}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (versionCmd) Run(f *flags) error {
	if f.Format != text {
		return printJSON(map[string]string{"version": version(), "go": runtime.Version()})
	}
	_, err := fmt.Println("cadre", version(), runtime.Version())
	return err
}
