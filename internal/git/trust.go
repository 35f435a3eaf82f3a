package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A repository's own settings and hooks can name programs for git to run. A clone brings none, but an
// unpacked archive does, so they count only if the user's own settings list the repository as a
// safe.directory. These are the keys that name programs, by when git runs them. Pagers and
// editors are left out, because git starts them only on a terminal or to write.
const (
	filterKeys = "filter.*.clean filter.*.smudge filter.*.process lfs.extension.*.clean lfs.extension.*.smudge"
	diffKeys   = "diff.external diff.*.command diff.*.textconv"
	hookKeys   = "hook.*.command"
	readKeys   = filterKeys + " " + diffKeys + " " + hookKeys + " core.fsmonitor gpg.*.program"
	mergeKeys  = "merge.*.driver"
	fetchKeys  = `core.sshcommand core.gitproxy core.askpass core.alternaterefscommand credential.*.helper gc.recentobjectshook
		protocol.*.allow remote.*.uploadpack remote.*.vcs lfs.customtransfer* lfs.*.standalonetransferagent`

	// ownCommandKeys name the programs that cadre's own commands could run.
	ownCommandKeys = filterKeys + " " + mergeKeys + " " + fetchKeys + " " + hookKeys

	// partialCloneKeys make any command fetch the objects that it lacks.
	partialCloneKeys = "extensions.partialclone remote.*.promisor remote.*.partialclonefilter"
)

// refusingProgram takes the place of an untrusted filter. It prints why, and fails.
const refusingProgram = "printenv CADRE_UNTRUSTED >&2; exit 1"

// withoutRefusingProgram removes from git's messages the lines that quote [refusingProgram], which mean nothing to a user.
func withoutRefusingProgram(stderr string) string {
	lines := slices.Collect(strings.Lines(stderr))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, refusingProgram) }), "")
}

// WithoutUntrustedPrograms returns a Command for the repository with the given git directories that runs
// no program which only the repository names. Skipping a filter could store a secret unencrypted,
// so a command that needs one fails instead, and says how to trust the repository. If the user
// has already used git in the repository, its programs are trusted here.
func (c Command) WithoutUntrustedPrograms(ctx context.Context, gitDir, commonDir string) (Command, error) {
	if !mayHaveKeys(ownCommandKeys, filepath.Join(commonDir, "config"), filepath.Join(gitDir, "config.worktree")) {
		return c, nil
	}
	all, err := c.readSettings(ctx, gitDir)
	if err != nil || all.trust(commonDir) {
		return c, err
	}
	if _, ok := all.programs().find(ownCommandKeys); !ok || c.WithoutFetching().hasBeenUsed(ctx, commonDir) {
		return c, nil
	}
	for _, s := range all.programs() {
		refusal := untrustedError(commonDir, "the setting "+s.key)
		switch {
		case !s.matches(ownCommandKeys):
		case strings.Contains(s.key, "="): // git -c cannot override such a key
			return c, refusal
		case s.matches(fetchKeys):
			c = c.WithConfig(s.key + "=").WithoutFetching()
		case s.matches(hookKeys):
			c = c.WithConfig(s.key + "=true")
		case s.matches(mergeKeys): // Merge as a fresh clone would.
			c = c.WithConfig(s.key + "=git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B")
		default:
			c = c.WithConfig(s.key + "=" + refusingProgram).WithEnv("CADRE_UNTRUSTED=" + refusal.Error())
			if s.matches("filter.*") {
				c = c.WithConfig(s.key[:strings.LastIndexByte(s.key, '.')] + ".required=true")
			}
		}
	}
	return c, nil
}

// WithoutFetching keeps git from fetching the objects that a partial clone lacks.
func (c Command) WithoutFetching() Command { return c.WithEnv("GIT_ALLOW_PROTOCOL=") }

// CheckReading returns an error if a git command that only reads, such as git status, could run an
// untrusted program when it starts in dir with the environment env.
func CheckReading(ctx context.Context, dir string, env []string) error {
	dirs := []string{dir}
	for i := 0; i < len(dirs); i++ {
		submodules, err := checkReadingIn(ctx, dirs[i], env)
		if err != nil {
			return err
		}
		dirs = append(dirs, slices.DeleteFunc(submodules, func(dir string) bool { return slices.Contains(dirs, dir) })...)
	}
	return nil
}

