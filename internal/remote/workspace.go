package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cadre/cadre/internal/worktree"
)

const (
	// grace is how long a call that tidies up may go on after its agent has been stopped.
	grace = 10 * time.Second
	// slowStart is when a runner that has not yet answered is worth a word.
	slowStart = 15 * time.Second
	maxLeft   = 50
)

// Options say how to open a workspace.
type Options struct {
	Runner
	Terms

	Mirror *worktree.Mirror
	First  worktree.Shipment

	// Root and Scratch are the folders here that stand for the host's.
	Root, Scratch string

	// Slow is given the runner's stderr if it takes long to start.
	Slow func(stderr string)
}

// A Workspace is a tree's files on a host, from one start of a runner to its end.
type Workspace struct {
	link   *link
	places [][2]string // the host's folders, and what stands for them here
	fenced bool
	ids    atomic.Int64 // of boxes and actions

	mu        sync.Mutex // held while files travel
	mirror    *worktree.Mirror
	left      []string
	conflicts []string // that no agent has been told of
}

// Open starts a runner, and sends it the tree. The caller must close the workspace.
func Open(ctx context.Context, o Options) (*Workspace, error) {
	name := strings.Join(o.Args, " ")
	p, err := o.start()
	if err != nil {
		return nil, fmt.Errorf("the runner `%s` could not be started: %w", name, err)
	}
	defer time.AfterFunc(slowStart, func() { o.Slow(p.said()) }).Stop()
	return open(ctx, name, p, o)
}

func open(ctx context.Context, name string, p *process, o Options) (*Workspace, error) {
	l, err := dial(ctx, name, p)
	if err != nil {
		return nil, err
	}
	w := &Workspace{link: l, mirror: o.Mirror}
	r, err := w.ship(ctx, opOpen, request{Terms: &o.Terms, Shipment: o.First})
	if err != nil {
		err = l.fail(ctx, err)
		p.stop()
		return nil, err
	}
	w.places, w.fenced = [][2]string{{r.Root, o.Root}, {r.Scratch, o.Scratch}}, r.Fenced
	return w, nil
}

func (w *Workspace) ship(ctx context.Context, op string, req request) (reply, error) {
	return w.link.call(ctx, exchange{op: op, request: req, send: func(pack io.Writer) error { return w.mirror.Pack(ctx, req.Shipment, pack) }})
}

// here returns the path that stands for one of the host's, so that the rules can judge it.
func (w *Workspace) here(path string) string {
	for _, place := range w.places {
		if rest, ok := strings.CutPrefix(path, place[0]); ok && (rest == "" || rest[0] == '/' || rest[0] == '\\') {
			return filepath.Join(place[1], rest)
		}
	}
	return filepath.Clean(path)
}

// absorb brings in what a call has changed: by its delta if that will do, else by
// [Workspace.Sync]. It returns the files in which conflicts have been marked since it last did.
func (w *Workspace) absorb(ctx context.Context, d worktree.Delta) (conflicts []string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.mirror.Put(d) {
		if err := w.sync(ctx); err != nil {
			return nil, err
		}
	}
	conflicts, w.conflicts = w.conflicts, nil
	return conflicts, nil
}

// Sync makes the files here and on the host alike. It goes on for a while after ctx has ended.
func (w *Workspace) Sync(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sync(ctx)
}

func (w *Workspace) sync(ctx context.Context) error {
	ctx, cancel := outlast(ctx)
	defer cancel()
	var back worktree.Shipment
	save := exchange{op: opSave, request: request{Shipment: worktree.Shipment{From: w.mirror.Agreed()}}}
	save.take = func(r reply, pack io.Reader) (err error) {
		w.leave(r.Omitted...)
		var conflicts []string
		back, conflicts, err = w.mirror.Absorb(ctx, r.Shipment, pack)
		w.conflicts = append(w.conflicts, conflicts...)
		return err
	}
	_, err := w.link.call(ctx, save)
	if err == nil && back.From != back.To {
		if _, err = w.ship(ctx, opLoad, request{Shipment: back}); err == nil {
			w.mirror.Delivered(back)
		}
	}
	return err
}

// leave notes paths whose changes do not come back. The workspace is locked.
func (w *Workspace) leave(paths ...string) {
	for _, path := range paths {
		if len(w.left) < maxLeft && !slices.Contains(w.left, path) {
			w.left = append(w.left, path)
		}
	}
}

// Left returns the nested repositories, and the files that tools have written where git takes none. They end with the runner.
func (w *Workspace) Left() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.left)
}

// Fenced reports whether the host can keep every command from writing its repository.
func (w *Workspace) Fenced() bool { return w.fenced }

// Lost returns why the runner is of no more use, if a call has found that.
func (w *Workspace) Lost() *Lost { return w.link.lost.Load() }

// Close ends the runner, with its processes and its files.
func (w *Workspace) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_, _ = w.link.call(ctx, exchange{op: opClose}) // failing that, the host does the same when its input ends
	w.link.stop()
}

// outlast returns a context that ends a while after ctx does.
func outlast(ctx context.Context) (context.Context, func()) {
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	undo := context.AfterFunc(ctx, func() {
		time.AfterFunc(grace, func() { cancel(errors.New("the runner did not answer in time after a stop")) })
	})
	return longer, func() { undo(); cancel(nil) }
}
