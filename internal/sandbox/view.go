package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/files"
)

// An access says what a sandboxed command may do at and under a path.
type access int

const (
	hidden     access = iota // the host's files are not visible, and nothing can be written
	denied                   // like hidden, but because of a deny rule or the list of credentials
	disposable               // an empty cache or lock directory, whose contents are deleted when the command ends
	readable
	writable
)

// A view is the file system as one command sees it. It is computed again for each command, and
// every backend enforces the same view.
type view struct {
	policy      *Policy
	ws          *files.Workspace
	temp, cache string
	sockets     []string // directories whose Unix sockets the command may connect to

	// backing maps the system's temp directories to the sandbox's own, which are mounted in their place.
	backing map[string]string

	// copies maps entries of paths to the copies of package caches that are mounted in their place.
	copies map[string]string

	// paths maps resolved paths to their access. For any file, the innermost entry that contains it applies.
	paths map[string]access
	// aliases maps the paths of symlinks to the entries of paths that they lead to.
	aliases map[string]string
	// pinned lists symlinks that must not be changed or removed.
	pinned []string
	// missing lists the entries of paths that do not exist, and must not be created.
	missing []string
	// transient lists the entries of paths that are other programs' sockets, and may vanish at any time.
	transient []string
}

// privateDirs lists the directories with the private files of users and other programs. They are
// hidden by default.
const privateDirs = "~ /home /root /Users /dev /dev/shm /run /var/run /tmp /var/tmp /var/folders $TMPDIR $XDG_RUNTIME_DIR"

func (p *Policy) view() *view {
	s, w := p.Sandbox, p.Workspace
	v := &view{
		policy: p, ws: w, temp: tempIn(s.temps), cache: cacheIn(s.dir, p.Writable),
		paths: map[string]access{}, aliases: map[string]string{},
	}
	v.set(hidden, expand(w.Env(), privateDirs)...)
	v.set(hidden, s.options.Hide...)
	v.paths[separator], v.paths[s.dir] = readable, hidden
	if home := v.find("~"); home != w.Home() && home != "" {
		v.aliases[filepath.Clean(w.Home())] = home
	}
	v.set(readable, p.ReadOnly...)
	v.hideCheckouts()
	v.allowRead(toolchains(w)...)
	v.allowRead(repository(w)...)
	v.set(readable, s.options.Scratch)
	if p.Home != nil {
		v.allowRead(p.Home.Readable...)
	}
	v.addWorkspace(s.options.Read)
	if p.Writable {
		v.set(writable, p.BuildCache)
	}
	for _, dir := range s.options.Sockets {
		if path := v.find(dir); path != "" {
			v.set(readable, dir)
			v.sockets = append(v.sockets, path)
		}
	}
	v.paths[v.temp], v.paths[v.cache] = writable, writable
	for _, path := range expand(w.Env(), credentials) {
		if path = v.find(path); path != "" && v.at(path) >= readable && !v.lists(path) {
			v.paths[path] = denied
		}
	}
	if w.Limits().Guard != nil {
		v.applyRules(w.Limits().Guard)
	}
	if p.Writable {
		for _, path := range gitDirs(w, s.repositoriesIn(w)) {
			v.protect(path)
		}
	}
	return v
}

// readOnlyPathsView returns the view of a command outside the sandbox, in which everything is
// writable except p.ReadOnly.
func (p *Policy) readOnlyPathsView() *view {
	w := p.Workspace
	v := &view{policy: p, ws: w, paths: map[string]access{separator: writable}, aliases: map[string]string{}}
	v.set(readable, p.ReadOnly...)
	if v.at(w.Root()) != writable && !v.lists(w.Root()) {
		v.paths[w.Root()] = writable
	}
	return v
}

// addWorkspace adds the workspace to v, and the paths that the user has asked to be readable.
func (v *view) addWorkspace(read []string) {
	v.set(readable, read...)
	root := v.ws.Root()
	if !files.Within(root, v.find("~")) {
		// A toolchain inside the project, such as its .venv, gets the same access as the project.
		outside := v.policy.readOnlyPathsView()
		maps.DeleteFunc(v.paths, func(path string, a access) bool {
			return a == readable && files.Within(root, path) && !outside.lists(path)
		})
	}
	if v.paths[root] = readable; v.policy.Writable {
		v.paths[root] = writable
	}
}

// find returns path with symlinks resolved, or "" if it does not exist.
func (v *view) find(path string) string {
	if path == "" {
		return ""
	}
	if path, err := v.ws.ResolveHost(path); err == nil && files.Exists(path) {
		return path
	}
	return ""
}

func (v *view) set(a access, paths ...string) {
	for _, name := range paths {
		path := v.find(name)
		if path == "" {
			continue
		}
		v.paths[path] = a
		if rest, ok := strings.CutPrefix(name, "~"); ok {
			name = v.ws.Home() + rest
		}
		if rest, ok := files.CutDir(v.ws.Home(), name); ok {
			name = v.find("~") + separator + rest
		}
		if name = filepath.Clean(name); a == readable && name != path && filepath.IsAbs(name) {
			v.aliases[name] = path
		}
	}
}

