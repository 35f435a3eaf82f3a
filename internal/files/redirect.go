package files

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Redirect makes the paths in a checkout lead to a copy of that checkout, such as an isolated
// agent's worktree. Without it, an absolute path in a task or in a verify command would lead to
// the user's files, and the tests would run on the wrong code.
//
// File tools apply a Redirect when they resolve a path. Commands are redirected by a mount where
// the sandbox can make one. Elsewhere the sandbox hides the checkout, and callers check a
// command's text with [Redirect.Command].
//
// A nil Redirect changes nothing.
type Redirect struct {
	host         *Workspace // resolves paths without the redirect
	tree         string     // the top directory of the copy
	checkouts    []string   // the user's checkout first, then the worktrees of the agent's ancestors
	unredirected []string   // the checkouts that cannot be redirected

	// These are set by EnableMounts.
	gitDir, mountPoint string
	mu                 sync.Mutex // held while the git file is written
}

// RedirectTo returns a redirect from checkouts to tree, the directory that contains w. All paths
// must be resolved. A checkout that contains the home directory is not redirected, because the
// user's toolchains are there.
func (w *Workspace) RedirectTo(tree string, checkouts ...string) *Redirect {
	home, _ := w.ResolveHost("~")
	r := &Redirect{host: w, tree: tree}
	for _, dir := range checkouts {
		if Within(dir, home) || Within(dir, tree) {
			r.unredirected = append(r.unredirected, dir)
		} else {
			r.checkouts = append(r.checkouts, dir)
		}
	}
	return r
}

// CheckUnredirected returns an error if script names a path in a checkout that is not redirected,
// and the copy has that path too. The script would then test the user's files instead of the copy's.
// The same goes for the script files that it names, but only for their paths into dir, where it runs.
func (r *Redirect) CheckUnredirected(script, dir string) error {
	if r == nil || len(r.unredirected) == 0 {
		return nil
	}
	probe := &Redirect{host: r.host, tree: r.tree, checkouts: r.unredirected}
	if path := probe.firstCopiedPath(script, anyPath); path != "" {
		return fmt.Errorf("it names %s, which is in a checkout that contains your home folder, and so would not test the worktree; write it with relative paths", path)
	}
	// Any script may mention the home directory, or the settings in it.
	return probe.checkScripts(script, dir, func(inCopy string) bool { return inCopy != r.tree && Within(dir, inCopy) })
}

func anyPath(string) bool { return true }

// firstCopiedPath returns the first path in script that is in a checkout, and whose counterpart
// in the copy exists and counts. It returns "" if there is none.
func (r *Redirect) firstCopiedPath(script string, counts func(inCopy string) bool) string {
	for _, word := range r.words().FindAllString(script, -1) {
		path, ok := pathIn(word)
		if !ok {
			continue
		}
		if prefix, inCopy := r.split(path); prefix != "" {
			if inCopy += unquotePath(path[len(prefix):]); Exists(inCopy) && counts(filepath.Clean(inCopy)) {
				return path
			}
		}
	}
	return ""
}

// pathIn returns the end of a script's word that may be an absolute path.
func pathIn(word string) (path string, ok bool) {
	if strings.HasPrefix(word, "-") { // an option with its value, such as -I/usr/include
		word = word[max(0, strings.IndexByte(word, '/')):]
	}
	return word, strings.ContainsAny(word[:1], `/\~$`)
}

// Tree returns the top directory of the copy.
func (r *Redirect) Tree() string { return r.tree }

// Checkouts returns the directories whose paths lead to the copy.
func (r *Redirect) Checkouts() []string {
	if r == nil {
		return nil
	}
	return r.checkouts
}

// Path returns the path in the copy that an absolute path in a checkout stands for.
// It returns any other text unchanged.
func (r *Redirect) Path(path string) string {
	if len(r.Checkouts()) == 0 || !filepath.IsAbs(path) {
		return path
	}
	if prefix, inCopy := r.split(path); prefix != "" {
		return inCopy + path[len(prefix):]
	}
	return path
}

