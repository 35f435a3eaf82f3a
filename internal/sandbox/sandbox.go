// Package sandbox restricts what an agent's commands can read, write and connect to.
//
// For each command, a [Policy] computes a view: the list of paths that are
// hidden, read-only or writable. One of three backends then enforces that view:
// bubblewrap or Landlock on Linux, and sandbox-exec on macOS.
package sandbox

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/netaddr"
	"github.com/cadre/cadre/internal/process"
)

const separator = string(filepath.Separator)

// Options adjust what sandboxed commands can see.
type Options struct {
	// Read lists paths that are readable even inside a hidden directory. They may start with ~.
	Read []string
	// Scratch is the directory with the session's long outputs. It is readable.
	Scratch string
	// Hide lists the directories with cadre's state and settings. They are hidden, except for Scratch.
	Hide []string
	// Sockets lists directories whose Unix sockets commands may connect to. The directories need
	// not exist yet. Landlock does not support this.
	Sockets []string
	// Network is how the proxy reaches other hosts. The default is the system's network, with the
	// proxy settings in the environment of commands.
	Network *netaddr.Network
	// NoForwarding keeps the ports of background commands from being forwarded to the host.
	NoForwarding bool
	// ReservedPorts, if set, returns the host's ports to which no port is ever forwarded.
	ReservedPorts func() []uint16
}

// A Sandbox restricts the commands of one tree of agents, in any number of workspaces. The
// commands share the sandbox's temp directories. Those that can write the same workspace also
// share a loopback network.
type Sandbox struct {
	env           []string
	options       Options
	keep          string         // see KeepTempIn
	readOnlyPaths func() wrapper // returns nil if the system cannot enforce read-only paths
	loopbacks     loopbacks
	searches      sync.Map // see repositoriesIn

	once        sync.Once
	started     atomic.Bool // set once a backend has been chosen
	chosen      backend     // nil if no backend works on this system
	description string
	dir         string // contains the build caches, and is removed by Close
	temps       string // contains the temp directories
}

// A backend is one system's mechanism for restricting commands.
type backend interface {
	// writes reports whether commands can write to a workspace while parts of it stay protected.
	writes() bool
	// mounts reports whether the backend can show a directory at another path.
	mounts() bool
	// fits reports whether the backend can enforce all of a policy's rules.
	fits(*Policy) bool
	// newLoopback returns a network for commands, or nil if they can have none.
	newLoopback() (*loopback, error)
	// launcher returns a new launcher for one agent's sandboxed commands, which see the given network.
	launcher(*loopback) *process.Launcher
	restrictTo(process.Program, *view) (process.Program, error)
	close()
}

// A wrapper returns a program that runs the given program with the file system restricted to a view.
type wrapper func(process.Program, *view) process.Program

// New returns a sandbox for commands whose environment is env. It starts no process and creates no
// file until a method needs to know which backend works.
func New(env []string, o Options) *Sandbox {
	if o.Network == nil {
		o.Network = netaddr.System(func(name string) string { return files.Getenv(env, name) })
	}
	s := &Sandbox{env: slices.Clone(env), options: o}
	s.readOnlyPaths = sync.OnceValue(s.findReadOnlyWrapper)
	return s
}

// KeepTempIn puts the sandbox's temp directories in dir, which must exist, and leaves them there
// when s is closed. It must be called before any other use of s.
func (s *Sandbox) KeepTempIn(dir string) { s.keep = dir }

// Options returns the options that s was created with.
func (s *Sandbox) Options() Options { return s.options }

// Supports reports whether this system can sandbox commands in a workspace that is writable, or
// read-only if writable is false.
func (s *Sandbox) Supports(writable bool) bool {
	b := s.backend()
	return b != nil && (!writable || b.writes())
}

// SupportsReadOnlyPaths reports whether this system can enforce [Policy.ReadOnly] for commands
// that run outside the sandbox.
func (s *Sandbox) SupportsReadOnlyPaths() bool { return s.readOnlyPaths() != nil }

