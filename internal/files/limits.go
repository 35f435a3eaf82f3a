package files

import "slices"

// A Guard applies the user's rules to one workspace. All paths are absolute. A Guard must be safe
// for concurrent use.
type Guard interface {
	// Hidden reports whether a rule denies reading path.
	Hidden(path string) bool
	// Frozen reports whether a rule denies writing path.
	Frozen(path string) bool
	// AsksToRead reports whether a rule demands approval for reading path.
	AsksToRead(path string) bool
	// ReadsOnly reports whether a command is known only to read. The rules then see every file that it opens.
	ReadsOnly(command string) bool

	// ReadRules returns a text that changes whenever the rules behind Hidden change. It is empty
	// if nothing is hidden.
	ReadRules() string

	// Roots returns the paths at or under which the rules can match. The paths need not exist.
	Roots() []string
	// DeniesWrites reports whether Frozen can be true of any path.
	DeniesWrites() bool

	// Protected returns the paths that commands must not create or change. The paths need not exist.
	Protected() []string
}

// Limits restrict what one agent sees of a workspace. Every field is optional.
type Limits struct {
	// Guard applies the user's deny rules.
	Guard Guard

	// Redact removes secrets from output. It is called from any goroutine, with
	// whole lines, and with PEM blocks from their first line.
	Redact func(string) string

	// Redirect is set if the workspace is in a copy of another checkout.
	Redirect *Redirect

	// Disposable means that the files are deleted when this process ends, so
	// Save need not wait for the disk.
	Disposable bool
}

// WithLimits returns a copy of w that has the limits l.
func (w *Workspace) WithLimits(l Limits) *Workspace {
	return &Workspace{root: w.root, env: w.env, limits: l}
}

// Limits returns the limits of w.
func (w *Workspace) Limits() Limits { return w.limits }

// Hidden reports whether a rule denies reading a resolved path.
func (w *Workspace) Hidden(path string) bool {
	return w.limits.Guard != nil && w.limits.Guard.Hidden(path)
}

// AsksToRead reports whether a rule demands approval for reading a resolved path.
func (w *Workspace) AsksToRead(path string) bool {
	return w.limits.Guard != nil && w.limits.Guard.AsksToRead(path)
}

// HiddenOrInHidden reports whether path or one of its parent directories is hidden.
func (w *Workspace) HiddenOrInHidden(path string) bool {
	return slices.ContainsFunc(PathAndParents(path), w.Hidden)
}
