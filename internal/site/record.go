package site

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/internal/worktree"
	"github.com/cadre/cadre/tool"
)

// A recorder records what agents change in one directory. In the user's
// directory, undo works from this record. In a worktree it only tells the agents' changes apart.
type recorder struct {
	store *changes.Store
	// allowedSettings is the set of files with protected names that the gate has let a call write.
	allowedSettings sync.Map

	mu sync.Mutex
	// reported is the set of files that the user has been told undo does not cover.
	reported map[string]bool
	// waived is the turn that the user has allowed to continue without a record.
	waived changes.Turn
	// prepared is the latest turn for which the store has been prepared.
	prepared changes.Turn
	// baseline is the fingerprint of the files before the job's first command. See [Verifier.noteBaseline].
	baseline string
}

// newRecorder returns the recorder of d. root is the root of d's checkout, or d itself outside a repository.
func newRecorder(d *directory, root string) *recorder {
	p := d.pool
	state, err := p.Workspace.Resolve(p.State) // A scan must recognize the state directory if it is inside the workspace.
	if err != nil {
		state = p.State
	}
	return &recorder{reported: map[string]bool{}, store: changes.New(changes.Options{
		State: state, Root: root, Dir: d.workspace.Root(), Env: p.Env, Hidden: d.rules.Hidden,
		Checkout: func() (*worktree.Checkout, error) { return d.checkout() },
	})}
}

// unreported returns the files that have not been passed to it before.
func (r *recorder) unreported(files []string) (added []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, file := range files {
		if !r.reported[file] {
			r.reported[file], added = true, append(added, file)
		}
	}
	return added
}

// turn returns the turn that changes now belong to.
func (p *Pool) turn() changes.Turn {
	return changes.Turn{Session: p.sessionID(), ID: strconv.FormatInt(p.sup.UndoPoint(), 10)}
}

// PrepareRecord starts, once in a turn, to load what the record needs for the turn's first
// command. It is called before a model request, so that the work is done while the model answers.
func (a *Access) PrepareRecord() { a.prepareRecord(false) }

// prepareRecord is PrepareRecord. If certain is set, a command is sure to follow.
func (a *Access) prepareRecord(certain bool) {
	d := a.site.dir()
	if d.parent != nil || !a.HasShell && !certain || a.Rights.Mode == tool.ReadOnly {
		return
	}
	r, turn := d.recorder, a.pool.turn()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.prepared != turn {
		r.prepared = turn
		r.store.Prepare(a.agent.Context(), turn, certain)
	}
}

// A CallRecord records the changes that the actions of one tool call make.
type CallRecord struct {
	access *Access
	dir    *directory
	tool   string
	// writes stays open until the call ends, because a plugin can continue to
	// write one file after it has asked to write the next.
	writes *changes.Recording
}

// RecordCall returns the record for a call of the named tool. The caller must close it.
func (a *Access) RecordCall(tool string) *CallRecord {
	return &CallRecord{access: a, dir: a.site.dir(), tool: tool}
}

// Close ends the record, and returns the names of the files that the call's writes have changed.
// Calling it again does nothing.
func (c *CallRecord) Close(ctx context.Context) (changed []string) {
	files, _ := c.end(ctx, c.writes)
	c.writes = nil
	for _, file := range files {
		changed = append(changed, c.dir.workspace.Rel(file.Path))
	}
	return changed
}

