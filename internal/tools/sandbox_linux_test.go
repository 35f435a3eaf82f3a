package tools_test

import (
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cadre/cadre/internal/sandbox"
	"github.com/cadre/cadre/internal/tools"
)

const sandboxHint = "the sandbox may have blocked this"

func TestEachShellFormHasJustItsModesEffects(t *testing.T) {
	forms := []string{
		`echo new >$T`,
		`: $(echo new >>$T)`,
		`cat <(echo new >$T)`,
		`echo new | tee $T`,
		`sed -i s/old/new/ $T`,
		`perl -e 'open F, ">", $ARGV[0]; print F "new"' $T`,
		`perl -e 'truncate $ARGV[0], 0' $T`,
		`ln -sf $T $TMPDIR/soft; echo new >$TMPDIR/soft`,
		`sh -c "setsid -w sh -c 'echo new >$T'"`,
		`git -c alias.w="!echo new >$T" w`,
		`echo new >/proc/self/root$T`,
		`find $T -delete`,
		`mv $T $TMPDIR/moved`,
		`chmod 700 $T`,
		`touch -d 2001-01-01 $T`,
	}
	inModes(t, func(t *testing.T, m mode) {
		t.Parallel()
		closed := fileMap{"f": "old", "notes/f": "old", ".cargo/bin/f": "old", "project/.git/f": "old", "project/.cadre/f": "old", "project/frozen/f": "old"}
		s := newSite(t, m.jail, closed)
		a := s.agent("project", m, rules{frozen: []string{"frozen/**"}})
		for _, form := range forms {
			s.put(fileMap{"project/f": "old"})
			want := s.state()
			a.sh(fmt.Sprintf("for T in %s/{%s,project/f}; do %s; done", s.home, strings.Join(slices.Sorted(maps.Keys(closed)), ","), form))
			got := s.state()
			if changed := got["project/f"] != want["project/f"]; changed != m.writable {
				t.Errorf("%s: the workspace changed: %v", form, changed)
			}
			delete(got, "project/f")
			delete(want, "project/f")
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s changed more:\n%s", form, diff)
			}
		}
	}, readonly, edit, landlock)
}

func TestWhatCommandsCanRead(t *testing.T) {
	hidden := []string{
		"diary", ".ssh/id", ".npmrc", ".git-credentials", ".config/git/credentials", ".cargo/credentials.toml", ".m2/settings.xml",
		"state/journal", "notes/cadre/config.toml", "project/.env", "project/a/b/.env", "notes/denied", "../temp/other",
	}
	shown := []string{".config/git/ignore", ".cargo/bin/tool", ".m2/repository/jar", "notes/n", "state/scratch/log", "project/a/b/f", "kept/rustup/f"}
	inModes(t, func(t *testing.T, m mode) {
		// A package cache is shown only if it existed when the sandbox started.
		s := newSite(t, m.jail, fileMap{".rustup": "-> kept/rustup", "project/link": "-> .env", ".m2/repository/jar": "shown\n"})
		for _, name := range hidden {
			s.put(fileMap{name: "secret\n"})
		}
		for _, name := range shown {
			s.put(fileMap{name: "shown\n"})
		}
		a := s.agent("project", m, rules{hidden: []string{"**/.env", "../notes/denied"}})
		a.prints(fmt.Sprintf("cat ~/{%s} link 2>/dev/null; ln .env hard 2>/dev/null && cat hard; true", strings.Join(hidden, ",")), "")
		a.prints(fmt.Sprintf("cat ~/{%s} ~/.rustup/f", strings.Join(shown, ",")), strings.Repeat("shown\n", len(shown)+1))
		a.prints("git config user.name; ls a", "t\nb\n")
		a.fails("cat ~/diary", sandboxHint)
		a.fails("cat .env", sandboxHint)
		if got := a.sh("cat nothing"); strings.Contains(got, sandboxHint) {
			t.Errorf("an ordinary failure gave %q", got)
		}
		s.put(fileMap{"project/later/.env": "secret"})
		a.fails("cat later/.env", "Permission denied")
	}, readonly, edit, landlock)
}

func TestAHiddenFolder(t *testing.T) {
	vault, r := fileMap{"project/a/vault/key": "secret"}, rules{hidden: []string{"a/vault"}}
	if newSite(t, "Landlock", vault).agent("project", landlock, r).Sandboxed() {
		t.Error("Landlock serves although it cannot hide the folder")
	}
	a := newSite(t, "bubblewrap", vault).agent("project", edit, r)
	a.prints("ls -A a/vault", "")
	a.fails("touch a/vault/new", "Read-only")
	a.fails("mv a b", "busy")
}

