package wasm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/sysfs"

	"github.com/cadre/cadre/internal/workspace"
)

var (
	errSlow   = fmt.Errorf("it ran for over %.0f s", maxTime.Seconds())
	errWordy  = fmt.Errorf("it wrote over %d MiB of output", maxOutput>>20)
	errExited = errors.New("it exited without an answer")
)

// An instance is a module's process. It is a coroutine: it runs only within
// resume, until it wants more input or leave to write a file.
type instance struct {
	next  func() (string, bool)
	stop  func()
	yield func(path string) bool // with "", for input
	ctx   context.Context
	abort context.CancelCauseFunc
	ended bool
	crash error

	stdin          bytes.Reader
	stdout, stderr output
	files          files
	left           time.Duration // of the call's time
	room           int           // for the call's output
}

func newInstance(r wazero.Runtime, compiled wazero.CompiledModule, g grants) *instance {
	in := new(instance)
	in.stdout.in, in.stderr.in = in, in
	in.files = files{grants: g, ask: func(path string) bool { return in.yield(path) }}
	in.ctx, in.abort = context.WithCancelCause(context.Background())
	config := wazero.NewModuleConfig().WithName("").WithArgs("plugin").
		WithStdin(in).WithStdout(&in.stdout).WithStderr(&in.stderr).
		WithSysWalltime().WithSysNanotime().WithNanosleep(in.sleep).WithRandSource(rand.Reader).
		WithFSConfig(wazero.NewFSConfig().(sysfs.FSConfig).WithSysFSMount(&in.files, "/"))
	in.next, in.stop = iter.Pull(func(yield func(string) bool) {
		in.yield = yield
		m, err := r.InstantiateModule(experimental.WithMemoryAllocator(in.ctx, experimental.MemoryAllocatorFunc(newMemory)), compiled, config)
		if in.crash = err; err == nil {
			m.Close(in.ctx)
		}
	})
	return in
}

// begin gives a call its allowances.
func (in *instance) begin() {
	in.left, in.room = maxTime, maxOutput
	in.stderr.Reset()
	in.files.allowed, in.files.changed, in.files.refused = map[string]bool{}, map[string]bool{}, ""
}

// clocked runs the call's clock until done. It stands still at the gate, where a person may be deciding.
func (in *instance) clocked(ctx context.Context) (_ context.Context, done func()) {
	deadline := time.Now().Add(in.left)
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, errSlow)
	return ctx, func() { in.left = time.Until(deadline); cancel() }
}

// resume runs the module until it waits. It returns the path that the module
// would write, or else what it has answered.
func (in *instance) resume(ctx context.Context) (path string, answer []byte, err error) {
	ctx, done := in.clocked(ctx)
	defer done()
	if ctx.Err() != nil {
		return "", nil, context.Cause(ctx)
	}
	spare := context.AfterFunc(ctx, func() { in.abort(context.Cause(ctx)) })
	path, alive := in.next()
	in.ended = !alive
	switch {
	case !spare():
		return "", nil, context.Cause(ctx)
	case in.ctx.Err() != nil:
		return "", nil, context.Cause(in.ctx)
	case path != "":
		return path, nil, nil
	case in.ended && (in.crash != nil || in.stdout.Len() == 0):
		return "", nil, in.obituary()
	}
	return "", in.stdout.Next(in.stdout.Len()), nil
}

// obituary quotes standard error, which is where a module says that its memory ran out.
func (in *instance) obituary() error {
	cause, _, _ := strings.Cut(cmp.Or(in.crash, errExited).Error(), "\n") // a trap's stack follows
	return errors.New(strings.TrimSpace(cause + "\n" + workspace.Clip(in.stderr.String(), 1000)))
}

// kill unwinds the module, which closes its files.
func (in *instance) kill() {
	in.abort(nil)
	in.stop()
}

// Read is the module's standard input.
func (in *instance) Read(p []byte) (int, error) {
	if in.stdin.Len() == 0 && !in.yield("") {
		return 0, io.EOF
	}
	return in.stdin.Read(p)
}

func (in *instance) sleep(ns int64) {
	select {
	case <-time.After(time.Duration(ns)):
	case <-in.ctx.Done():
	}
}

// An output takes what a module prints, within the call's room.
type output struct {
	bytes.Buffer
	in *instance
}

func (o *output) Write(p []byte) (int, error) {
	if o.in.room -= len(p); o.in.room < 0 {
		o.in.abort(errWordy)
		return 0, errWordy
	}
	return o.Buffer.Write(p)
}