// split returns the shortest prefix of word that leads into a checkout, and the matching path in
// the copy. The word is a path as a shell script spells it.
func (r *Redirect) split(word string) (prefix, inCopy string) {
	for end := 1; end <= min(len(word), maxPath); end++ {
		if end < len(word) && word[end] != '/' && word[end] != filepath.Separator {
			continue
		}
		path, err := r.host.ResolveHost(unquotePath(word[:end]))
		if err != nil || !Exists(path) && !r.mayLeadToCheckout(path) {
			break
		}
		for _, dir := range r.checkouts {
			if rest, ok := CutDir(dir, path); ok {
				if climbsOut(word[end:], strings.Count(path, separator)-strings.Count(dir, separator)) {
					return "", ""
				}
				return word[:end], filepath.Join(r.tree, rest)
			}
		}
	}
	return "", ""
}

// mayLeadToCheckout reports whether path is a checkout or one of its parent directories. On a
// runner those need not exist.
func (r *Redirect) mayLeadToCheckout(path string) bool {
	return slices.ContainsFunc(r.checkouts, func(dir string) bool { return Within(path, dir) })
}

// climbsOut reports whether the relative path rest leaves a checkout, starting from a directory
// that is depth levels inside that checkout.
func climbsOut(rest string, depth int) bool {
	return !filepath.IsLocal(strings.Repeat("dir/", depth) + "." + rest)
}

// unquotePath rewrites $HOME and backslash escapes, so that Resolve understands a path from a shell script.
func unquotePath(word string) string {
	for _, home := range []string{"$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(word, home); ok {
			word = "~" + rest
		}
	}
	if separator == "/" {
		return strings.ReplaceAll(word, `\`, "")
	}
	return word
}

// Command returns script with each path in a checkout replaced by the matching path in the copy.
// It also returns the first path that it replaced. It cannot find paths that the script computes
// at run time.
func (r *Redirect) Command(script string) (redirected, first string, err error) {
	if len(r.Checkouts()) == 0 {
		return script, "", nil
	}
	redirected = r.words().ReplaceAllStringFunc(script, func(word string) string {
		path, ok := pathIn(word)
		if !ok {
			return word
		}
		prefix, inCopy := r.split(path)
		if prefix == "" {
			return word
		}
		if first == "" {
			first = prefix
		}
		if strings.ContainsAny(inCopy, shellDelimiters+`\$*?[]`) {
			err = fmt.Errorf("it names the checkout by the path %s, and would not test the worktree; write it with relative paths", prefix)
		}
		return strings.TrimSuffix(word, path) + inCopy + path[len(prefix):]
	})
	if err != nil {
		return script, first, err
	}
	return redirected, first, nil
}

// shellDelimiters are the characters that end a path in a script.
const shellDelimiters = " \t\r\n'\"`;&|()<>:=,"

// words returns a pattern that matches the words of a script. A directory name from the checkout's
// path is kept within one word, even if the name contains a space.
func (r *Redirect) words() *regexp.Regexp {
	var parts []string
	for name := range strings.SplitSeq(filepath.ToSlash(r.checkouts[0]), "/") {
		if strings.ContainsAny(name, shellDelimiters) {
			parts = append(parts, "/"+regexp.QuoteMeta(strings.ToValidUTF8(name, "")))
		}
	}
	parts = append(parts, `\\.`, "[^"+regexp.QuoteMeta(shellDelimiters)+"]")
	return regexp.MustCompile("(?:" + strings.Join(parts, "|") + ")+")
}

var jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })

// Arguments returns a tool call's JSON arguments with [Redirect.Path] applied to each string that
// is a path or a file URL. It is for programs that do not see the redirect, such as MCP servers
// and hooks.
func (r *Redirect) Arguments(args string) string {
	if r == nil {
		return args
	}
	return jsonString().ReplaceAllStringFunc(args, func(literal string) string {
		var text string
		if len(literal) > maxPath || json.Unmarshal([]byte(literal), &text) != nil || strings.Contains(text, "\n") {
			return literal
		}
		path := strings.TrimPrefix(text, "file://")
		inCopy := r.Path(path)
		if inCopy == path {
			return literal
		}
		quoted, _ := json.Marshal(strings.TrimSuffix(text, path) + inCopy) // a string always encodes
		return string(quoted)
	})
}
