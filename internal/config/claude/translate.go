package claude

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/hook"
	"github.com/cadre/cadre/tool"
)

// Rights are what one settings file says, in cadre's terms.
type Rights struct {
	// Denials, Ask, DefaultMode and MaxMode only narrow rights.
	Denials
	Ask []string
	// DefaultMode is the mode to use if cadre's own settings name none.
	DefaultMode tool.Mode
	// MaxMode is the widest mode that the file permits, or "" for any.
	MaxMode tool.Mode

	// Allow and Hooks need trust if the file is a project's.
	Allow []string
	Hooks []hook.Hook

	// Notes describe the parts that were ignored or changed, apart from the restrictions in
	// [Denials.Ignored], which the user must hear about at once.
	Notes []string
}

// Translate returns the rules and hooks of a file.
func Translate(f File, p Places) (r Rights) {
	t := translator{f, p}
	r.Denials = Deny([]File{f}, p)
	r.addAskRules(t)
	r.addSandboxDenials(t)
	r.addModes(f.Permissions)

	var ignoredRules, ignoredHooks, mistakes []string
	r.Allow, ignoredRules = t.allowRules()
	r.Hooks, ignoredHooks, mistakes = t.hooks()
	for _, mistake := range mistakes {
		r.Ignored = append(r.Ignored, f.Path+": "+mistake)
	}
	r.Notes = slices.Concat(r.Notes, ignoredRules, ignoredHooks)
	if len(r.otherTools) > 0 {
		r.Notes = append(r.Notes, "restrictions on tools that cadre does not have: "+strings.Join(r.otherTools, ", "))
	}
	if len(r.reworded) > 0 {
		r.Notes = append(r.Notes, "restrictions that are not one simple command, which apply more widely: "+strings.Join(r.reworded, ", "))
	}
	if len(f.otherKeys) > 0 {
		r.Notes = append(r.Notes, "keys that mean nothing to cadre: "+strings.Join(f.otherKeys, ", "))
	}
	return r
}

// addAskRules translates the entries that demand approval. They are matched like denials.
func (r *Rights) addAskRules(t translator) {
	for _, entry := range t.file.Permissions.Ask {
		var d Denials
		if err := d.add(t, strings.TrimSpace(entry)); err != nil {
			r.Ignored = append(r.Ignored, fmt.Sprintf("%s: the ask rule %.80q is ignored: %v", t.file.Path, entry, err))
		}
		for _, name := range d.Disable {
			switch name {
			case "write":
				r.Ask = append(r.Ask, "write")
			case "grep", "glob":
				r.Ask = append(r.Ask, "read")
			}
		}
		r.Skills, r.otherTools = append(r.Skills, d.Skills...), append(r.otherTools, d.otherTools...)
		r.reworded = append(r.reworded, d.reworded...)
		for _, rule := range d.Rules {
			if !strings.HasPrefix(rule, "read:") {
				r.Ask = append(r.Ask, rule)
				continue
			}
			r.Rules = append(r.Rules, rule)
			if note := fmt.Sprintf("the ask rule %.80q: it denies instead, because a search or a command cannot stop to ask about one file", entry); !slices.Contains(r.Notes, note) {
				r.Notes = append(r.Notes, note)
			}
		}
	}
}

// addSandboxDenials turns the paths and hosts that Claude Code's sandbox keeps from commands into deny rules.
func (r *Rights) addSandboxDenials(t translator) {
	add := func(kind, pattern, entry string) {
		if rule, err := checked(kind + ":" + pattern); err != nil {
			r.Ignored = append(r.Ignored, fmt.Sprintf("%s: the sandbox's denial of %.80q is ignored: %v", t.file.Path, entry, err))
		} else {
			r.Rules = append(r.Rules, rule)
		}
	}
	sandbox := t.file.Sandbox
	for _, path := range sandbox.Filesystem.DenyRead {
		// Such an entry goes with an allowRead for the project, and cadre's rules have no exceptions.
		if dir := strings.Replace(path, "~", t.places.Home, 1); filepath.IsAbs(dir) && files.Within(filepath.Clean(dir), t.places.Project) {
			r.Notes = append(r.Notes, fmt.Sprintf("the sandbox's denial of %.80q: it would hide the project, and cadre's sandbox hides the rest of the home folder itself", path))
		} else {
			add("read", t.plainPath(path), path)
		}
	}
	for _, path := range sandbox.Filesystem.DenyWrite {
		add("write", t.plainPath(path), path)
	}
	for _, host := range sandbox.Network.DeniedDomains {
		add("fetch", host, host)
	}
}

func (r *Rights) addModes(p Permissions) {
	switch strings.ToLower(p.DefaultMode) {
	case "", "default", "acceptedits":
	case "plan":
		r.DefaultMode = tool.Plan
	default:
		r.Notes = append(r.Notes, fmt.Sprintf("defaultMode %.40q: choose cadre's mode with --mode or in its own settings", p.DefaultMode))
	}
	if strings.EqualFold(p.DisableBypassPermissionsMode, "disable") {
		r.MaxMode = tool.Edit
	}
}
