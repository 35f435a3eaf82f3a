package git_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/git"
)

// unpacked is a repository with a changed file, next to the program ~/mark, which creates the file ~/ran.
type unpacked struct {
	t         *testing.T
	home, dir string
	env       []string
}

func unpack(t *testing.T, setup string) unpacked {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the repositories are set up with sh")
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	u := unpacked{t, home, home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}}
	u.sh(`printf '#!/bin/sh\ntouch ~/ran\n' >mark; chmod +x mark
		git config --global user.name Pat; git config --global user.email pat@example.com; git init -q repo`)
	u.dir = filepath.Join(home, "repo")
	u.sh(`mkdir src; echo 1 >a; echo 1 >b; echo 'a filter=x diff=x merge=x' >.gitattributes; git add .; git commit -qm first
		echo 2 >a; touch -t 200001010000 a b; ` + setup + "; rm -f ~/ran")
	u.sh("cd; tar cf archive repo; mv repo original; tar xf archive")
	return u
}

func (u unpacked) sh(script string) {
	u.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = u.dir, u.env
	if out, err := cmd.CombinedOutput(); err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (u unpacked) ran() bool {
	_, err := os.Stat(filepath.Join(u.home, "ran"))
	return err == nil
}

func (u unpacked) check() error {
	return git.CheckReading(u.t.Context(), filepath.Join(u.dir, "src"), u.env)
}

const (
	readEverything = "cd src; git status || :; git diff || :; git log -p || :"
	withSubmodule  = "git init -q lib; cp b lib; git -C lib add b; git -C lib commit -qm x; git add lib 2>/dev/null; "
)

func TestReadingIsRefusedWhereGitWouldRunAProgram(t *testing.T) {
	for name, setup := range map[string]string{
		"monitor":       "git config core.fsmonitor ~/mark",
		"filter":        "git config filter.x.clean ~/mark",
		"external diff": "git config diff.external ~/mark",
		"diff driver":   "git config diff.x.command ~/mark",
		"textconv":      "git config diff.x.textconv ~/mark",
		"include":       "git config -f more core.fsmonitor ~/mark; git config include.path ../more",
		"worktree":      "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor ~/mark",
		"hook":          "cp ~/mark .git/hooks/post-index-change",
		"hooks path":    "mkdir hooks; cp ~/mark hooks/post-index-change; git config core.hooksPath hooks",
		"submodule":     withSubmodule + "git -C lib config core.fsmonitor ~/mark",
		"trusts itself": `git config safe.directory "$PWD"; git config --global safe.directory '*'; git config core.fsmonitor ~/mark`,
		"partial clone": `git config remote.o.url ~/none; git config remote.o.promisor true; git config remote.o.uploadpack ~/mark
			rm -f .git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|')`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := unpack(t, setup)
			if err := u.check(); err == nil || !strings.Contains(err.Error(), "safe.directory '"+u.dir) || u.ran() {
				t.Errorf("got %v, and the program ran: %v", err, u.ran())
			}
			if u.sh(readEverything); !u.ran() {
				t.Error("git does not run the program")
			}
			if u.sh(`git config --global --add safe.directory "$PWD"`); u.check() != nil {
				t.Errorf("after the user trusts the repository: %v", u.check())
			}
		})
	}
}

func TestReadingIsRefusedWhereGitWouldReadAnotherFolder(t *testing.T) {
	if err := unpack(t, "git config core.worktree ~").check(); err == nil {
		t.Error("git may show the files of the home folder")
	}
}

