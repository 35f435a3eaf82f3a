package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/gate/secret"
	"github.com/cadre/cadre/internal/sandbox"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/internal/worktree"
)

// A Host is the runner's end of the connection. It serves one workspace to one supervisor.
type Host struct {
	env  []string
	ctx  context.Context // canceled when the host begins to close
	stop context.CancelFunc

	lifeMu sync.RWMutex // read-locked by each call, and write-locked to open and to close

	replicaMu sync.Mutex // serializes the use of replica, and guards written
	written   []string   // the files that tools have written since the last save, relative to the root

	// These fields are set by open.
	replica *worktree.Replica
	ws      *files.Workspace
	prefix  string
	scratch string
	rules   *gate.Rules
	gate    *gate.Gate
	sandbox *sandbox.Sandbox
	limits  tools.Limits

	mu    sync.Mutex
	boxes map[int64]*agentTools
}

// NewHost returns a host whose commands get env. The caller must close it.
func NewHost(env []string) *Host {
	h := &Host{env: env, boxes: map[int64]*agentTools{}}
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h
}

// Done is closed once the host begins to close.
func (h *Host) Done() <-chan struct{} { return h.ctx.Done() }

// Close ends the workspace's processes, and removes its files.
func (h *Host) Close() {
	h.stop()
	h.lifeMu.Lock()
	defer h.lifeMu.Unlock()
	for id, b := range h.boxes {
		b.Close()
		delete(h.boxes, id)
	}
	if h.sandbox != nil {
		h.sandbox.Close()
	}
	if h.replica != nil {
		h.replica.Close()
	}
	h.replica, h.sandbox = nil, nil
}

// Handle is a [Handler]. It reports errors in the reply, and always returns nil.
func (h *Host) Handle(ctx context.Context, op string, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.ctx, cancel)()

	var req request
	var r reply
	pack, err := readMessage(in, &req)
	switch {
	case err != nil:
	case op == opClose:
		h.Close()
	case op == opOpen:
		r, err = h.open(ctx, req, pack)
	default:
		r, err = h.dispatch(ctx, op, req, pack)
	}
	if err != nil {
		r = reply{Err: err.Error()}
	}
	// If a write fails, either the supervisor has given up, or it finds that the reply is cut short.
	head, _ := json.Marshal(r)
	_, _ = out.Write(head)
	if err == nil {
		_ = h.writeAttachment(ctx, op, req, r, out)
	}
	return nil
}

// writeAttachment writes the pack or the archive that follows a reply, if there is one.
func (h *Host) writeAttachment(ctx context.Context, op string, req request, r reply, out io.Writer) error {
	h.lifeMu.RLock()
	defer h.lifeMu.RUnlock()
	switch {
	case h.replica == nil:
	case op == opGetOutput:
		return h.replica.WriteOutput(req.Files, out)
	case r.Shipment.To != r.Shipment.From:
		return h.replica.Pack(ctx, r.Shipment, out)
	}
	return nil
}

func (h *Host) dispatch(ctx context.Context, op string, req request, pack io.Reader) (r reply, err error) {
	h.lifeMu.RLock()
	defer h.lifeMu.RUnlock()
	if h.gate == nil || h.ctx.Err() != nil {
		return r, errors.New("the workspace is not open")
	}
	switch op {
	case opSave:
		h.replicaMu.Lock()
		defer h.replicaMu.Unlock()
		r.Shipment, r.Omitted, err = h.replica.Changes(ctx, req.Shipment.From, h.written)
		h.written = nil
		return r, err
	case opLoad:
		h.replicaMu.Lock()
		defer h.replicaMu.Unlock()
		return r, h.replica.Apply(ctx, req.Shipment, pack)
	case opListOutput:
		h.replicaMu.Lock()
		defer h.replicaMu.Unlock()
		r.Output, r.Omitted, err = h.replica.ListOutput(ctx, req.Files)
		return r, err
	case opGetOutput:
		return r, nil // the archive follows the reply
	case opPlan, opTry:
		return h.plan(ctx, req, op == opTry)
	case opPreview:
		return h.plannedCall(req).preview()
	case opRun:
		return h.run(ctx, req)
	case opCancel:
		h.plannedCall(req).cancel()
		return r, nil
	case opCheck:
		r.Checked, err = h.box(req).Check(ctx, req.Command, req.Timeout)
		return r, err
	case opRelease:
		h.release(req.Box)
		return r, nil
	}
	return r, fmt.Errorf("there is no call %q", op)
}

func (h *Host) open(ctx context.Context, req request, pack io.Reader) (reply, error) {
	h.lifeMu.Lock()
	defer h.lifeMu.Unlock()
	if h.replica != nil || req.Settings == nil || len(req.Shipment.Commits) == 0 {
		return reply{}, errors.New("a workspace is opened once, with settings and a commit")
	}
	t := req.Settings
	env := secret.ScrubEnv(h.env, t.KeyNames)
	if len(env) < len(h.env) {
		secret.HideProcess()
	}
	dirs, err := config.FindDirs("/", h.getenv)
	if err != nil {
		return reply{}, err
	}
	parent := filepath.Join(dirs.State, "workspaces")
	if h.replica, err = worktree.NewReplica(ctx, parent, t.Prefix, env, req.Shipment, pack); err != nil {
		return reply{}, err
	}
	root := h.replica.Root()
	h.prefix = t.Prefix
	env = h.replica.Environ(env, t.Origin)
	if h.ws, err = files.Open(filepath.Join(root, t.Prefix), env); err != nil {
		return reply{}, err
	}
	h.scratch, h.rules = filepath.Join(h.replica.Dir(), "scratch"), &gate.Rules{Allow: t.Allow, Ask: t.Ask, Deny: t.Deny}

	cadreDirs, readOnly := []string{dirs.State, filepath.Join(dirs.Config, "cadre")}, slices.Concat(t.ReadOnly, []string{h.replica.GitDir()})
	h.sandbox = sandbox.New(env, sandbox.Options{Read: t.Read, Scratch: h.scratch, Hide: slices.Concat(cadreDirs, t.Hide)})
	redirect := h.ws.RedirectTo(root, slices.Compact(append([]string{t.Origin}, t.Checkouts...))...)
	h.gate = gate.New(h.ws, h.scratch).With(gate.Options{
		Rules: h.rules, Project: filepath.Join(root, t.Project), Protect: slices.Concat(cadreDirs, t.Protect), ReadOnly: append(slices.Clone(readOnly), parent, t.Worktrees),
		Copy: root, Original: t.Origin, Redirect: redirect, InTemp: h.sandbox.InTemp,
	})
	h.replica.SetDenied(h.gate.HiddenFiles)
	h.limits = tools.Limits{Guard: h.gate, ReadOnly: readOnly, Redirect: redirect, Disposable: true}
	if t.Redact {
		var keys []string
		for _, name := range t.KeyNames {
			keys = append(keys, h.getenv(name))
		}
		h.limits.Redact = secret.New(keys).Redact
	}
	enforced := (&sandbox.Policy{Workspace: h.ws, Sandbox: h.sandbox, ReadOnly: readOnly}).EnforcesReadOnly()
	return reply{Root: root, Scratch: h.scratch, EnforcesReadOnly: enforced}, nil
}

func (h *Host) getenv(name string) string { return files.Getenv(h.env, name) }