func TestProtectedPaths(t *testing.T) {
	s := newSite(t, "bubblewrap", fileMap{
		"project/.git/config": "", "project/sub/.git/config": "", "project/.claude/agents/a.md": "", "project/tools/hooks/check.sh": "",
		"project/.codex": "-> shared/codex", "project/shared/codex/agents/a.md": "", "project/.pi": "-> nowhere",
	})
	a := s.agent("project", edit, rules{protected: []string{"tools/hooks/check.sh", "tools/new.sh"}, frozen: []string{"absent.lock"}})
	before := s.state()
	for _, command := range []string{
		"touch .git/config", "mv .git x", "touch sub/.git/config", "mv sub x", "mkdir .cadre/agents", "rmdir .cadre", "mv .cadre x",
		"mkdir -p .gemini/agents", "touch .claude/agent/a.md", "mv .claude x", "echo x >tools/hooks/check.sh", "mv tools x", "mv tools/hooks tools/x",
		"echo x >tools/new.sh", "echo x >absent.lock", "rm .codex", "ln -sfn /tmp .codex", "touch .codex/agents/a.md", "mv shared x",
		"mkdir -p nowhere/agents", "ln .git/config x", "umount .git", "unshare -Urm umount .git",
	} {
		a.fails(command, "")
	}
	if diff := cmp.Diff(before, s.state()); diff != "" {
		t.Errorf("the tree changed:\n%s", diff)
	}
	a.succeeds("touch .claude/notes tools/other.sh sub/f && mkdir d && mv d e")
}

func TestEveryRepositoryInTheWorkspaceKeepsItsHistory(t *testing.T) {
	tree := fileMap{
		"project/clients/acme/app/.git/HEAD": "", "project/build/_deps/zlib/.git/HEAD": "",
		"project/app/.git/HEAD": "", "project/app/.gitmodules": "path = vendor/lib", "project/app/vendor/lib/.git/HEAD": "",
	}
	for i := range 30 {
		tree[fmt.Sprintf("project/service%02d/.git/HEAD", i)] = ""
	}
	a := newSite(t, "bubblewrap", tree).agent("project", edit, rules{})
	for _, dir := range []string{"service29", "clients/acme/app", "app/vendor/lib"} {
		a.fails("rm "+dir+"/.git/HEAD", "Read-only")
	}
	a.succeeds("rm -r build && mkdir -p test/clone/.git")
	a.succeeds("rm -r test")
}

func TestPlaceholdersLastAsLongAsAnyProcess(t *testing.T) {
	s := newSite(t, "bubblewrap", nil)
	a, sibling := s.agent("project", edit, rules{}), s.agent("project", edit, rules{})
	a.succeeds("mkfifo /tmp/go /tmp/done; (cat /tmp/go; mkdir -p .cadre/agents; echo $? >/tmp/done; sleep 1000) &>/dev/null &")
	sibling.succeeds("true")
	sibling.prints("echo >/tmp/go; cat /tmp/done", "1\n")
	sibling.gets("read", args{"path": "."}, "f\n")
	sibling.do("write", args{"path": ".github/workflows/ci.yml", "content": ""})
	s.sandbox.Close()
	left, _ := os.ReadDir(a.ws.Root())
	if info, err := os.Stat(a.path(".github")); len(left) != 2 || err != nil || info.Mode()&os.ModeSticky != 0 {
		t.Errorf("left: %v; .github is %v, %v", left, info, err)
	}
	if left, _ := os.ReadDir(s.temp); len(left) != 1 {
		t.Errorf("left in the temp folder: %v", left)
	}
	a.isRefused("shell", args{"command": "touch ran"}, "closed")
}

func TestGitWorksFromAnyCheckout(t *testing.T) {
	inModes(t, func(t *testing.T, m mode) {
		s := newSite(t, m.jail, fileMap{"project/sub/f": "old\n"})
		s.outside("git init -q; git add .; git commit -qm first; git worktree add -q ~/state/tree; echo new | tee sub/f ~/state/tree/sub/f")
		for _, dir := range []string{"project", "project/sub", "state/tree", "state/tree/sub"} {
			a := s.agent(dir, m, rules{})
			a.prints("git status --porcelain && git diff --name-only && git log --format=%s", " M sub/f\nsub/f\nfirst\n")
			a.fails("git commit -qam second", sandboxHint)
		}
	}, readonly, edit, landlock)
}

func TestSocketsThatComeAndGoFailNoCommand(t *testing.T) {
	s := newSite(t, "bubblewrap", nil)
	short, err := os.MkdirTemp("", "") // a socket's path has 107 bytes
	check(t, err)
	defer os.RemoveAll(short)
	check(t, os.Symlink(s.home+"/project", short+"/p"))
	done := make(chan struct{})
	defer close(done)
	go func() {
		for i := 0; ; i++ {
			l, err := net.Listen("unix", fmt.Sprint(short, "/p/", i))
			if err != nil {
				return
			}
			select {
			case <-time.After(2 * time.Millisecond):
				l.Close()
			case <-done:
				l.Close()
				return
			}
		}
	}()
	a := s.agent("project", readonly, rules{})
	for range 30 {
		a.succeeds("true")
	}
}