func TestReadingIsAllowedInOrdinaryRepositories(t *testing.T) {
	for name, setup := range map[string]string{
		"plain":     "git config pull.rebase true; cp ~/mark .git/hooks/pre-commit",
		"unused":    "git config core.pager ~/mark; git config pager.log ~/mark; git config core.sshCommand ~/mark; git config merge.x.driver ~/mark",
		"user's":    "git config --global diff.x.textconv cat",
		"submodule": "git clone -q . ~/lib; git -c protocol.file.allow=always submodule -q add ~/lib lib",
		"nested":    "git init -q lib; git -C lib config core.fsmonitor ~/mark",
		"none":      "rm -rf .git",
		"git-lfs":   "git lfs install --local; git lfs track b",
		"git-crypt": `"$(command -v git-crypt)" init; echo 'b filter=git-crypt diff=git-crypt' >>.gitattributes`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(name); err != nil && strings.HasPrefix(name, "git-") && os.Getenv("CI") == "" {
				t.Skip("needs " + name)
			}
			u := unpack(t, setup)
			err := u.check()
			if u.sh(readEverything); err != nil || u.ran() {
				t.Errorf("got %v, and the program ran: %v", err, u.ran())
			}
		})
	}
}

func TestOwnCommandsRunNoUntrustedProgram(t *testing.T) {
	open := func(u unpacked) (git.Command, error) {
		return git.New(u.dir, u.env).WithoutUntrustedPrograms(t.Context(), u.dir+"/.git", u.dir+"/.git")
	}
	for name, setup := range map[string]string{
		"clean":        "git config filter.x.clean ~/mark",
		"process":      "git config filter.x.process ~/mark",
		"monitor":      "git config filter.x.clean ~/mark; git config core.fsmonitor ~/mark",
		"known file":   "mkdir ~/lib lib; echo >~/lib/f; ln ~/lib/f lib; git add lib; mv lib ~/kept; ln -s ~/kept lib; git config filter.x.clean ~/mark",
		"capitals":     `printf '[FILTER "x"]\nCLEAN = ~/mark\n' >>.git/config`,
		"worktree":     "git config extensions.worktreeConfig true; git config --worktree filter.x.clean ~/mark",
		"odd name":     "git config filter.x=y.clean ~/mark; echo 'a filter=x=y' >.gitattributes",
		"other branch": "git config -f more filter.x.clean ~/mark; git config includeIf.onbranch:other.path ../more",
	} {
		u := unpack(t, setup)
		c, err := open(u)
		if u.sh("git symbolic-ref HEAD refs/heads/other"); err == nil {
			err = c.Run(t.Context(), "add", "a")
		}
		if err == nil || !strings.Contains(err.Error(), "safe.directory") || strings.Contains(err.Error(), "printenv") || u.ran() {
			t.Errorf("%s: got %v, and the program ran: %v", name, err, u.ran())
		}
	}

	u := unpack(t, "git commit -qam ours; git branch ours; git checkout -q HEAD~; echo 3 >a; git commit -qam theirs; git config merge.x.driver ~/mark")
	c, err := open(u)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := c.Text(t.Context(), "merge-tree", "--write-tree", "ours", "HEAD")
	merged, _ := c.Text(t.Context(), "cat-file", "blob", strings.Fields(tree)[0]+":a")
	if !git.IsExit1(err) || !strings.Contains(merged, "2\n=======\n3\n") || u.ran() {
		t.Errorf("the merge gave %q and %v, and the driver ran: %v", merged, err, u.ran())
	}
}

func TestOwnCommandsRunAFilterWhereTheUserHasUsedGit(t *testing.T) {
	u := unpack(t, "git config filter.x.clean '~/mark; cat'")
	u.sh("git status; rm -f ~/ran")
	c, err := git.New(u.dir, u.env).WithoutUntrustedPrograms(t.Context(), u.dir+"/.git", u.dir+"/.git")
	if err == nil {
		err = c.Run(t.Context(), "add", "a")
	}
	if err != nil || !u.ran() {
		t.Errorf("got %v, and the filter ran: %v", err, u.ran())
	}
}

func TestOpeningAnOrdinaryRepositoryStartsNoProcess(t *testing.T) {
	u := unpack(t, "git remote add origin https://example.com/app.git; git config branch.main.merge refs/heads/main")
	t.Setenv("PATH", "") // so that starting git fails
	if _, err := git.New(u.dir, u.env).WithoutUntrustedPrograms(t.Context(), u.dir+"/.git", u.dir+"/.git"); err != nil {
		t.Error(err)
	}
}
