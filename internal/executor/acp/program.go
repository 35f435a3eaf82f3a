package acp

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/changes"
	"github.com/cadre/cadre/internal/executor/meter"
	client "github.com/cadre/cadre/internal/extern/acp"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/sandbox"
	"github.com/cadre/cadre/internal/site"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/llm"
	"github.com/cadre/cadre/tool"
)

// A program is the process of an external agent, with its sandbox and the servers that cadre runs for it.
type program struct {
	run    *run
	args   []string
	launch client.Launch
	box    *tools.Box
	// writes is set if the program is meant to change the workspace.
	writes bool
	// settings finds the hooks and servers that the program leaves in the workspace for a later run.
	settings site.SettingsWatch

	// These fields are set by start.
	conn   *client.Conn
	meter  *meter.Handler
	server *http.Server

	// inFlight counts the requests that the meter is serving.
	inFlight atomic.Int32
	// requested is set once the meter has had a request.
	requested atomic.Bool
	// denied receives a value when the meter has kept a call from the program.
	denied chan struct{}
	// exempted is how many of the transcript's messages exemptPrompts has seen.
	exempted int
}

// newProgram decides how the program of r will run, and keeps its sessions in dir. It starts
// nothing. The caller must close the program.
func newProgram(r *run, dir string) (_ *program, err error) {
	a, external := r.agent, r.external
	p := &program{run: r, args: withProjectPaths(external.Command, r.kind.Project), denied: make(chan struct{}, 1)}
	p.launch = client.Launch{Dir: a.Site.Workspace().Root(), Model: external.Model, Effort: string(a.Spawn.Effort)}
	p.writes = a.Site.Rights.Mode != tool.ReadOnly && a.Runtime.Writes(nil, a.Spawn)
	if p.args[0], err = external.Executable(r.kind.Project); err != nil {
		return nil, err
	}
	if p.launch.Meter, err = external.Meter(); err != nil {
		return nil, err
	}
	needs := site.Program{Writes: p.writes, Closed: external.OwnHosts(), Settings: &p.settings}
	for _, text := range external.NetRules(p.launch.Meter != nil) {
		rule, err := gate.ParseRule(text)
		if err != nil {
			return nil, err
		}
		needs.Hosts = append(needs.Hosts, rule)
	}
	if needs.Home, err = p.home(dir); err != nil {
		return nil, err
	}
	p.box = a.Site.ProgramTools(needs)
	p.launch.Confined = p.box.Sandboxed()
	return p, nil
}

// withProjectPaths returns a copy of command in which each argument that names a file of the project
// is absolute. The program may start in a subdirectory or a worktree, where the relative path would
// lead to no file, or to one that the user has not trusted.
func withProjectPaths(command []string, project string) []string {
	args := slices.Clone(command)
	for i, arg := range args {
		if i > 0 && strings.ContainsAny(arg, "./") { // A plain word, such as acp, is a subcommand.
			args[i] = cmp.Or(agentfile.FindScript([]string{arg}, project), arg)
		}
	}
	return args
}

// home returns what the program sees of its own files. Its sessions are kept in dir and not with
// the user's own, which belong to other projects and contain notes that later sessions read.
func (p *program) home(dir string) (*sandbox.Home, error) {
	own := p.run.external.Home(p.launch.Meter != nil)
	home := &sandbox.Home{Disposable: own.Dirs, Readable: own.Settings, Kept: map[string]string{}}
	for _, arg := range p.args {
		if filepath.IsAbs(arg) && !files.IsDir(arg) {
			home.Readable = append(home.Readable, client.Installation(arg)...)
		}
	}
	for _, path := range own.Login {
		home.Kept[path] = path
	}
	for _, path := range own.Sessions {
		home.Kept[path] = filepath.Join(dir, fmt.Sprintf("%s-%08x", filepath.Base(path), crc32.ChecksumIEEE([]byte(path))))
		if err := os.MkdirAll(home.Kept[path], 0o700); err != nil {
			return nil, err
		}
	}
	// A writable path in the project would be a way round readonly and isolation.
	user := p.run.agent.Runtime.Sites.Workspace
	for path := range home.Kept {
		resolved, err := user.ResolveHost(path)
		if userHome, _ := user.Resolve("~"); err == nil && (files.Within(resolved, user.Root()) || files.Within(resolved, userHome) ||
			files.Within(user.Root(), resolved) && !files.Within(user.Root(), userHome)) {
			return nil, fmt.Errorf("%s keeps its state in %s, which overlaps the project or contains your home folder; name only its own files under paths", p.run.model.Name, path)
		}
	}
	return home, nil
}

