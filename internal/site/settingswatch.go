package site

import (
	"slices"

	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/tool"
)

// This file keeps a sandboxed process from leaving settings that a later run of cadre or of another
// tool would obey. The sandbox can protect only the paths that it knows when the process starts.

// watchCommand starts to watch for the files that a command must not create.
func (d *directory) watchCommand(effects []tool.Effect) *changes.DenyWatch {
	confined := slices.ContainsFunc(effects, func(e tool.Effect) bool { return e.Confined })
	if !confined || d.runner != nil {
		return d.recorder.store.WatchDenied(d.rules)
	}
	servers := d.rules.ServerFiles()
	return d.recorder.store.WatchDenied(d.rules).AndSettings(servers, func(file string) bool {
		return slices.Contains(servers, file) && !d.recorder.mayWrite(file)
	})
}

// NoteAllowed records the writes among effects, which the gate has allowed. A watch does not move
// those files out of the workspace, even if they have a protected name.
func (a *Access) NoteAllowed(effects []tool.Effect) {
	d := a.site.dir()
	for _, e := range effects {
		if e.Kind == tool.Write && gate.HasProtectedName(d.workspace.Rel(e.Target)) {
			d.recorder.allowedSettings.Store(e.Target, true)
		}
	}
}

func (r *recorder) mayWrite(file string) bool {
	_, allowed := r.allowedSettings.Load(file)
	return allowed
}

// A SettingsWatch finds the files with protected names that appear anywhere in the workspace while
// an external program runs. The zero value watches nothing.
type SettingsWatch struct {
	access *Access
	watch  *changes.DenyWatch
}

// Start begins the watch. The site must be ready, and the program must not have started.
func (w *SettingsWatch) Start(a *Access) {
	d := a.site.dir()
	isSettings := d.rules.OtherSettings()
	w.access, w.watch = a, d.recorder.store.WatchDenied(nil).AndSettings([]string{d.workspace.Root()}, func(file string) bool {
		return isSettings(file) && !d.recorder.mayWrite(file)
	})
}

// Names returns the files that w leaves alone, relative to the workspace. It returns nil only if w
// has not been started.
func (w *SettingsWatch) Names() []string {
	if w.watch == nil {
		return nil
	}
	names := []string{}
	for _, file := range w.watch.Existing() {
		name, _ := files.RelWithin(w.watch.Dir(), file) // The watch covers only the workspace.
		names = append(names, name)
	}
	return names
}

// Recover moves away the files that an earlier watch would have found if cadre had not been killed.
// It takes the result of that watch's Names.
func (w *SettingsWatch) Recover(names []string) error {
	w.watch.Rewind(names)
	if w.access.site.dir().parent != nil { // Looking at a crashed agent's branch commits the files in its worktree.
		w.watch.IncludeCommitted()
	}
	err := w.access.moveUnlessKept(w.watch, "since an external agent's interrupted run began")
	if err == nil {
		w.Start(w.access) // Some of the named files may be gone, and must not come back.
	}
	return err
}

// MoveNew moves the files that have appeared out of the workspace, and tells the user.
func (w *SettingsWatch) MoveNew() {
	if w.watch != nil {
		w.access.moveDenied(w.watch)
	}
}

// A programGuard adds to a guard's protected paths the settings files that existed when the watch
// began.
type programGuard struct {
	files.Guard
	settings *SettingsWatch
}

func (g programGuard) Protected() []string {
	if g.settings.watch == nil {
		return g.Guard.Protected()
	}
	return slices.Concat(g.Guard.Protected(), g.settings.watch.Existing())
}