// Run runs an action that the gate has allowed. For a command, it adds the files that changed to the result.
func (c *CallRecord) Run(ctx context.Context, action tool.Action) (result tool.Result, err error) {
	var command *changes.Recording
	c.access.NoteAllowed(action.Effects)
	isCommand := slices.ContainsFunc(action.Effects, c.access.Untracked)
	switch files := c.writeTargets(action); {
	case isCommand:
		command, err = c.beginCommand(ctx)
	case len(files) == 0:
	case c.writes == nil:
		c.writes, err = c.beginWrite(ctx, files)
	default:
		err = c.writes.Add(ctx, files)
	}
	if err != nil {
		if err := c.confirmUnrecorded(ctx, action.Summary, err); err != nil {
			return result, err
		}
	}
	if !isCommand {
		return action.Run(ctx)
	}
	denied := c.dir.watchCommand(action.Effects)
	result, err = action.Run(ctx)
	if len(c.dir.rules.Roots()) > 0 { // Deny rules are checked against the files on this machine.
		c.access.WaitSaved(ctx)
	}
	if moved := c.access.moveDenied(denied); len(moved) > 0 {
		result.Failed = true
		why := "A deny rule forbids writing these files"
		if !denied.Denies(moved) {
			why = "Only the user can allow writing these files"
		}
		result.Text += fmt.Sprintf("\n[cadre] %s, so they have been moved out of the workspace: %q. "+
			"Do not try it another way; go on without them, and say so in your answer.", why, changes.List(moved))
	}
	if files, ok := c.endCommand(ctx, command, denied, &result); ok {
		c.addChanged(&result, files)
		result.Tracked = !result.Lingers && c.dir.runner == nil
	}
	return result, err
}

// RunHooks calls hooks, which runs the hooks that follow a call. Whatever they
// do to the call's changed files, as a formatter would, is recorded with the turn.
func (c *CallRecord) RunHooks(ctx context.Context, changed []string, hooks func()) {
	var files []string
	for _, name := range changed {
		if file, err := c.dir.workspace.Resolve(name); err == nil {
			files = append(files, file)
		}
	}
	if recording, err := c.beginWrite(ctx, files); err == nil { // Otherwise the call has already met the error.
		defer c.end(ctx, recording)
	}
	hooks()
}

// writeTargets returns the files that action writes, apart from those in the sandbox's temp directories.
func (c *CallRecord) writeTargets(action tool.Action) (files []string) {
	for _, e := range action.Effects {
		if e.Kind == tool.Write && !c.dir.pool.Sandbox.InTemp(e.Target) {
			files = append(files, e.Target)
		}
	}
	return files
}

// needless reports whether the agent is alone in its own worktree, where git will list its changes anyway.
func (c *CallRecord) needless() bool {
	a := c.access
	return a.agent.Spawn.Base != nil && len(a.Rights.Owns) == 0 && c.dir.userCount() == 1
}

// beginWrite starts to record a write to files. It returns nil if no record is needed.
func (c *CallRecord) beginWrite(ctx context.Context, files []string) (*changes.Recording, error) {
	if c.needless() {
		return nil, nil
	}
	return c.dir.recorder.store.BeginWrite(ctx, c.dir.pool.turn(), files)
}

// beginCommand starts to record a command. It returns nil if no record is needed.
func (c *CallRecord) beginCommand(ctx context.Context) (*changes.Recording, error) {
	if c.needless() {
		return nil, nil
	}
	c.access.Verifier.noteBaseline()
	recording, err := c.dir.recorder.store.BeginCommand(ctx, c.dir.pool.turn(), c.access.agent.Name)
	if err != nil {
		return nil, err
	}
	if added := c.dir.recorder.unreported(recording.NotCopied); len(added) > 0 && c.dir.parent == nil {
		c.access.agent.Notice("`cadre undo` does not cover these files, which are too large to copy or cannot be read: %s", changes.List(added))
	}
	return recording, nil
}

// end finishes a recording, which may be nil. It reports whether files lists everything that changed.
func (c *CallRecord) end(ctx context.Context, recording *changes.Recording) (files []changes.File, ok bool) {
	if recording == nil {
		return nil, false
	}
	c.access.WaitSaved(ctx)
	files, err := recording.End(ctx)
	if err != nil {
		c.access.agent.Notice("cannot tell which files its call changed: %v", err)
	}
	return files, err == nil
}

// addChanged adds the files that changed during a command to its result. A file that
// the agent does not own counts as its change only if no other command can have changed the file.
func (c *CallRecord) addChanged(result *tool.Result, files []changes.File) {
	rights := c.access.Rights
	for _, file := range files {
		name := c.dir.workspace.Rel(file.Path)
		owned := len(rights.Owns) == 0 || rights.OwnsPath(name)
		if !owned && !file.Ignored { // Builds and tests write ignored files wherever they like.
			result.Strayed = append(result.Strayed, name)
		}
		if owned || !file.Shared {
			result.Changed = append(result.Changed, name)
		}
		if file.Shared && len(rights.Owns) == 0 {
			result.Shared = append(result.Shared, name)
		}
	}
}

