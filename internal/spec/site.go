package spec

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/internal/workspace"
)

const maxModule = 256 << 20

// A site reads the files that one definition names, and remembers which.
type site struct {
	origin
	stamps []stamp
}

// A stamp is a file as it was when it was read.
type stamp struct {
	path    string
	info    fs.FileInfo // nil if there was none
	settled bool
}

func (s stamp) stale() bool {
	info, err := os.Stat(s.path)
	if err != nil || s.info == nil {
		return err == nil || s.info != nil
	}
	return !s.settled || !sameFile(info, s.info)
}

// stale reports whether a file that the definition names may have changed.
func (e *entry) stale() bool { return e != nil && slices.ContainsFunc(e.stamps, stamp.stale) }

// near returns a path that is written in file, relative to it, as a path from where file's is.
func near(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

// locate returns the absolute path of a file that the definition names.
func (s *site) locate(name string) string {
	path := near(s.source, name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.from.Project, path)
	}
	return path
}

// read returns a file that the definition names. A project's cannot name one outside it.
func (s *site) read(name string, limit int) ([]byte, error) {
	if s.kind == System {
		return builtins.ReadFile(filepath.ToSlash(near(s.embedded, name)))
	}
	f, err := s.find(s.locate(name))
	var buffer bytes.Buffer
	if err == nil {
		err = f.read(&buffer, limit)
	}
	return buffer.Bytes(), withoutPath(err)
}

func (s *site) find(path string) (f *file, err error) {
	if s.kind == Extension && s.from.Fetch != nil {
		s.from.Fetch(path)
	}
	f = &file{info: s.stamp(path)}
	if f.info == nil {
		return nil, fs.ErrNotExist
	}
	if f.path, err = realPath(path); err != nil || s.kind != Extension {
		return f, err
	}
	if project, _ := realPath(s.from.Project); !workspace.Within(project, f.path) {
		return nil, errors.New("it is outside the project; copy it in")
	}
	return f, nil
}

// stamp notes that the definition depends on a file, and returns nil if there is none.
func (s *site) stamp(path string) fs.FileInfo {
	info, err := os.Stat(path)
	s.stamps = append(s.stamps, stamp{path, info, err == nil && isSettled(info)})
	return info
}

func withoutPath(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause.Err
	}
	return err
}

// schema returns the schema that n holds, or names the file of.
func (s *site) schema(n *node) (json.RawMessage, *Error) {
	var schema *Schema
	var err *Error
	switch text := bytes.TrimSpace([]byte(n.text)); {
	case n.shape == table:
		if schema, err = compile(n); err != nil {
			return nil, errorAt(err.Line, "bad schema: %s", err.Message)
		}
	case n.shape != scalar || n.typed:
		return nil, n.want("a JSON Schema, or the path of a file that holds one")
	case bytes.HasPrefix(text, []byte("{")):
		if schema, err = parseSchema(text); err != nil {
			return nil, errorAt(n.line, "bad schema: %s", err.Message)
		}
	default:
		data, unread := s.read(string(text), maxFile)
		if unread != nil {
			return nil, errorAt(n.line, "the schema %s cannot be read: %v", near(s.source, string(text)), unread)
		}
		if schema, err = parseSchema(data); err != nil {
			return nil, errorAt(n.line, "bad schema: %s:%d: %s", near(s.source, string(text)), err.Line, err.Message)
		}
	}
	return schema.json(), nil
}

// A Claim is what a project's definition asks for that takes the user's trust.
type Claim struct {
	Source string   `json:"source"`
	Asks   []string `json:"asks"`
	Digest string   `json:"-"` // of the definition, and of the programs that it names
}

// claim returns a claim, bound to the contents, and whether it is granted.
func (s *site) claim(asks []string, contents [][]byte) (*Claim, bool) {
	if s.kind != Extension || len(asks) == 0 {
		return nil, true
	}
	hash := sha256.New()
	for _, content := range append(contents, []byte(s.source)) {
		fmt.Fprintln(hash, len(content))
		hash.Write(content)
	}
	c := &Claim{Source: s.source, Asks: asks, Digest: fmt.Sprintf("%x", hash.Sum(nil))}
	return c, s.from.Trusted != nil && s.from.Trusted(c.Digest)
}

// Script returns the program or script under dir that a command starts: the
// first of its words that is a file there. It returns "" if none is.
func Script(command []string, dir string) string {
	root, _ := realPath(dir) // if this fails, so does following a path in it
	for _, path := range command {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		target, _ := realPath(path)
		if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() && workspace.Within(dir, path) && workspace.Within(root, target) {
			return path
		}
	}
	return ""
}
