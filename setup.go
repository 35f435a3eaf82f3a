package cadre

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/tool"
)

// ErrNoModel is the error of a session that has no model set, and has found none.
var ErrNoModel = models.ErrNoModel

// A Setup is what a session's next prompt runs with.
type Setup struct {
	Dir    string
	Model  string
	Window int // the model's context, in tokens
	Mode   tool.Mode
}

// Setup returns the session's. With no model to be had, the error says how to get one.
func (s *Session) Setup(ctx context.Context) (Setup, error) {
	set := s.settings()
	setup := Setup{Dir: s.project.dir, Mode: set.Mode}
	if lead := s.agent(event.Lead); lead != nil && s.choice().Model == "" {
		set.Model = lead.Model
	}
	m, _, err := s.project.modelNamed(ctx, set.Model)
	if err == nil {
		setup.Model, setup.Window = m.Name, m.Window()
	}
	return setup, err
}

// SetModel chooses the model of the lead and of later jobs: provider/name, a tier, or part of a name.
func (s *Session) SetModel(query string) error {
	m, err := s.project.models.Resolve(query)
	if err != nil {
		return err
	}
	return s.choose(func() { s.chosen.Model, s.desk.TeamModel = m.Name, m.Name })
}

// SetMode chooses what later jobs may do without asking.
func (s *Session) SetMode(name string) error {
	var mode tool.Mode
	if err := mode.UnmarshalText([]byte(name)); err != nil || mode == "" {
		return cmp.Or(err, errors.New("no mode is named (use readonly, ask, edit or auto)"))
	}
	return s.choose(func() { s.chosen.Mode, s.tree.Mode = mode, mode })
}

func (s *Session) choose(change func()) error {
	return s.between(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		change()
		s.announced = false
		return nil
	})
}

func (s *Session) choice() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chosen
}

// settings returns the project's, under the person's choices.
func (s *Session) settings() Settings {
	set, chosen := s.project.settings.Settings, s.choice()
	set.Model, set.Mode = cmp.Or(chosen.Model, set.Model), cmp.Or(chosen.Mode, set.Mode)
	return set
}

func (s *Session) person(ctx context.Context) delegate.Person {
	set := s.settings()
	return delegate.Person{Effort: set.Effort, Chosen: s.choice().Model != "", Model: sync.OnceValues(func() (*models.Model, error) {
		m, why, err := s.project.modelNamed(ctx, set.Model)
		if why != "" {
			s.notice(fmt.Sprintf("no model is set; using %s, because %s", m.Name, why))
		}
		return m, err
	})}
}

// modelNamed returns the model of that name or, with none, a default and why it was chosen.
func (p *Project) modelNamed(ctx context.Context, name string) (m *models.Model, why string, err error) {
	if name == "" {
		if name, why, err = p.models.Default(ctx); err != nil {
			return nil, "", err
		}
	}
	if m, err = p.models.Resolve(name); err != nil {
		return nil, "", err
	}
	return m, why, nil
}
