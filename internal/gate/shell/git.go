package shell

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/gate/internal/paths"
)

const (
	gitDiffOptions = ` -abpRsuwWz -BCMU? -GS= --patch --no-patch --stat? --numstat --shortstat --dirstat? --summary
		--compact-summary --raw --name-only --name-status --check --unified? --word-diff? --color-words? --color?
		--no-color --diff-filter= --find-renames? --no-renames --function-context --ignore-all-space
		--ignore-space-change --ignore-blank-lines --minimal --patience --histogram --relative? --no-prefix
		--no-ext-diff --no-textconv --exit-code --quiet --abbrev?`
	gitHistoryOptions = ` -# -EFi -n= --all --branches? --tags? --remotes? --not --max-count= --skip= --since= --after=
		--until= --before= --author= --committer= --grep= --all-match --invert-grep --regexp-ignore-case --merges
		--no-merges --first-parent --ancestry-path --full-history --left-right --cherry-pick --reverse --topo-order
		--date-order --parents --oneline --graph --decorate? --no-decorate --abbrev-commit --format? --pretty? --date=`
	gitRefOptions = " --contains= --no-contains= --merged= --no-merged= --points-at= --sort= --format= --color? --no-color"
)

// gitCommands lists the read-only subcommands of git. Operands that are revisions are treated as
// files too. That is harmless, because a revision resolves to a path inside the workspace, and it
// is necessary, because "git diff A B" can read any two files.
var gitCommands = []program{
	{"blame", fileOperands, "-belnpstw -CM? -L= --porcelain --line-porcelain --show-email --date="},
	{"branch", listOnly, "-arv --all --remotes --verbose --list --show-current" + gitRefOptions},
	{"cat-file", fileOperands, "-epst"},
	{"check-ignore", fileOperands, "-nqv --verbose"},
	{"describe", fileOperands, "--all --always --tags --long --contains --exact-match --abbrev? --match="},
	{"diff", fileOperands, "--cached --staged --merge-base --no-index" + gitDiffOptions},
	{"diff-tree", fileOperands, "-r --no-commit-id --root" + gitDiffOptions},
	{"for-each-ref", textOperands, "--count=" + gitRefOptions},
	{"grep", grep, grepOptions + " -pW --cached --untracked --name-only --full-name --heading --break --and --or --not"},
	{"log,show,reflog show,stash list,stash show", fileOperands, "-m -L= --follow" + gitDiffOptions + gitHistoryOptions},
	{"ls-files", fileOperands, `-cdimostuz --cached --deleted --ignored --modified --others --stage --unmerged --directory
		--exclude-standard --full-name --error-unmatch --eol`},
	{"ls-tree", fileOperands, "-dlrtz --name-only --long --full-name --full-tree"},
	{"merge-base", fileOperands, "-a --all --is-ancestor --fork-point"},
	{"reflog", listOnly, "-# -n= --oneline --date="},
	{"remote,worktree list", listOnly, "-v --verbose --porcelain"},
	{"rev-list", fileOperands, "--count" + gitHistoryOptions},
	{"rev-parse", fileOperands, `-q --quiet --verify --short? --abbrev-ref? --symbolic-full-name --show-toplevel --show-prefix
		--git-dir --git-common-dir --is-inside-work-tree --is-shallow-repository`},
	{"shortlog", fileOperands, "-# -ens --summary --numbered --email --all --no-merges --since= --until= --author="},
	{"show-ref", textOperands, "-d --head --heads --tags --verify"},
	{"status", fileOperands, "-bsvz -u? --short --long --branch --porcelain? --untracked-files? --ignored? --show-stash"},
	{"tag", listOnly, "-l -n? --list" + gitRefOptions},
}

func git(args []string) (access, error) {
	for len(args) > 0 && inList("-P --no-pager --no-optional-locks", args[0]) {
		args = args[1:]
	}
	if len(args) == 0 || slices.Equal(args, []string{"--version"}) {
		return access{}, nil
	}
	if slices.ContainsFunc(args, checksSignature) {
		return access{}, errors.New("a format that shows signatures runs gpg")
	}
	for words := min(2, len(args)); words > 0; words-- {
		// A subcommand with a space in it would be looked up as an alias.
		if p, ok := findProgram(gitCommands, strings.Join(args[:words], " ")); ok && !strings.Contains(args[0], " ") {
			return p.access(args[words:])
		}
	}
	if isOption(args[0]) {
		return access{}, fmt.Errorf("%w (for another folder, cd there)", unknownOptionError(args[0]))
	}
	return access{}, fmt.Errorf("%.40q is not among its read-only subcommands", args[0])
}

func checksSignature(arg string) bool {
	return slices.ContainsFunc([]string{"%G", "%+G", "%-G", "% G", "(signature", "(*signature"}, func(field string) bool {
		return strings.Contains(arg, field)
	})
}

// listOnly is for subcommands, such as git branch, that list things when they have no operand and
// change things when they are given a name.
func listOnly(p *parsedArgs) (access, error) {
	if len(p.operands) > 0 && !p.has("-l", "--list") {
		return access{}, fmt.Errorf("with %.40q it does more than list", p.operands[0])
	}
	return access{}, nil
}

// checkRepository returns an error if git, started in dir, might find a bare repository. A bare
// repository consists of ordinary files, so a clone or an edit can create one, and its settings
// can name programs for git to run. If git only reads with args, dir is added to [Effects.GitDirs].
func (in *inspector) checkRepository(dir string, args []string) error {
	dir, err := in.resolve(dir, ".")
	if _, writes := git(args); writes == nil {
		in.GitDirs = paths.Union(in.GitDirs, []string{dir})
	}
	for ; err == nil; dir = filepath.Dir(dir) {
		if paths.IsFile(filepath.Join(dir, "HEAD")) {
			return fmt.Errorf("%s may be a bare repository, whose settings can run programs", dir)
		}
		if paths.IsRepositoryRoot(dir) || dir == filepath.Dir(dir) {
			break
		}
	}
	return err
}