// confirmUnrecorded returns nil if the call may run although cause prevents its
// changes from being recorded. The user is asked once in a turn, and only about their own directory.
func (c *CallRecord) confirmUnrecorded(ctx context.Context, summary string, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	agent, r, p := c.access.agent, c.dir.recorder, c.dir.pool
	turn := p.turn()
	r.mu.Lock()
	waived := r.waived == turn
	r.mu.Unlock()
	if waived || c.dir.parent != nil {
		return nil
	}
	if agent.Questions.Unanswerable() && changes.IsDiskFull(cause) {
		// A stopped job can be resumed, whereas a job that continues with every write denied is wasted.
		return p.sup.AbortOn(fmt.Errorf("a call was not run, because its changes cannot be recorded: %w; free some disk space", cause))
	}
	agent.Notice("this turn's changes cannot be recorded, so `cadre undo` would not cover them: %v", cause)
	question := event.Question{Kind: event.Approval, Text: c.tool + " (a change that cannot be undone)", Detail: p.Redact(summary + "\n" + cause.Error())}
	if err := agent.Questions.Approve(ctx, question, &event.Denial{Tool: c.tool, Target: summary}, nil); err != nil {
		return err
	}
	r.mu.Lock()
	r.waived = turn
	r.mu.Unlock()
	return agent.Slot.Acquire()
}

// moveDenied moves the files that a command has created against a deny rule out of the workspace, and returns their names.
func (a *Access) moveDenied(watch *changes.DenyWatch) []string {
	moved, notices := moveDeniedFiles(watch)
	if len(moved) > 0 {
		a.ChangedLocally()
	}
	for _, notice := range notices {
		a.agent.Record(notice)
	}
	return moved
}

// moveDeniedFiles moves the files that watch finds, and returns their names and what to tell the user.
func moveDeniedFiles(watch *changes.DenyWatch) (moved []string, notices []*event.Notice) {
	dir, moved, err := watch.MoveNew()
	if len(moved) > 0 {
		list, why := changes.List(moved), whoForbids(watch, moved)
		notices = append(notices, &event.Notice{
			Text: fmt.Sprintf("%s writing %s, which appeared while its command ran; if that is your own work, `%s` puts it back; moved to %s",
				why, list, copyCommand(dir, watch.Dir()), dir),
			Denial: &event.Denial{Tool: "shell", Target: list, Reason: why + " writing this; it was moved to " + dir},
		})
	}
	if err != nil {
		notices = append(notices, &event.Notice{Text: fmt.Sprintf("its command created a file that it may not write, and that could not be moved away: %v", err)})
	}
	return moved, notices
}

// whoForbids says why watch has found the named files, as the start of a sentence that goes on with "writing".
func whoForbids(watch *changes.DenyWatch, names []string) string {
	if watch.Denies(names) {
		return "a deny rule forbids"
	}
	return "the protection of agents' settings forbids"
}

// copyCommand returns a shell command that copies the contents of one directory into another and replaces nothing.
func copyCommand(from, to string) string {
	from, _ = syntax.Quote(from+"/.", syntax.LangBash) // Quote fails only on a NUL byte, which no path contains.
	to, _ = syntax.Quote(to, syntax.LangBash)
	return fmt.Sprintf("cp -RPn %s %s", from, to)
}

// ReportUndo sends a root agent in the user's directory a message about the
// files that the user has undone or redone since the agent's last request.
func (a *Access) ReportUndo() {
	d := a.site.dir()
	if a.parent != nil || d.parent != nil {
		return
	}
	for _, note := range d.recorder.store.Notes(a.pool.sessionID()) {
		names := make([]string, len(note.Files))
		for i, file := range note.Files {
			names[i] = d.workspace.Rel(file)
		}
		did := "undone an earlier turn's changes to"
		if note.Redone {
			did = "restored the changes that they had undone in"
		}
		a.agent.Record(event.RuntimeMessage(fmt.Sprintf("The user has %s these files: %q. Read a file again before you rely on it.", did, changes.List(names))))
		if a.pool.sup.Sync() == nil {
			note.Delete()
		}
	}
}
