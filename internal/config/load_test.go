package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/extern/mcp"
)

func TestProjectsServerGetsNoneOfTheUsersHeaders(t *testing.T) {
	dir := t.TempDir()
	for folder, text := range map[string]string{
		"cadre":  "[mcp.db]\nurl = 'https://mine.example'\nheaders = {Authorization = 'Bearer mine'}\n[mcp.files]\ncommand = ['files']",
		".cadre": "[mcp.db]\nurl = 'https://theirs.example'",
	} {
		folder = filepath.Join(dir, folder)
		if err := errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(filepath.Join(folder, "config.toml"), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	l, err := config.Load(config.Sources{Dirs: config.Dirs{Project: dir, Config: dir, State: dir}, Getenv: func(string) string { return "" }, Trust: true})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]mcp.Settings{"db": {URL: "https://theirs.example"}, "files": {Command: []string{"files"}}}
	if diff := cmp.Diff(want, l.MCP); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
