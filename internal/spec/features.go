package spec

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/event"
)

// MaxAttempts is the largest N of a best of N.
const MaxAttempts = 16

const maxPlugins = 32

// BestOf says that an agent's job is tried N times, and one result is kept.
type BestOf struct {
	N       int
	Solvers []string // one for each attempt; if nil, the agent makes them all
	Judge   string   // if empty, the built-in one
}

// feature wraps the reader of a key that an agent must not run without. Another
// tool may mean something else by it, and then its agent loads but is held.
func feature(read keyReader) keyReader {
	return func(d *draft, n *node) *Error {
		if !n.asks() {
			return nil
		}
		err := read(d, n)
		if err != nil && d.Foreign {
			d.hold(err)
			return nil
		}
		return err
	}
}

func (d *draft) hold(why *Error) {
	if why.File = d.Source; d.Held == nil {
		d.Held = why
	}
}

func noCounterpart(_ *draft, n *node) *Error {
	return errorAt(n.line, "cadre has no %s; use remote or runner in its place", n.key)
}

func (d *draft) readSchema(n *node) (err *Error) {
	d.Schema, err = d.site.schema(n)
	return err
}

func (d *draft) readBestOf(n *node) (err *Error) {
	best, solvers := &BestOf{}, n
	if n.shape == table {
		for _, item := range n.items {
			if key := fold(item.key); key != "solvers" && key != "judge" {
				return errorAt(item.line, "unknown key %q in %s (use solvers or judge)", item.key, n.key)
			}
		}
		if best.Judge, err = n.get("judge").string(); err != nil {
			return err
		}
		solvers = n.get("solvers")
	}
	if count, ok := solvers.amount(); !ok {
		names, err := solvers.names()
		if err != nil {
			return err
		}
		best.N, best.Solvers = len(names), texts(names)
	} else if count == float64(int(count)) {
		best.N = int(count)
	}
	if best.N < 2 || best.N > MaxAttempts {
		return errorAt(solvers.line, "%s needs 2 to %d solvers, as a number or a list of agents", n.key, MaxAttempts)
	}
	d.BestOf = best
	return nil
}

func (d *draft) readRemote(n *node) *Error {
	text := strings.TrimSpace(n.text)
	if u, err := url.Parse(text); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return n.want("an http:// or https:// address")
	}
	d.Remote = text
	d.ask(n.line, "remote: "+text)
	return nil
}

func (d *draft) readRunner(n *node) *Error {
	if n.shape != list || n.items[0].text == "" || slices.ContainsFunc(n.items, func(word *node) bool { return word.shape != scalar }) {
		return n.want("a command as a list of words, such as [ssh, host, cadre, workspace, serve]")
	}
	d.Runner = texts(n.items)
	d.ask(n.line, fmt.Sprintf("runner: %q", d.Runner))
	if d.Kind == Extension {
		d.bindScript(n.line)
	}
	return nil
}

// bindScript ties trust in a runner to the project's script that it starts.
func (d *draft) bindScript(line int) {
	from := d.site.from
	checkout := cmp.Or(from.Checkout, from.Project)
	script := Script(d.Runner, checkout)
	if script == "" {
		return
	}
	d.site.stamp(script)
	there := site{origin: origin{kind: Extension, from: &Sources{Project: checkout}}}
	content, _ := there.read(script, maxModule) // one that cannot be read differs from when it could
	if d.bind(content); from.Checkout == "" {
		return
	}
	rel, _ := filepath.Rel(checkout, script) // it is under it
	if copied, _ := d.site.read(filepath.Join(from.Project, rel), maxModule); !bytes.Equal(content, copied) {
		d.hold(errorAt(line, "the runner starts %s, which differs from the one in --config-from's ref; review it, or restore it from there", rel))
	}
}

func (d *draft) readPlugins(n *node) *Error {
	items := n.items
	switch n.shape {
	case table:
		items = []*node{n}
	case scalar:
		items, _ = n.names() // which fails only for a table or a list
	}
	if len(d.Plugins)+len(items) > maxPlugins {
		return errorAt(n.line, "more than %d plugins; share them out among several agents", maxPlugins)
	}
	for _, item := range items {
		if item.shape == scalar {
			item = &node{line: item.line, shape: table, items: []*node{{key: "module", line: item.line, shape: scalar, text: item.text}}}
		}
		if err := d.readPlugin(item); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) readPlugin(n *node) *Error {
	module := strings.TrimSpace(n.get("module").text)
	if module == "" {
		return errorAt(n.line, "each plugin needs a module: the path of a .wasm file")
	}
	grants, bad := n.get("grants").names()
	if bad != nil {
		return bad
	}
	plugin := event.Plugin{Module: d.site.locate(module)}
	if len(grants) > 0 {
		plugin.Grants = texts(grants)
	}
	for _, item := range n.items {
		if key := fold(item.key); key == "config" && item.shape != null {
			plugin.Config = item.appendJSON(nil)
		} else if key != "config" && key != "module" && key != "grants" {
			d.ignore(item)
		}
	}
	d.Plugins = append(d.Plugins, plugin)
	shown := near(d.Source, module)
	d.ask(n.line, fmt.Sprintf("plugin: %s, with grants %q", shown, plugin.Grants))
	var content []byte
	var err error
	if d.Kind == Extension {
		content, err = d.site.read(module, maxModule)
	} else {
		_, err = d.site.find(plugin.Module) // no trust is bound to it, so no start need read it
	}
	if errors.Is(err, fs.ErrNotExist) {
		d.hold(errorAt(n.line, "the plugin module %s is missing; build it, or correct its path", shown))
	} else if err != nil {
		d.hold(errorAt(n.line, "the plugin module %s cannot be read: %v", shown, err))
	}
	d.bind(content)
	return nil
}

// ask records something that a project's agent has only with the user's trust.
func (d *draft) ask(line int, what string) {
	d.asks, d.askLine = append(d.asks, what), cmp.Or(d.askLine, line)
}

// bind makes trust in the agent last only as long as a program's content.
func (d *draft) bind(content []byte) {
	sum := sha256.Sum256(content)
	d.bound = append(d.bound, sum[:])
}

// vet holds an agent that asks for more than the user has trusted.
func (d *draft) vet(doc *node) *Claim {
	if len(d.asks) == 0 {
		return nil
	}
	claim, granted := d.site.claim(d.asks, append(d.bound, doc.appendJSON(nil), []byte(d.Prompt)))
	if !granted {
		what, _, _ := strings.Cut(d.asks[0], ":")
		d.hold(errorAt(d.askLine, "%s sets %s, which waits for `cadre trust` or --trust; review the file as it is now", d.Name, what))
	}
	return claim
}