func TestTheHostsSocketsAreOutOfReach(t *testing.T) {
	inModes(t, func(t *testing.T, m mode) {
		s := newSite(t, m.jail, nil)
		short, err := os.MkdirTemp("", "") // a socket's path has 107 bytes
		check(t, err)
		defer os.RemoveAll(short)
		check(t, os.Symlink(s.home+"/project", short+"/p"))
		listen := func(network, address string) net.Listener {
			l, err := net.Listen(network, address)
			check(t, err)
			t.Cleanup(func() { l.Close() })
			return l
		}
		listen("unix", short+"/p/socket")
		listen("unix", "@"+short)
		udp, err := net.ListenPacket("udp", "127.0.0.2:0") // not the sender's address, which may get the same port
		check(t, err)
		defer udp.Close()
		go func() {
			if _, sender, err := udp.ReadFrom(make([]byte, 1)); err == nil {
				_, _ = udp.WriteTo([]byte("\n"), sender)
			}
		}()
		connect := `perl -MSocket -e 'socket S, AF_UNIX, SOCK_STREAM, 0 and connect S, pack_sockaddr_un "%s" or die $!'`
		a := s.agent("project", m, rules{})
		for _, command := range []string{
			fmt.Sprintf(": >/dev/tcp/127.0.0.1/%d", listen("tcp", "127.0.0.1:0").Addr().(*net.TCPAddr).Port),
			fmt.Sprintf("exec 3<>/dev/udp/127.0.0.2/%d && echo >&3 && read -ru3", udp.LocalAddr().(*net.UDPAddr).Port),
			fmt.Sprintf(connect, "socket"),
			fmt.Sprintf(connect, `\0`+short),
		} {
			a.fails(command, sandboxHint)
			a.gets("shell", args{"command": command, "unsandboxed": true}, "[exit 0]")
		}
	}, readonly, edit, landlock)
}

func TestASocketThatIsOfferedLateCanBeReached(t *testing.T) {
	inModes(t, func(t *testing.T, m mode) {
		s := newSite(t, m.jail, nil)
		a := s.agent("project", m, rules{})
		a.succeeds("true")
		a.WithEnv(func() []string {
			s.put(fileMap{"state/sockets/.keep": ""})
			t.Chdir(s.home + "/state/sockets") // a socket's path has 107 bytes
			l, err := net.Listen("unix", "/proc/"+fmt.Sprint(os.Getpid())+"/cwd/s")
			check(t, err)
			t.Cleanup(func() { l.Close() })
			return []string{"SOCKETS=" + s.home + "/state/sockets"}
		})
		a.succeeds(`cd $SOCKETS && perl -MSocket -e 'socket S, AF_UNIX, SOCK_STREAM, 0 and connect S, pack_sockaddr_un "s" or die $!'`)
	}, readonly, edit)
}

func TestATreeSharesItsTempFolderAndWritersOfAFolderTheirLoopback(t *testing.T) {
	s := newSite(t, "bubblewrap", fileMap{"other/f": ""})
	a, sibling := s.agent("project", edit, rules{}), s.agent("project", edit, rules{})
	a.succeeds(`mkfifo /tmp/up; perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8123", Listen => 5);
		system "echo >/tmp/up"; print {$s->accept} "hello\n" while 1' &>/dev/null &`)
	sibling.prints("cat /tmp/up; cat </dev/tcp/127.0.0.1/8123", "\nhello\n")
	a.prints("cat </dev/tcp/127.0.0.1/8123", "hello\n")
	for _, other := range []*agent{s.agent("other", edit, rules{}), s.agent("project", readonly, rules{})} {
		other.fails("test -e /tmp/up && cat </dev/tcp/127.0.0.1/8123", "refused")
	}
	newSite(t, "bubblewrap", nil).agent("project", edit, rules{}).fails("test -e /tmp/up || cat </dev/tcp/127.0.0.1/8123", "refused")
}

