package site

import (
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/sandbox"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

// A Program says what an external program needs in order to do an agent's work.
type Program struct {
	Home *sandbox.Home
	// Hosts has the net rules for the program's own servers. They apply even if the agent is readonly.
	Hosts []gate.Rule
	// Closed lists hosts that the program tries to reach by itself and does not need. Unless a rule
	// allows one, it is refused without a question and without counting as a denial.
	Closed []string
	// Writes is set if the program may change the workspace.
	Writes bool
	// Settings must not be nil. If it is started before the program, the files that it finds are protected.
	Settings *SettingsWatch
}

// ProgramTools returns a box in which p runs at the agent's site, which must be open and on this
// machine. Where the system allows it, the box is sandboxed whatever the agent's mode. The caller must close the box.
func (a *Access) ProgramTools(p Program) *tools.Box {
	if p.Writes {
		a.prepareRecord(true) // This overlaps with the start of the sandbox.
	}
	d := a.site.dir()
	own := gate.Network{Gate: d.rules, Rights: gate.Rights{Mode: tool.ReadOnly, Hosts: p.Hosts}}
	box := tools.New(d.workspace, a.pool.Scratch).Restrict(tools.Limits{
		Guard: programGuard{d.rules, p.Settings}, Redact: a.pool.Redact, ScrubEnv: a.pool.ScrubEnv, ReadOnly: d.readOnly, Redirect: d.redirect,
		Sandbox: a.pool.Sandbox, Writable: p.Writes, Network: programNetwork{network{a, d}, own, p.Closed},
		OwnLoopback: true, // Another agent on the same loopback could use the program's proxy, and so its hosts.
	}).WithHome(p.Home)
	if p.Writes && box.Sandboxed() {
		d.unreviewed.Store(true)
	}
	return box
}

// CallRules returns the agent's rules that only the gate enforces, and not the sandbox.
func (a *Access) CallRules() []gate.Rule { return a.site.dir().rules.CallRules(a.Rights) }

// Abandon notes that the agent was not allowed to start. A branch that was created for it is removed when it leaves.
func (a *Access) Abandon() {
	if s, ok := a.site.(*worktreeSite); ok && s.owner.Name == a.agent.Name {
		a.agent.View(func(self *event.Agent) { s.abandoned = s.isNew && len(self.Children) == 0 })
	}
}

// InWorktree reports whether the agent's site is a worktree, and not the user's directory.
func (a *Access) InWorktree() bool { return a.site.dir().parent != nil }

// A programNetwork allows a program's own hosts in addition to those of its agent.
type programNetwork struct {
	network
	own    gate.Network
	closed []string
}

func (n programNetwork) HostPorts() []uint16 {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.own.HostPorts(), n.network.HostPorts()))))
}

func (n programNetwork) Allows(e tool.Effect) bool {
	// In auto a model's commands are outside the sandbox, and reach any host without a question.
	auto := n.access.Rights.Mode == tool.Auto && !n.isClosed(e) && n.access.Judge(e).Verdict == gate.Ask
	return auto || n.own.Allows(e) || n.network.Allows(e)
}

func (n programNetwork) Permit(ctx context.Context, command string, e tool.Effect) error {
	if n.isClosed(e) {
		return fmt.Errorf("connecting to %s needs the allow rule net:%[1]s in the user's settings", e.Target)
	}
	return n.network.Permit(ctx, command, e)
}

func (n programNetwork) isClosed(e tool.Effect) bool {
	host, _, _ := net.SplitHostPort(e.Target) // No entry is the empty host that a failure leaves.
	return slices.Contains(n.closed, host)
}
