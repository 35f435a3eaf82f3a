package cadre

import (
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

// A Mode says what agents may do without asking.
type Mode = tool.Mode

// Dir returns the working folder, absolute and without symlinks.
func (p *Project) Dir() string { return p.dir }

// Settings returns those that hold, from all files, variables and options together.
func (p *Project) Settings() Settings { return p.settings.Settings }

// UsageOf returns a session's spend.
func UsageOf(s *event.State) Usage { return summarize("", nil, nil, s.Spend, s.Models, nil).Usage }