func TestCommandsCannotInspectOrSignalCadre(t *testing.T) {
	inModes(t, func(t *testing.T, m mode) {
		a := newSite(t, m.jail, nil).agent("project", m, rules{})
		a.prints("grep -E '^Cap(Eff|Prm)' /proc/self/status | cut -f2; cut -d' ' -f7 /proc/$$/stat; ls /proc/$$/fd; true", "0000000000000000\n0000000000000000\n0\n0\n1\n2\n")
		// In the sandbox's own namespace, our number may by chance be a part of this very command.
		a.fails(fmt.Sprintf(`env=$(tr -d '\0' </proc/%d/environ) && [[ $env && $env != *$CADRE_COMMAND* ]]`, os.Getpid()), "")
		a.fails("ls /proc/$PPID/root/", "Permission denied")
		if m != landlock {
			a.fails("ls /proc/1/root/", "Permission denied")
			a.fails("test -w /proc/sys/kernel/hostname", "")
			a.fails("grep -a 'tools[.]test' /proc/*/cmdline", "")
		}
	}, readonly, edit, landlock)
}

func TestLeavingTheSandbox(t *testing.T) {
	s := newSite(t, "bubblewrap", fileMap{"notes/n": ""})
	a, reader := s.agent("project", edit, rules{}), s.agent("project", readonly, rules{})
	for _, leave := range []bool{false, true} {
		if action, err := a.plan("shell", args{"command": "true", "unsandboxed": leave}); err != nil || action.Effects[0].Confined == leave {
			t.Errorf("unsandboxed %v has effects %+v, %v", leave, action.Effects, err)
		}
	}
	a.fails("touch ~/notes/n", "again with unsandboxed")
	reader.fails("touch f", "This agent is readonly")
	a.gets("shell", args{"command": "touch ~/notes/n", "unsandboxed": true}, "[exit 0]")
	if got, err := reader.Check(t.Context(), "touch f", time.Minute); err != nil || got.Exit != 1 || !strings.Contains(got.Tail, "Read-only") {
		t.Errorf("Check = %+v, %v", got, err)
	}
	if s := newSite(t, "Landlock", nil); s.agent("project", edit, rules{}).Sandboxed() || !strings.Contains(s.sandbox.String(), "install the bubblewrap") {
		t.Errorf("%v serves edit, or does not say what would", s.sandbox)
	}
}

func TestReadOnlyPaths(t *testing.T) {
	s := newSite(t, "bubblewrap", nil)
	s.outside("git init -q; git add .; git commit -qm first; git worktree add -q ~/state/tree")
	fence := []string{s.home + "/project", s.home + "/project/.git"}
	for _, box := range []*sandbox.Sandbox{nil, s.sandbox} {
		a := s.agentWith("state/tree", tools.Limits{Sandbox: box, Writable: true, ReadOnly: fence})
		if !s.sandbox.SupportsReadOnlyPaths() || !a.EnforcesReadOnly() || a.Sandboxed() != (box != nil) {
			t.Errorf("fenced %v, confined %v", a.EnforcesReadOnly(), a.Sandboxed())
		}
		a.gets("shell", args{"command": "touch f ~/free && git status -s", "unsandboxed": true}, "[exit 0]")
		for _, command := range []string{"touch ~/project/f", "git branch b", "umount ~/project; touch ~/project/f", "touch ~/project/f /proc/$PPID/root/$HOME/project/f"} {
			a.fails(command, "Read-only")
			if got := a.do("shell", args{"command": command, "unsandboxed": true}).Text; !strings.Contains(got, "read-only to you") {
				t.Errorf("%s, unsandboxed: %s", command, got)
			}
		}
		a.do("shell", args{"command": "for p in /proc/$PPID " + fmt.Sprint("/proc/", os.Getpid()) + "; do echo new >$p/root/$HOME/project/f; done", "unsandboxed": true})
		a.prints("cat ~/project/f", "old\n")
	}
}

func BenchmarkSandbox(b *testing.B) {
	for name, m := range map[string]mode{"readonly": readonly, "edit": edit, "landlock": landlock} {
		s := newSite(b, m.jail, fileMap{"project/.git/HEAD": "", "go/pkg/f": "", ".cargo/bin/f": "", ".cargo/registry/f": "", ".rustup/f": "", ".nvm/f": "", ".pyenv/f": ""})
		a := s.agent("project", m, rules{})
		b.Run(name+"/later", func(b *testing.B) {
			for b.Loop() {
				a.succeeds("true")
			}
		})
		b.Run(name+"/first", func(b *testing.B) {
			for b.Loop() {
				a := s.agent("project", m, rules{})
				a.succeeds("true")
				a.Close()
			}
		})
	}
	b.Run("rule", func(b *testing.B) {
		many := fileMap{}
		for i := range 10000 {
			many[fmt.Sprintf("project/%d/%d", i%1000, i)] = ""
		}
		a := newSite(b, "bubblewrap", many).agent("project", readonly, rules{hidden: []string{"**/.env"}})
		for b.Loop() {
			a.succeeds("true")
		}
	})
	b.Run("probe", func(b *testing.B) {
		for b.Loop() {
			newSite(b, "bubblewrap", nil).sandbox.Close()
		}
	})
}