// allowRead makes paths readable, except for a path that v explicitly hides, such as the home
// directory itself.
func (v *view) allowRead(paths ...string) {
	for _, name := range paths {
		if path := v.find(name); path != "" && (!v.lists(path) || v.paths[path] == readable) {
			v.set(readable, name)
		}
	}
}

func (v *view) lists(path string) bool {
	_, ok := v.paths[path]
	return ok
}

// nearestListed returns the innermost entry of v.paths that is path or contains path.
func (v *view) nearestListed(path string) string {
	for !v.lists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}

func (v *view) at(path string) access { return v.paths[v.nearestListed(path)] }

// applyRules applies a guard's rules to the files that exist now.
func (v *view) applyRules(g files.Guard) {
	frozen := g.Protected()
	for _, root := range g.Roots() {
		if g.Frozen(root) {
			frozen = append(slices.Clip(frozen), root)
		}
		if root = v.find(root); root == "" {
			continue
		}
		if root == v.ws.Root() && g.ReadRules() != "" {
			// A rule that matches at any depth also applies to the rest of the repository, which
			// commands can read.
			if dirs := repository(v.ws); len(dirs) > 0 {
				root = dirs[0]
			}
		}
		for _, start := range append(v.listedUnder(root), root) {
			if v.at(start) >= readable {
				frozen = slices.Concat(frozen, v.search(g, start))
			}
		}
	}
	for _, path := range frozen {
		v.protect(path)
	}
}

func (v *view) listedUnder(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.paths)), func(path string) bool { return path == dir || !files.Within(dir, path) })
}

// search walks start, denies the hidden files that it finds, and returns the files that must not
// be written. It skips other entries of v.paths. It also skips symlinks, because rules apply to
// their targets.
func (v *view) search(g files.Guard, start string) (frozen []string) {
	if v.ws.HiddenOrInHidden(start) {
		v.deny(start)
		return nil
	}
	canWrite := v.at(start) == writable
	_ = filepath.WalkDir(start, func(path string, d fs.DirEntry, err error) error {
		switch {
		case d == nil || d.Type() == fs.ModeSymlink:
			return nil
		case path != start && v.lists(path), path == "/proc", path == "/sys":
		case err != nil, g.Hidden(path): // a command could make an unreadable directory readable, and its contents have not been checked
			v.deny(path)
		default:
			if canWrite && g.Frozen(path) {
				frozen = append(frozen, path)
			}
			return nil
		}
		if d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return frozen
}

func (v *view) deny(path string) {
	maps.DeleteFunc(v.paths, func(inner string, _ access) bool { return files.Within(path, inner) })
	v.paths[path] = denied
}

// protect keeps commands from creating or changing path, and from changing the symlinks that lead to it.
func (v *view) protect(path string) {
	for range files.MaxLinks {
		path = filepath.Clean(path)
		at := firstNonDir(path)
		target, err := os.Readlink(at)
		if err == nil {
			if v.at(at) == writable && !slices.Contains(v.pinned, at) {
				v.pinned = append(v.pinned, at)
			}
			path = files.JoinStored(filepath.Dir(at), target) + path[len(at):]
			continue
		}
		if v.at(at) == writable {
			if v.paths[at] = readable; !files.Exists(at) || files.IsPlaceholder(at) {
				v.missing = append(v.missing, at)
			}
		}
		return
	}
}

// firstNonDir returns path up to and including its first element that is missing, a placeholder,
// or not a directory.
func firstNonDir(path string) string {
	for _, at := range slices.Backward(files.PathAndParents(path)) {
		if info, err := os.Lstat(at); err != nil || !info.IsDir() || files.IsPlaceholder(at) {
			return at
		}
	}
	return path
}

// simplify drops the entries of v.paths that have no effect, and returns the rest with parents
// before children. It adds an entry for each writable directory above a protected path, because
// renaming such a directory would remove the protection.
func (v *view) simplify() []string {
	for _, path := range slices.Sorted(maps.Keys(v.paths))[1:] {
		a, outer := v.paths[path], v.at(filepath.Dir(path))
		if a == outer && a != hidden && v.copies[path] == "" || a == denied && outer == hidden {
			delete(v.paths, path)
		}
	}
	for _, path := range slices.Concat(slices.Collect(maps.Keys(v.paths)), v.pinned) {
		outer := v.nearestListed(filepath.Dir(path))
		for dir := filepath.Dir(path); v.paths[outer] == writable && outer != separator && dir != outer; dir = filepath.Dir(dir) {
			v.paths[dir] = writable
		}
	}
	return slices.Sorted(maps.Keys(v.paths))
}

// hideCheckouts hides the redirected checkouts, so that a command that is not redirected fails
// instead of working on the wrong files. Entries of v.paths inside a checkout are kept.
func (v *view) hideCheckouts() {
	for _, dir := range v.ws.Limits().Redirect.LocalCheckouts() {
		v.paths[dir] = hidden
	}
}

// withoutCheckouts hides the redirected checkouts from a command outside the sandbox, but leaves
// the toolchains inside them readable.
func (v *view) withoutCheckouts() *view {
	if v.ws.Limits().Redirect == nil {
		return v
	}
	v.hideCheckouts()
	for _, name := range toolchains(v.ws) {
		if path := v.find(name); path != "" && v.at(path) == hidden {
			v.allowRead(path)
		}
	}
	return v
}
