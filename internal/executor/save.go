package executor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// SaveOutput writes data to a new file in the session's scratch directory, where every agent may
// read it, and returns the file's path. The file is named after name, which may come from anyone.
func (a *Agent) SaveOutput(name string, data []byte) (string, error) {
	dir := a.Runtime.Sites.Scratch
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	extension := filepath.Ext(name)
	pattern := fmt.Sprintf("%.30s-*.%.10s", plainName(strings.TrimSuffix(name, extension)), plainName(extension))
	f, err := os.CreateTemp(dir, strings.TrimSuffix(pattern, "."))
	if err != nil {
		return "", err
	}
	_, err = f.Write(data)
	return filepath.ToSlash(f.Name()), errors.Join(err, f.Close())
}

// plainName joins the runs of letters and digits in name with hyphens.
func plainName(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "-")
}
