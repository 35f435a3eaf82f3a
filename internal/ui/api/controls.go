package api

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/view/command"
	"github.com/cadre/cadre/tool"
)

// A BoxScope says which message box a request is about.
type BoxScope struct {
	Session string `query:"session"`
	Branch  string `query:"branch" doc:"The workspace, if there is no session."`
}

// Controls are what a front end shows beside a message box.
type Controls struct {
	Mode  tool.Mode      `json:"mode" doc:"The mode of the next job."`
	Modes []tool.Mode    `json:"modes" doc:"The modes to offer, in the order in which a key steps through them."`
	Offer *command.Offer `json:"offer,omitempty" doc:"The next steps, if the latest job has ended with a plan or at a limit."`
}

func routeControls(rt router, p *pool) {
	handle(rt, operation("GET /v1/controls", "get_controls", "Read the mode, and the next steps after a plan or a limit"), func(_ context.Context, in *BoxScope) (Controls, error) {
		return p.controls(*in)
	})
	handle(rt, operation("GET /v1/files", "list_files", "List the ways to complete @FILE"), func(ctx context.Context, in *BoxScope) (choiceList, error) {
		return p.fileChoices(ctx, *in)
	})
}

// scopeOf returns the options and a copy of the state of a message box's session. The state is empty if there is no session yet.
func (p *pool) scopeOf(box BoxScope) (command.Scope, error) {
	scope := command.Scope{State: new(event.State)}
	w, err := p.config.workspace(box.Branch)
	if box.Session != "" {
		_, err = p.do(box.Session, func(c *conversation) error {
			w = c.workspace
			return c.withView(func(v *sharedView) error {
				scope.State = v.State.Clone()
				return nil
			})
		})
	}
	scope.Options = p.config.optionsIn(w)
	return scope, err
}

func (p *pool) controls(box BoxScope) (c Controls, err error) {
	scope, err := p.scopeOf(box)
	if err != nil {
		return c, err
	}
	project, err := cadre.Load(scope.Options)
	if err != nil {
		return c, err
	}
	defer project.Close()
	server := project.Settings()
	var saved struct {
		Mode tool.Mode `json:"mode"`
	}
	_ = json.Unmarshal(scope.State.Session.Settings, &saved) // Without a session, the mode is the server's.
	c.Mode = server.Mode.Narrow(cmp.Or(p.chosenFor(box.Session).Mode, saved.Mode))
	keepsYes := scope.Options.Yes && box.Session != "" // See checkModeChange.
	c.Modes = slices.DeleteFunc(command.ModeCycle(server.Mode), func(m tool.Mode) bool {
		return m != server.Mode && (keepsYes || m.Narrow(server.Mode) != m)
	})
	c.Offer = command.OfferOf(scope.State, c.Modes)
	return c, nil
}

func (p *pool) fileChoices(ctx context.Context, box BoxScope) (list choiceList, err error) {
	scope, err := p.scopeOf(box)
	if err != nil {
		return list, err
	}
	scope.Options.NoSave = true
	session, err := cadre.Open(scope.Options)
	if err != nil {
		return list, err
	}
	defer session.Close()
	choices, err := command.Files(ctx, session)
	return choiceList{Choices: orEmpty(choices)}, err
}
