package model

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/tool"
)

//go:embed prompts
var prompts embed.FS

func prompt(name string) string { return promptTexts()[name+".txt"] }

// promptTexts is read once, because every request of every agent needs several of the texts.
var promptTexts = sync.OnceValue(func() map[string]string {
	texts := map[string]string{}
	entries, _ := prompts.ReadDir("prompts") // Reading embedded files cannot fail.
	for _, e := range entries {
		text, _ := prompts.ReadFile("prompts/" + e.Name())
		texts[e.Name()] = strings.TrimSpace(string(text))
	}
	return texts
})

// A fact is one condition of an agent's work. The agent is told text at first, and again whenever state changes.
type fact struct{ topic, state, text string }

// newFacts returns the facts that differ from those that the agent has been told, or nil if none does.
func (r *run) newFacts(told map[string]string) *event.FactsAdded {
	a := r.agent
	var added *event.FactsAdded
	for _, f := range []fact{modeFact(a), planFact(a), sandboxFact(a), branchFact(a), verifyFact(a), budgetFact(a), r.roster, r.unlistedToolsFact()} {
		if told[f.topic] == f.state {
			continue
		}
		if added == nil {
			added = &event.FactsAdded{Text: event.RuntimeMark, Values: make(map[string]string)}
		}
		added.Text += " " + f.text
		added.Values[f.topic] = f.state
	}
	return added
}

func modeFact(a *executor.Agent) fact {
	mode := string(a.Site.Rights.Mode)
	text := prompt("mode-" + mode)
	if len(a.Spawn.Owns) > 0 {
		text += fmt.Sprintf(" You may change only the files that match %s.", delegate.WithoutMark(strings.Join(a.Spawn.Owns, ", ")))
	}
	return fact{"mode", mode, text}
}

func planFact(a *executor.Agent) fact {
	if !a.Planning() {
		return fact{"plan", "", "The user no longer asks for a plan."}
	}
	return fact{"plan", "wanted", prompt("plan")}
}

// sandboxFact does not ask whether the machine has a sandbox, because that would start the sandbox
// before the first request of an agent that may never run a command.
func sandboxFact(a *executor.Agent) fact {
	switch mode := a.Site.Rights.Mode; {
	case !a.HasTool("shell"):
		return fact{"sandbox", "", "You can no longer run commands."}
	case mode == tool.ReadOnly, mode == tool.Edit:
		return fact{"sandbox", string(mode), prompt("sandbox-" + string(mode))}
	}
	return fact{"sandbox", "off", prompt("sandbox-off")}
}

func branchFact(a *executor.Agent) fact {
	branch := a.Site.Branch()
	if branch == "" {
		return fact{"branch", "", "No git branch is checked out."}
	}
	return fact{"branch", branch, fmt.Sprintf("The git branch is %.200s.", branch)}
}

func verifyFact(a *executor.Agent) fact {
	command := a.Site.Verifier.Command()
	if command == "" {
		return fact{"verify", "", "There is no longer a verify command."}
	}
	command = a.Runtime.Sites.Redact(command)
	return fact{"verify", command, fmt.Sprintf(prompt("verify"), command)}
}

// lowBudget lists the shares of a budget at which the agent is told again what remains.
// Telling the agent at every turn would fill its context.
var lowBudget = []float64{0.1, 0.25}

func budgetFact(a *executor.Agent) fact {
	left, share := a.Account.Remaining()
	tokens, dollars := a.Account.Caps()
	var parts, state []string
	add := func(unit, amount string) { state, parts = append(state, unit), append(parts, amount) }
	if dollars {
		add("dollars", event.Dollars(&left.USD))
	}
	if tokens {
		add("tokens", event.Count(left.Tokens, "token"))
	}
	if turns, of := a.TurnsLeft(); of > 0 {
		add("turns", event.Count(turns, "turn"))
		share = min(share, float64(turns)/float64(of))
	}
	if parts == nil {
		return fact{"budget", "", "You no longer have a budget."}
	}
	text := fmt.Sprintf(prompt("budget"), strings.Join(parts, " and "))
	if tokens || dollars {
		text += " " + prompt("budget-shared")
	}
	if i := slices.IndexFunc(lowBudget, func(low float64) bool { return share <= low }); i >= 0 {
		state = append(state, fmt.Sprint(lowBudget[i]))
	}
	return fact{"budget", strings.Join(state, " "), text}
}

// rosterFact tells a resumed agent which agents it may call, if they are no longer those that its
// first message lists.
func (r *run) rosterFact() fact {
	a := r.agent
	if a.Transcript.Reply == nil || a.Spawn.Fork != nil || !slices.Contains(a.ToolNames(r.model), "task") {
		return fact{topic: "roster"}
	}
	f := fact{topic: "roster", text: r.kind.Delegation.RosterText(a)}
	if !strings.Contains(a.Transcript.Task().Text, f.text+"\n\n") {
		f.state = digest(f.text)
	}
	f.text += "\n"
	return f
}
