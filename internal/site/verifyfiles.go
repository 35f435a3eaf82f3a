package site

import (
	"fmt"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/changes"
)

// This file ties the result of the verify command to the files that it tested.

// runUntilSettled runs the verify command. If the command changes files that it may have
// tested, as a formatter does, it runs once more. A second run that changes a tracked file again does not pass.
func (v *Verifier) runUntilSettled() *event.Check {
	check, changed := v.runRecorded()
	again := false
	for _, file := range changed {
		v.changedTracked = v.changedTracked || file.Tracked
		again = again || file.Tracked || !file.Created && !file.Ignored && !v.outputs[file.Path]
	}
	if !again || check.Exit == nil {
		return check
	}
	check, changed = v.runRecorded()
	var tracked []string
	for _, file := range changed {
		if file.Tracked {
			tracked = append(tracked, v.access.site.dir().workspace.Rel(file.Path))
		}
		v.outputs[file.Path] = true
	}
	if check.Passed() && len(tracked) > 0 {
		check.Exit = nil
		check.Problem = fmt.Sprintf("exit 0, but it changes %s each time that it runs, so it has not tested the files as they are now", changes.List(tracked))
	}
	return check
}

// runRecorded runs the verify command once, and records what it changes as part of the turn.
func (v *Verifier) runRecorded() (*event.Check, []changes.File) {
	a := v.access
	ctx, call := a.agent.Context(), a.RecordCall("verify")
	var recording *changes.Recording
	check := v.runCommand(a.toolsForVerify(), "verify", v.Command(), func() {
		var err error
		a.WaitSaved(ctx)
		if recording, err = call.dir.recorder.store.BeginCommand(ctx, a.pool.turn(), a.agent.Name); err != nil && ctx.Err() == nil {
			a.agent.Notice("cannot tell whether verify changes any files: %v", err)
		}
	})
	changed, _ := call.end(ctx, recording)
	if v.outputs == nil {
		v.outputs = map[string]bool{}
	}
	for _, file := range changed {
		v.outputs[file.Path] = v.outputs[file.Path] || file.Created
	}
	return check, changed
}

// fingerprint returns a hash of the agent's files, or "" if it cannot be computed.
func (v *Verifier) fingerprint() string {
	a, d := v.access, v.access.site.dir()
	a.WaitSaved(a.agent.Context())
	fingerprint, _ := d.recorder.store.Fingerprint(a.agent.Context(), d.writtenFiles(a))
	return fingerprint
}

// noteBaseline takes a fingerprint before the job's first command, if the workspace is only a part of the
// user's checkout. The record of changes ends at the workspace, but a command can break the rest of the checkout.
func (v *Verifier) noteBaseline() {
	d := v.access.site.dir()
	if root := d.pool.Repository; v.Command() == "" || d.parent != nil || root == "" || root == d.workspace.Root() {
		return
	}
	d.recorder.mu.Lock()
	defer d.recorder.mu.Unlock()
	if d.recorder.baseline == "" {
		d.recorder.baseline = v.fingerprint()
	}
}

// changedSinceBaseline reports whether the files differ from the baseline, if there is one, and forgets it.
func (v *Verifier) changedSinceBaseline() bool {
	r := v.access.site.dir().recorder
	r.mu.Lock()
	baseline := r.baseline
	r.baseline = ""
	r.mu.Unlock()
	return baseline != "" && baseline != v.fingerprint()
}
