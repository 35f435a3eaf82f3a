package site

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/llm"
)

// A Verifier runs the verify command on one agent's work.
type Verifier struct {
	access *Access
	// last is the latest check, and lastFingerprint identifies the files that it ran on.
	last            *event.Check
	lastFingerprint string
	// branchCheck, if it is not nil, is used as the check of the agent's branch.
	branchCheck *event.Check
	// outputs is the set of the files that the command is known to write, such as its reports.
	outputs map[string]bool
	// changedTracked is set once the command has changed a file that git tracks.
	changedTracked bool
}

// Command returns the command that checks the agent's work, or "" if there is none. A team's command comes first.
func (v *Verifier) Command() string {
	if team := v.access.agent.Spawn.Team; team != nil && team.Verify != "" {
		return team.Verify
	}
	return v.access.pool.Verify
}

// UseForBranch supplies the check of the agent's branch, so that the branch is
// not verified again at the end. A best of N passes the check of the attempt that it has merged.
func (v *Verifier) UseForBranch(check *event.Check) { v.branchCheck = check }

// Run verifies the agent's files as they are now. It returns nil if there is no verify command.
func (v *Verifier) Run() *event.Check {
	a := v.access
	if v.Command() == "" {
		return nil
	}
	if err := a.WaitReady(); err != nil && a.agent.Context().Err() == nil {
		return &event.Check{Command: v.Command(), Problem: "not run: " + err.Error()}
	}
	return v.runUntilSettled()
}

// AfterChildren verifies the files that the agent shares with its children, if
// the children have changed them and have all ended. Otherwise it returns nil.
func (v *Verifier) AfterChildren() *event.Check { return v.verifyShared(false) }

// verifyBranch returns the check of the branch that the agent has just committed.
func (v *Verifier) verifyBranch() *event.Check {
	a := v.access
	switch {
	case v.Command() == "":
		return nil
	case v.branchCheck != nil:
		return v.branchCheck
	case !a.HasShell && a.agent.Name != event.Lead && !a.Coordinator && !v.isAttempt():
		return &event.Check{Command: v.Command(), Skipped: true, Problem: "not run, because the agent has no shell"}
	}
	return v.Run()
}

// isAttempt reports whether the agent is an attempt in a best of N, which is always verified.
func (v *Verifier) isAttempt() bool {
	parent := v.access.agent.Parent
	return parent != nil && parent.Spawn.Flow != nil && parent.Spawn.Flow.Kind == event.BestOf
}

// verifiesShared reports whether the agent is responsible for verifying the files
// that it shares with its children. That falls to the highest agent at a site or
// in a team, because the siblings of any lower agent may still be changing the files.
func (v *Verifier) verifiesShared() bool {
	a := v.access
	return v.Command() != "" && (a.isSiteRoot() || v.Command() != a.parent.Verifier.Command())
}

// stillDue reports whether a check of the agent's work should have run to its end and has not.
func (v *Verifier) stillDue(end *event.AgentEnded) (due bool) {
	a := v.access
	if v.verifiesShared() && (a.site.dir().owner == nil || !a.isSiteRoot()) {
		a.agent.View(func(self *event.Agent) { due = self.CheckDue() })
		return due
	}
	return v.Command() != "" && end.Evidence != nil && end.Evidence.Verify.Failed() && end.Evidence.Verify.Exit == nil
}

// verifyShared verifies the shared files if the agent's descendants have changed
// them. At the end of the agent's job, when final is set, changes by the agent
// itself or by the user count too. It returns nil if it recorded no check.
func (v *Verifier) verifyShared(final bool) *event.Check {
	agent := v.access.agent
	if !v.verifiesShared() || v.access.site.dir().userCount() > 1 && agent.Children.Live() > 0 {
		return nil
	}
	var due, fromThisJob bool
	var previous *event.Check
	var previousFingerprint string
	agent.View(func(self *event.Agent) {
		due = self.DescendantsChangedSince(self.CheckedSeq) || final && self.CheckDue()
		previous, previousFingerprint, fromThisJob = self.Check, self.CheckedFingerprint, self.CheckedSeq > self.JobSeq
	})
	if final && v.access.isSiteRoot() && v.changedSinceBaseline() && !fromThisJob {
		due = true
	}
	if !due && (!final || previous == nil) || agent.Slot.Acquire() != nil {
		return nil
	}
	fingerprint := v.fingerprint()
	switch unchanged := fingerprint == previousFingerprint; {
	case agent.Context().Err() != nil:
		return nil
	case due:
	case unchanged && (fromThisJob || v.isReusable(previous)):
		return nil
	case !unchanged && !fromThisJob && !previous.Failed(): // Only the user has changed the files.
		agent.Record(new(event.VerifyOutdated))
		return nil
	}
	check := v.last
	if fingerprint == "" || fingerprint != v.lastFingerprint || !v.isReusable(check) {
		check = v.Run()
		fingerprint = v.fingerprint() // The command may have written files.
	}
	if agent.Context().Err() != nil {
		return nil // The check is still due after a resume.
	}
	v.last, v.lastFingerprint = check, fingerprint
	agent.Record(&event.Verified{Check: check, Fingerprint: fingerprint})
	return check
}

