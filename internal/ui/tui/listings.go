package tui

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/screen"
	"github.com/cadre/cadre/internal/ui/tui/paint"
)

// A greeting opens the chat. With no model to run on, it says how to get one.
type greeting struct{}

func (*greeting) draw(c canvas) []string {
	set, width := c.setting, min(c.width, measure)-2
	dir := set.Dir
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(dir, home+string(os.PathSeparator)) {
		dir = "~" + dir[len(home):]
	}
	lines := paint.Wrap(paint.Faint.Of("Give the lead a job. It hands the parts to a tree of agents, which you can watch, message and stop."), width)
	switch {
	case set.banner != "":
		lines = paint.Wrap(c.Amber.Of(set.banner), width)
	case set.problem != nil:
		lines = c.modelChoices(set.problem, width)
	default:
		lines = append(lines, "", hints(width, "/", "commands", "@", "files", "ctrl+t", "the tree", "ctrl+j", "a new line"))
	}
	return append([]string{"", c.Accent.Of(paint.Bold.Of("▞ cadre")) + "  " + paint.Faint.Of(paint.Line(dir))}, paint.Indent("  ", lines)...)
}

func (k look) modelChoices(problem error, width int) []string {
	if !errors.Is(problem, cadre.ErrNoModel) {
		return gap(paint.Wrap(k.Amber.Of(paint.Text(problem.Error())), width))
	}
	bold, code := paint.Bold.Of, k.Accent.Of
	return slices.Concat(gap(paint.Wrap(k.Amber.Of("No model is set up yet. Choose one of these:"), width)), gap(paint.Table(nil, [][]string{
		{bold("Hosted"), "Set " + code("ANTHROPIC_API_KEY") + ", " + code("OPENAI_API_KEY") + ", " + code("GEMINI_API_KEY") + " or " + code("OPENROUTER_API_KEY") + ", and start cadre again."},
		{""},
		{bold("Local"), "Start Ollama with a model that takes tools, then pick it with " + code("/model") + "."},
		{""},
		{bold("Your server"), "Set " + code("OPENAI_COMPATIBLE_BASE_URL") + " and start cadre again, or add a provider to " + code("~/.config/cadre/config.toml") + "; " + code("cadre doctor") + " checks it."},
		{""},
		{bold("Just looking"), code("cadre demo") + " needs no key."},
	}, width)))
}

func table(head []string, rows [][]string) block {
	return still(func(k look) []string { return gap(paint.Indent("  ", paint.Table(head, rows, k.width-2))) })
}

func (a *app) showHelp() {
	keys := [][]string{
		{"enter", "send; while a job runs, queue"},
		{"ctrl+j", `a new line; so do shift+enter, alt+enter and \ enter`},
		{"↑ ↓", "earlier messages"},
		{"@", "complete a file's name"},
		{"esc", "go back; in the chat, stop the turn"},
		{"ctrl+t", "the tree: enter opens an agent, x stops it, d shows its diff"},
		{"tab", "step through calls and delegations, or go to a card"},
		{"ctrl+o", "unfold every call"},
		{"pgup pgdn", "scroll, as does the wheel; shift+drag selects text"},
		{"ctrl+c", "clear the input (↑ brings it back), stop the turn, or twice, quit"},
	}
	var rows [][]string
	for _, c := range commands() {
		rows = append(rows, []string{a.canvas.Accent.Of(c.name) + " " + paint.Faint.Of(c.usage), c.about})
	}
	for _, key := range keys {
		key[0] = a.canvas.Accent.Of(key[0])
	}
	a.show("Help", table(nil, keys), table(nil, rows))
}

func (a *app) listAgents(l line) error {
	switch l.rest {
	case "running":
		a.showTree(nil).liveOnly = true
	case "":
		roster := a.session.Project().Agents()
		blocks := faults(roster)
		for _, agent := range ownFirst(roster.Agents) {
			blocks = append(blocks, entry(agent.Name, agent.Description, about(agent)...))
		}
		a.show(event.Count(len(roster.Agents), "agent"), blocks...)
	default:
		return errUsage
	}
	return nil
}

func about(agent cadre.AgentInfo) []string {
	facts := []string{map[string]string{"extension": "project", "user": "yours", "system": "built in"}[agent.Kind]}
	for _, fact := range []*string{agent.Model, agent.Mode} {
		if fact != nil {
			facts = append(facts, *fact)
		}
	}
	if agent.Callers != nil {
		facts = append(facts, "only for "+strings.Join(agent.Callers, ", "))
	}
	return facts
}

func (a *app) listChains() {
	roster := a.session.Project().Agents()
	blocks := faults(roster)
	for _, chain := range roster.Chains {
		blocks = append(blocks, entry(chain.Name, chain.Description))
	}
	a.show(event.Count(len(roster.Chains), "saved chain"), append(blocks, note("/chain NAME [INPUT] runs one. They are kept in .cadre/chains."))...)
}

func faults(roster cadre.Roster) (blocks []block) {
	for _, err := range roster.Errors {
		blocks = append(blocks, failure(err.Error()))
	}
	return blocks
}

func entry(name, description string, facts ...string) block {
	return still(func(k look) []string {
		head := k.Accent.Of(paint.Bold.Of(paint.Line(name))) + "  " + paint.Faint.Of(paint.Line(strings.Join(facts, " · ")))
		return gap(paint.Indent("  ", append([]string{head}, paint.Wrap(paint.Line(description), k.width-2)...)))
	})
}

func (a *app) showCost() {
	state := a.session.state
	if a.home(); len(state.Models) == 0 {
		a.inform("Nothing has been spent yet")
		return
	}
	rows := [][]string{{"Model", "Requests", "In", "Cached", "Out", "Cost"}}
	for _, name := range state.ModelNames() {
		s := state.Models[name]
		rows = append(rows, []string{paint.Line(name), fmt.Sprint(s.Requests), fmt.Sprint(s.Input + s.CacheWrite), fmt.Sprint(s.CacheRead), fmt.Sprint(s.Output), event.Dollars(s.Cost())})
	}
	for column := 1; column < len(rows[0]) && a.canvas.width >= 60; column++ {
		widest := slices.MaxFunc(rows, func(a, b []string) int { return len(a[column]) - len(b[column]) })[column]
		for _, row := range rows {
			row[column] = fmt.Sprintf("%*s", len(widest), row[column])
		}
	}
	_, total, _ := strings.Cut(screen.Totals(state), " · ") // after the counts of agents
	a.session.chat.add(&said{text: "/cost"}, table(rows[0], rows[1:]), table(nil, [][]string{{paint.Bold.Of("In all"), total}}))
}
