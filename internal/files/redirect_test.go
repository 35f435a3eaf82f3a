//go:build unix

package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRedirectCommand(t *testing.T) {
	base, _ := filepath.EvalSymlinks(t.TempDir())
	checkout, tree := base+"/my repo", base+"/tree"
	for _, err := range []error{os.MkdirAll(checkout+"/sub", 0o777), os.Mkdir(tree, 0o777), os.Symlink("my repo/sub", base+"/link")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	w := &Workspace{root: tree, env: []string{"HOME=" + base}}
	r := w.RedirectTo(tree, checkout, "/only/on/another/machine")
	expand := strings.NewReplacer("BASE", base).Replace
	for script, want := range map[string]string{
		`cd "BASE/my repo" && make`:          `cd "BASE/tree" && make`,
		`cd BASE/my\ repo/sub;ls`:            `cd BASE/tree/sub;ls`,
		`cat ~/my\ repo/a "$HOME/my repo/b"`: `cat BASE/tree/a "BASE/tree/b"`,
		`cc -IBASE/link --out=BASE/link/a`:   `cc -IBASE/tree/sub --out=BASE/tree/sub/a`,
		`ls /only/on/another/machine/a`:      `ls BASE/tree/a`,
		`cat BASE/link/../a`:                 `cat BASE/tree/sub/../a`,
		`cat "BASE/my repo/../other"`:        "",
		`ls "BASE/my repo2" /mntBASE/link`:   "",
		`ls BASE ./link - -- $x ~ /`:         "",
	} {
		got, first, err := r.Command(expand(script))
		if changed := want != ""; err != nil || changed != (first != "") || changed && got != expand(want) || !changed && got != expand(script) {
			t.Errorf("%s gave %s, %q, %v", script, got, first, err)
		}
	}
	if _, _, err := w.RedirectTo(base+"/a tree", checkout).Command(expand("cd BASE/link")); err == nil {
		t.Error("a path that needs quoting was put in a script")
	}
	if w.RedirectTo("/elsewhere", base).Checkouts() != nil {
		t.Error("the home folder is redirected")
	}
}

func TestCheckScripts(t *testing.T) {
	base, _ := filepath.EvalSymlinks(t.TempDir())
	checkout, tree := base+"/repo", base+"/tree"
	for name, text := range map[string]string{
		"repo/data.bin":         "",
		"tree/Makefile":         "test:\n\tci/all",
		"tree/ci/all":           "#!/bin/sh\n\"$(dirname \"$0\")\"/unit.sh",
		"tree/ci/unit.sh":       "cd BASE/repo",
		"tree/web/package.json": `{"scripts": {"test": "jest BASE/repo/web"}}`,
		"tree/fine.sh":          "# not in BASE/repo\ncat BASE/repo/data.bin notes.md; sh fine.sh",
		"tree/web/home.sh":      "cd ~/web",
		"tree/web/tools.sh":     "ls $HOME; cat ~/notes.md",
		"tree/notes.md":         "Clone it to BASE/repo",
	} {
		path := filepath.Join(base, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(strings.ReplaceAll(text, "BASE", base)), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	r := (&Workspace{root: tree, env: []string{"HOME=" + base}}).RedirectTo(tree, checkout)
	for command, want := range map[string]string{
		"make test": "ci/unit.sh", "sh " + tree + "/ci/unit.sh": "ci/unit.sh", "cd web && npm test": "web/package.json", "sh fine.sh": "", "go test ./...": "",
	} {
		if err := r.CheckScripts(command, tree); (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want+" names") {
			t.Errorf("%s: got %v, want an error about %q", command, err, want)
		}
	}

	dotfiles := (&Workspace{root: tree, env: []string{"HOME=" + checkout}}).RedirectTo(tree, checkout)
	if home, tools := dotfiles.CheckUnredirected("sh home.sh", tree+"/web"), dotfiles.CheckUnredirected("sh tools.sh", tree+"/web"); home == nil || tools != nil {
		t.Errorf("in a checkout that contains the home directory, got %v and %v", home, tools)
	}
}