// isReusable reports whether check ran the current verify command and reached a verdict.
func (v *Verifier) isReusable(check *event.Check) bool {
	return check.Command == v.Command() && (check.Exit != nil || check.TimedOut)
}

// runSetup runs the setup command, if there is one, with box.
func (v *Verifier) runSetup(box *tools.Box) error {
	command := v.access.pool.Setup
	if command == "" {
		return nil
	}
	if check := v.runCommand(box, "isolate_setup", command, nil); !check.Passed() {
		return fmt.Errorf("the worktree could not be set up, so stop and report this: %s → %s\n%s", check.Command, check.Outcome(), check.Tail)
	}
	return nil
}

// runCommand runs the command of the named setting with box, which it then closes.
// It calls starting, if that is not nil, once the command has been allowed to run.
func (v *Verifier) runCommand(box *tools.Box, setting, command string, starting func()) *event.Check {
	agent := v.access.agent
	defer box.Close()
	box.UseOwnLoopback() // The result must not depend on the servers that agents are running.
	err := v.permit(box, command)
	if denial, denied := errors.AsType[*event.Denial](err); denied {
		agent.Record(&event.Notice{Denial: denial, Text: fmt.Sprintf("the project's %s command was not allowed to run; see `cadre trust`", setting)})
		return &event.Check{Command: command, Problem: "not run, because it was not approved"}
	}
	if err == nil {
		err = agent.Supervisor().Sync()
	}
	if err != nil {
		return &event.Check{Command: command, Problem: describeAbort(agent.Context(), err)}
	}
	agent.Slot.Clock.Stop() // The command does not count against the agent's time.
	defer agent.Slot.Clock.Start()
	if starting != nil {
		starting()
	}
	agent.Record(&event.DelayChanged{Delay: event.DelayCheck})
	defer agent.Record(new(event.DelayChanged))
	return RunCheck(agent.Context(), box, command, v.access.pool.VerifyTimeout)
}

// permit acquires the agent's slot, and takes a command that the user has not trusted through the gate.
func (v *Verifier) permit(box *tools.Box, command string) error {
	a := v.access
	if err := a.agent.Slot.Acquire(); err != nil || a.pool.trusts(command) {
		return err
	}
	args, _ := json.Marshal(map[string]string{"command": command}) // Strings always marshal.
	action, err := box.Plan("shell", string(args))
	if err != nil {
		return err
	}
	return a.Gate.Permit(a.agent.Context(), llm.Call{Name: "shell", Args: string(args)}, action)
}

// RunCheck runs command in the same sandbox as box's own commands. It does not consult the gate.
func RunCheck(ctx context.Context, box *tools.Box, command string, timeout time.Duration) *event.Check {
	ran, err := box.Check(ctx, command, timeout)
	check := &event.Check{Command: command, Tail: ran.Tail}
	switch {
	case err != nil:
		check.Problem = describeAbort(ctx, err)
	case ran.TimedOut:
		check.TimedOut, check.Problem = true, fmt.Sprintf("timed out after %s", timeout)
	default:
		check.Exit = &ran.Exit
	}
	return check
}

func describeAbort(ctx context.Context, err error) string {
	cause := cmp.Or(context.Cause(ctx), err)
	if errors.Is(cause, context.Canceled) {
		return "not run to its end: it was interrupted"
	}
	return "not run to its end: " + cause.Error()
}

// MergeVerdict converts check to the result of a merge's verify function. A
// check that reached no verdict becomes an error, so that no branch is blamed for it.
func MergeVerdict(check *event.Check) (ok bool, report string, err error) {
	if check.Exit == nil && !check.TimedOut {
		return false, "", fmt.Errorf("nothing was merged: verify was %s", check.Problem)
	}
	return check.Passed(), fmt.Sprintf("%s → %s\n%s", check.Command, check.Outcome(), check.Tail), nil
}