// checkReadingIn checks one repository, and returns the submodules in which git would run next.
func checkReadingIn(ctx context.Context, dir string, env []string) (submodules []string, err error) {
	out, err := AsUser(dir, env).Text(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--git-path", "hooks")
	if _, refused := errors.AsType[*exec.ExitError](err); refused || errors.Is(err, exec.ErrNotFound) {
		return nil, nil // there is no repository that git would use
	}
	paths := strings.Split(out, "\n")
	if err != nil || len(paths) != 3 {
		return nil, errors.Join(errors.New("cannot find git's settings"), err)
	}
	gitDir, commonDir, hooks := paths[0], paths[1], paths[2]
	c := New(dir, env).WithoutFetching()
	all, err := c.readSettings(ctx, gitDir)
	if err != nil || all.trust(commonDir) {
		return nil, err
	}
	if program := all.runByReading(hooks); program != "" {
		return nil, untrustedError(commonDir, program)
	}
	if _, ok := all.find("core.worktree"); ok && !c.isFoundFromTop(ctx, gitDir) {
		return nil, errors.New("the setting core.worktree of this repository has it read the files of another folder")
	}
	entries, err := c.WithEnv("GIT_LITERAL_PATHSPECS=0").List(ctx, "ls-files", "-z", "--stage", "--", ":/")
	for _, e := range parseEntries(entries, 1) {
		if e.Mode != ModeSubmodule {
			continue
		}
		if _, err := os.Lstat(filepath.Join(dir, e.Path, ".git")); err == nil {
			submodules = append(submodules, filepath.Join(dir, e.Path))
		}
	}
	return submodules, err
}

// isFoundFromTop reports whether the top of c's working tree leads back to gitDir, as that of a submodule does.
func (c Command) isFoundFromTop(ctx context.Context, gitDir string) bool {
	top, err1 := c.Text(ctx, "rev-parse", "--show-toplevel")
	found, err2 := c.Text(ctx, "-C", top, "rev-parse", "--absolute-git-dir")
	return err1 == nil && err2 == nil && found == gitDir
}

// runByReading describes a setting, or a hook in the directory hooks, that would make a read-only
// git command run a program. It returns "" if there is none.
func (all settings) runByReading(hooks string) string {
	keys, hookNames := readKeys, []string{"post-index-change"}
	if _, ok := all.find(partialCloneKeys); ok {
		keys, hookNames = keys+" "+fetchKeys, append(hookNames, "reference-transaction", "pre-auto-gc")
	}
	if _, ok := all.find(diffKeys); ok { // A diff driver gets checked-out files, which LFS downloads.
		keys += " " + fetchKeys
	}
	if _, ok := all.find("log.diffmerges"); ok { // It can have git log repeat merges.
		keys += " " + mergeKeys
	}
	if s, ok := all.programs().find(keys); ok {
		return "the setting " + s.key
	}
	for _, s := range all {
		// These start git in former submodules too, which the index does not list.
		if s.local && (s.key == "diff.submodule" && s.value == "diff" || s.key == "status.submodulesummary") {
			return "the setting " + s.key
		}
	}
	for _, name := range hookNames {
		if _, err := os.Stat(filepath.Join(hooks, name)); err == nil {
			return "the hook " + name
		}
	}
	return ""
}

// programs returns the repository's own settings, without those whose values are known to be harmless.
func (all settings) programs() settings {
	return slices.DeleteFunc(slices.Clone(all), func(s setting) bool { return !s.local || isHarmless(s.value) })
}

// isHarmless reports whether a setting's value is no command, or is one that LFS or git-crypt installs.
func isHarmless(value string) bool {
	if strings.Contains(value, "git-crypt") { // It writes the path by which it was started.
		if path, err := exec.LookPath("git-crypt"); err == nil {
			value = strings.Replace(value, `"`+path+`"`, `"git-crypt"`, 1)
		}
	}
	return slices.Contains([]string{
		"", "true", "false",
		"git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs smudge --skip -- %f", "git-lfs filter-process", "git-lfs filter-process --skip",
		`"git-crypt" clean`, `"git-crypt" smudge`, `"git-crypt" diff`, "git-crypt clean", "git-crypt smudge", "git-crypt diff",
	}, value)
}

// trust reports whether the user's settings list the repository by its path. The value * does not
// count, because people set it to get past differences of ownership in containers.
func (all settings) trust(commonDir string) bool {
	return slices.ContainsFunc(all, func(s setting) bool {
		return !s.local && s.key == "safe.directory" && filepath.Clean(s.value) == repositoryPath(commonDir)
	})
}

// repositoryPath returns the checkout that contains commonDir, or commonDir itself if it is not named .git.
func repositoryPath(commonDir string) string {
	if filepath.Base(commonDir) == ".git" {
		return filepath.Dir(commonDir)
	}
	return filepath.Clean(commonDir)
}

func untrustedError(commonDir, program string) error {
	return fmt.Errorf("%s of this repository can run a program; if you trust it, run `git config --global --add safe.directory '%s'`",
		program, strings.ReplaceAll(repositoryPath(commonDir), "'", `'\''`))
}
