package api

import (
	"context"
	"fmt"
	"strings"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

// A Workspace is a directory that requests can name.
type Workspace struct {
	Name string `json:"name"`
	Dir  string `json:"dir"` // absolute, and without symlinks

	history  *cadre.History
	external *externalSessions
}

// WorkspaceInfo says what a job in a workspace would run with.
type WorkspaceInfo struct {
	Workspace
	Default bool      `json:"default"`
	Model   string    `json:"model"`
	Mode    tool.Mode `json:"mode"`
	Teams   []string  `json:"teams"`
	Error   string    `json:"error,omitempty" doc:"Why nothing can run there."`
}

type workspaceList struct {
	Workspaces []WorkspaceInfo `json:"workspaces"`
}

// workspace returns the named workspace, or the default one if name is empty.
func (c Config) workspace(name string) (Workspace, error) {
	var names []string
	for _, w := range c.Workspaces {
		if name == "" || w.Name == name {
			return w, nil
		}
		names = append(names, w.Name)
	}
	return Workspace{}, fmt.Errorf("no workspace is named %.100q; branch is one of %s", name, strings.Join(names, ", "))
}

// optionsIn returns the options of a session in w.
func (c Config) optionsIn(w Workspace) cadre.Options {
	opts := c.Options
	opts.Dir = w.Dir
	return opts
}

func (c Config) listWorkspaces(ctx context.Context, _ *struct{}) (list workspaceList, _ error) {
	for i, w := range c.Workspaces {
		info := WorkspaceInfo{Workspace: w, Default: i == 0, Teams: []string{}}
		if err := info.load(ctx, c.optionsIn(w)); err != nil {
			info.Error = err.Error()
		}
		list.Workspaces = append(list.Workspaces, info)
	}
	return list, nil
}

func (info *WorkspaceInfo) load(ctx context.Context, opts cadre.Options) error {
	opts.NoSave = true
	session, err := cadre.Open(opts)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, team := range session.Project().Teams() {
		info.Teams = append(info.Teams, team.ID)
	}
	setup, err := session.Setup(ctx)
	info.Model, info.Mode = setup.Model, setup.Mode
	return err
}

// hasSession reports whether id is the full id of a session that has run in w.
func (w Workspace) hasSession(id string) bool {
	first, _ := w.history.Events(id, 0, 1) // the list of sessions reports why a journal cannot be read
	if len(first) == 0 {
		return false
	}
	opened, ok := first[0].Body.(*event.SessionOpened)
	return ok && opened.Session != nil && opened.Session.ID == id && (opened.Session.Dir == w.Dir || w.history.Has(id)) // the directory may have been renamed
}