// String names the backend in use, and says why a better one is not available.
func (s *Sandbox) String() string {
	s.backend()
	return s.description
}

// Close removes the build caches, and the temp directories unless KeepTempIn was called. Close all
// shells first.
func (s *Sandbox) Close() {
	s.once.Do(func() { s.description = "none: it is closed" })
	if s.chosen != nil {
		s.loopbacks.closeUnused()
		s.chosen.close()
		discard(s.dir)
	}
}

func (s *Sandbox) backend() backend {
	s.once.Do(func() {
		if err := s.createDirs(); err != nil {
			s.description = fmt.Sprintf("none: %v; set TMPDIR to a folder that you can write", err)
		} else {
			s.chosen, s.description = s.findBackend()
		}
		if s.chosen == nil && s.dir != "" {
			discard(s.dir)
		}
		s.started.Store(s.chosen != nil)
	})
	return s.chosen
}

func (s *Sandbox) createDirs() error {
	parent, err := filepath.EvalSymlinks(cmp.Or(files.Getenv(s.env, "TMPDIR"), os.TempDir()))
	if err == nil {
		parent, err = filepath.Abs(parent)
	}
	if err == nil {
		s.dir, err = os.MkdirTemp(parent, "cadre-sandbox-")
	}
	if err == nil {
		s.temps, err = filepath.EvalSymlinks(cmp.Or(s.keep, s.dir))
	}
	if err != nil {
		return err
	}
	for _, name := range tempDirs {
		if err := os.MkdirAll(filepath.Join(s.temps, name), 0o700); err != nil {
			return err
		}
	}
	return cmp.Or(os.Mkdir(cacheIn(s.dir, false), 0o700), os.Mkdir(cacheIn(s.dir, true), 0o700))
}

// tempDirs maps the system's temp directories to the names of the sandbox's own.
var tempDirs = map[string]string{"/tmp": "tmp", "/var/tmp": "var-tmp", "/dev/shm": "shm"}

func tempIn(dir string) string { return filepath.Join(dir, tempDirs["/tmp"]) }

// cacheIn returns the directory for build caches. A cache contains code that will be run, so
// commands never share one with the user, and read-only agents never share one with agents that
// can write.
func cacheIn(dir string, writable bool) string {
	if writable {
		return filepath.Join(dir, "edit")
	}
	return filepath.Join(dir, "readonly")
}

// restrictTo returns the program that runs p in the sandbox, with the view v.
func (s *Sandbox) restrictTo(p process.Program, v *view) (process.Program, error) {
	if _, err := v.policy.network.open(v.policy); err != nil {
		return p, err
	}
	w := v.ws
	p.Env = append(v.policy.network.environ(p.Env), "TMPDIR="+v.temp, "GOCACHE="+v.cache+"/go", "CCACHE_DIR="+v.cache+"/ccache", "GOLANGCI_LINT_CACHE="+v.cache+"/golangci")
	own := fmt.Sprintf("%s/%x", v.cache, crc32.ChecksumIEEE([]byte(w.Root())))
	if p.Env = append(p.Env, toolchainEnv(v, own)...); !v.policy.Writable {
		p.Env = append(p.Env, "CARGO_TARGET_DIR="+own+"/target", "PYTEST_ADDOPTS=-o cache_dir="+own+"/pytest "+w.Getenv("PYTEST_ADDOPTS"))
	}
	return s.backend().restrictTo(p, v)
}

// withOwnCaches points p's caches at the sandbox's cache directory. It is for backends that cannot
// mount empty cache directories in the home directory.
func withOwnCaches(p process.Program, v *view) process.Program {
	p.Env = append(p.Env, "XDG_CACHE_HOME="+v.cache, "npm_config_cache="+v.cache+"/npm")
	return p
}

// discard removes one of the sandbox's own directories. It ignores errors, because the caller
// could do nothing about them.
func discard(dir string) { _ = files.RemoveAll(dir) }
