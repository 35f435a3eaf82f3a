package wasm

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/workspace"
	"github.com/cadre/cadre/tool"
)

// grants are the most that a plugin can reach. The gate may allow it less.
type grants struct {
	ws          *workspace.Workspace
	read, write []string // resolved; what may be written may be read
	hosts       []*url.URL
}

// CheckGrants returns what is wrong with a plugin's grants for work in ws.
func CheckGrants(texts []string, ws *workspace.Workspace) error {
	_, err := parseGrants(texts, ws, nil)
	return err
}

func parseGrants(texts []string, ws *workspace.Workspace, disabled []string) (grants, error) {
	g := grants{ws: ws}
	for _, text := range texts {
		kind, target, _ := strings.Cut(text, ":")
		kind, target = strings.ToLower(kind), strings.TrimSpace(target)
		on := func(name string) bool { return !slices.Contains(disabled, name) }
		switch {
		case target != "" && (kind == "read" || kind == "write"):
			path, err := ws.Resolve(target)
			if err != nil || !workspace.Within(ws.Root(), path) || filepath.IsAbs(target) || strings.Contains(target, "*") {
				return g, fmt.Errorf("the grant %q must be a relative path that stays in the agent's folder, and no glob", text)
			}
			if on("read") {
				g.read = append(g.read, path)
			}
			if kind == "write" && on("write") {
				g.write = append(g.write, path)
			}
		case target != "" && kind == "fetch":
			host, err := url.Parse("//" + strings.ToLower(target))
			if err != nil || host.Host != strings.ToLower(target) {
				return g, fmt.Errorf("the grant %q must name only a host, such as example.com, *.example.com or localhost:3000", text)
			}
			if on("fetch") {
				g.hosts = append(g.hosts, host)
			}
		default:
			return g, fmt.Errorf("unknown grant %q (use read:PATH, write:PATH or fetch:HOST)", text)
		}
	}
	return g, nil
}

func covers(granted []string, path string) bool {
	return slices.ContainsFunc(granted, func(dir string) bool { return workspace.Within(dir, path) })
}

// shows reports whether path may be read, or is a folder on the way to what may.
func (g *grants) shows(path string) bool {
	onTheWay := func(dir string) bool { return workspace.Within(path, dir) && workspace.Within(g.ws.Root(), path) }
	return (covers(g.read, path) || slices.ContainsFunc(g.read, onTheWay)) && !g.ws.Hidden(path)
}

// reaches reports whether a normalised URL is at a granted host.
func (g *grants) reaches(target string) bool {
	u, err := url.Parse(target)
	return err == nil && slices.ContainsFunc(g.hosts, func(host *url.URL) bool {
		usual := map[string]string{"http": "80", "https": "443"}[u.Scheme]
		domain, below := strings.CutPrefix(host.Hostname(), "*.")
		return cmp.Or(host.Port(), usual) == cmp.Or(u.Port(), usual) &&
			(u.Hostname() == host.Hostname() || below && strings.HasSuffix(u.Hostname(), "."+domain))
	})
}

// reads are the effects with which every call begins.
func (g *grants) reads() (effects []tool.Effect) {
	for _, path := range g.read {
		if !g.ws.Hidden(path) {
			effects = append(effects, tool.Effect{Kind: tool.Read, Target: path})
		}
	}
	return effects
}