// start starts the servers and the program, and returns the ID of the session that the program has
// opened. It reports whether that is the saved session.
func (p *program) start(ctx context.Context, savedID string) (id string, continued bool, err error) {
	r := p.run
	if err := p.listen(); err != nil {
		return "", false, fmt.Errorf("%s could not be started: %w", r.model.Name, err)
	}
	if untrusted := r.kind.Untrusted(r.external.Program, p.launch.Dir); untrusted != nil {
		p.launch.Untrusted = true
		r.agent.Notice("%s starts without the project's settings for it, because of %s; review that, then run `cadre trust`", r.model.Name, changes.List(untrusted))
	}
	add, remove, err := r.external.Environ(p.launch)
	if err != nil {
		return "", false, err
	}
	peer, err := p.box.StartPeer(ctx, p.args, add, remove)
	if err != nil {
		return "", false, fmt.Errorf("%s could not be started: %w", r.model.Name, err)
	}
	p.conn = client.NewConn(r.external.Program, peer, handler{r.recorder, r.permissions})
	return p.conn.Open(ctx, savedID, p.launch)
}

// toolsPath is the path of the MCP server. The meter has all other paths.
const toolsPath = "/cadre/mcp"

// listen serves the meter and cadre's tools on the program's loopback.
func (p *program) listen() error {
	r := p.run
	if p.launch.Meter == nil && len(r.tools.offered) == 0 {
		return nil
	}
	listener, err := p.box.Listen(0)
	if err != nil {
		return err
	}
	url, mux := "http://"+listener.Addr().String(), http.NewServeMux()
	if m := p.launch.Meter; m != nil {
		config := meter.Config{Agent: r.agent, Models: r.kind.Models, Provider: m.Provider, Refused: r.cancel, CallDenied: p.noteDenied}
		if p.meter, err = meter.New(config); err != nil {
			listener.Close()
			return err
		}
		m.Endpoint = client.Endpoint{URL: url, Token: p.meter.Token()}
		mux.HandleFunc("/", p.serveMeter)
	}
	if len(r.tools.offered) > 0 {
		p.launch.Tools = &client.Endpoint{URL: url + toolsPath, Token: r.tools.token}
		mux.Handle(toolsPath, r.tools.handler())
	}
	p.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = p.server.Serve(listener) }() // It returns when the server is closed.
	return nil
}

func (p *program) serveMeter(w http.ResponseWriter, req *http.Request) {
	p.requested.Store(true)
	p.inFlight.Add(1)
	defer p.inFlight.Add(-1)
	defer p.run.recorder.touch()
	p.meter.ServeHTTP(w, req)
}

func (p *program) noteDenied() {
	select {
	case p.denied <- struct{}{}:
	default:
	}
}

// prompt has the program take one turn. If the meter denies a call meanwhile, prompt cancels the
// turn, and reports that.
func (p *program) prompt(ctx context.Context, blocks []sdk.ContentBlock) (response sdk.PromptResponse, denied bool, err error) {
	p.exemptPrompts()
	done := make(chan struct{})
	go func() {
		defer close(done)
		response, err = p.conn.Prompt(ctx, blocks)
	}()
	for {
		select {
		case <-done:
			return response, denied, err
		case <-p.denied:
			denied = true
			p.conn.Cancel(ctx)
		}
	}
}

// exemptPrompts tells the meter of the prompts that it does not know yet.
func (p *program) exemptPrompts() {
	messages := p.run.agent.Transcript.Messages
	for _, m := range messages[p.exempted:] {
		if p.meter != nil && m.Role == llm.User {
			p.meter.Exempt(m.Text)
		}
	}
	p.exempted = len(messages)
}

// awaitsModel reports whether the program is known to be waiting for its model.
func (p *program) awaitsModel() bool { return p.inFlight.Load() > 0 }

// kill ends the program and all its processes at once. It may be called from any goroutine.
func (p *program) kill() { p.box.Close() }

// close ends the program, which first has a moment to save its session, and then the servers.
func (p *program) close() {
	if p.conn != nil {
		p.conn.Close()
	}
	p.kill()
	p.settings.MoveNew()
	if p.server != nil {
		p.server.Close()
	}
	if p.meter != nil {
		p.meter.Close()
	}
}
