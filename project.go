package cadre

import (
	"cmp"
	"fmt"
	"os"

	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/models"
	"github.com/cadre/cadre/internal/spec"
)

// A Project is the settings, agents and models that apply in one folder.
type Project struct {
	opts     Options
	dir      string
	dirs     config.Dirs
	export   *export // nil unless its files come from a git ref
	settings *config.Loaded
	models   *models.Registry
	library  *spec.Library
}

// Load reads the settings for opts.Dir. The caller must close the project.
func Load(opts Options) (*Project, error) { return load(opts, Settings{}) }

func load(opts Options, saved Settings) (_ *Project, err error) {
	p := &Project{opts: opts}
	if p.dir, p.dirs, err = opts.locate(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	source := p.dirs.Project
	if ref := cmp.Or(opts.Settings.ConfigFrom, saved.ConfigFrom); ref != "" {
		if source, err = p.exportFrom(ref); err != nil {
			return nil, fmt.Errorf("--config-from: %w", err)
		}
	}
	s, err := config.Load(config.Sources{Dirs: p.dirs, Export: source, Getenv: opts.getenv, Trust: opts.Trust, Saved: saved, Flags: opts.Settings})
	if err != nil {
		return nil, err
	}
	p.settings = s
	p.library = spec.NewLibrary(spec.Sources{Project: source, Home: p.dirs.Home, ConfigHome: p.dirs.Config, Inline: s.Inline, Trusted: func(string) bool { return opts.Trust }})
	p.models = models.New(models.Config{
		Getenv:        opts.getenv,
		Providers:     s.Providers,
		Models:        s.Models,
		Tiers:         s.Tiers.ByName(),
		Named:         []string{s.Model, s.SubagentModel, s.AllSubagentsOn, s.FallbackModel},
		Custom:        opts.Models,
		EndpointLimit: orZero(s.EndpointLimit),
		EndpointCap:   s.EndpointCap,
		Silence:       s.StreamTimeout.Value(),
	})
	return p, nil
}

// Close lets go of connections and temporary files.
func (p *Project) Close() {
	if p.models != nil {
		p.models.Close()
	}
	if p.export != nil {
		os.RemoveAll(p.export.root)
	}
}

// Warnings says what the project's settings file asked for and did not get.
func (p *Project) Warnings() []string { return p.settings.Held }

// Trust lets the settings file of the project around opts.Dir, for as long as it
// stays as it is, choose models, run hooks and widen rights. It returns the file's text.
func Trust(opts Options) (string, error) {
	_, dirs, err := opts.locate()
	if err != nil {
		return "", err
	}
	return dirs.Trust()
}
