package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A program describes the read-only uses of one or more programs: the options that they may be
// given, and which of their operands they read.
type program struct {
	names    string // separated by commas
	operands func(*parsedArgs) (access, error)
	options  options
}

// An access is what one run of a program reads.
type access struct {
	files  []string
	follow bool // whether it follows symlinks inside the directories among files
}

// programs lists the programs that are known to be read-only. Options are left out on purpose if
// they write, run another program, read a list of file names from a file, or keep the program
// running forever.
var programs = []program{
	{"basename,dirname", textOperands, "-az -s="},
	{"cat,tac,rev", fileOperands, "-AbeEnstTuv --number"},
	{"cmp", fileOperands, "-bls --silent --quiet"},
	{"column", fileOperands, "-tx -cs="},
	{"comm", fileOperands, "-123i"},
	{"command", commandBuiltin, "-vV"},
	{"cut", fileOperands, "-nsz -bcdf= --complement --delimiter= --fields= --characters="},
	{"diff", treeOperands, `-abBciNpqrstuwy -UCIWx= --brief --recursive --new-file --unified? --color? --exclude= --side-by-side
		--suppress-common-lines --ignore-all-space --strip-trailing-cr`},
	{"du", fileOperands, "-abchkmsx -d= --max-depth= --exclude= --apparent-size --summarize --human-readable"},
	{"file", fileOperands, "-bhiIL --brief --mime --mime-type --mime-encoding"},
	{"grep,egrep,fgrep", grep, grepOptions + `
		-bRsTUxZ --dereference-recursive --include= --exclude= --exclude-dir= --binary-files= --with-filename
		--no-filename --no-messages --line-regexp --line-buffered`},
	{"head,tail", fileOperands, "-# -qv -cn= --bytes= --lines= --quiet"},
	{"jq", jq, `-acCejMnrRsS --arg__ --argjson__ --indent_ --tab --raw-output --raw-input --compact-output --slurp
		--null-input --sort-keys --exit-status`},
	{"ls", fileOperands, `-1aAcCdfFgGhiklmnopqQrRsStuUvxX --all --almost-all --color? --sort= --recursive
		--human-readable --time-style= --full-time --group-directories-first`},
	{"md5sum,sha1sum,sha256sum,shasum,cksum", fileOperands, "-b"},
	{"nl", fileOperands, "-binsvw="},
	{"od", fileOperands, "-abcdovx -AjNt="},
	{"paste", fileOperands, "-s -d="},
	{"pwd,true,false,whoami,uname", textOperands, "-aLmPrs"},
	{"realpath,readlink", fileOperands, "-efmnq"},
	{"rg", rg, `-.0abcFHiIlLnNopPqsSuUvwx -ABCdegjmMrtT= -f< --regexp= --file< --glob= --iglob=
		--type= --type-not= --type-list --files --files-with-matches --files-without-match --count --count-matches
		--hidden --follow --no-ignore --no-ignore-vcs --ignore-file< --ignore-case --smart-case --case-sensitive
		--fixed-strings --word-regexp --line-regexp --invert-match --only-matching --multiline --multiline-dotall
		--pcre2 --text --line-number --no-line-number --column --heading --no-heading --with-filename --no-filename
		--no-messages --context= --after-context= --before-context= --max-count= --max-depth= --max-columns=
		--max-filesize= --replace= --sort= --sortr= --color= --json --stats --trim --vimgrep --null --quiet`},
	{"sed", sed, "-Enrs -e= --quiet --silent --regexp-extended --expression="},
	{"sort", fileOperands, "-bcdfghMnrsuVz -kt= --key= --field-separator= --numeric-sort --reverse --unique --stable"},
	{"stat", fileOperands, "-fLtx -c= --format= --printf="},
	{"tr", textOperands, "-cCds"},
	{"tree", fileOperands, "-aCdDfFghiJnprstu -ILP_ --dirsfirst --gitignore --noreport --prune --du --charset= --filelimit="},
	{"uniq", uniq, "-cdDiu -fsw= --count --repeated --unique"},
	{"wc", fileOperands, "-clLmw --bytes --chars --lines --words"},
	{"which,type", fileOperands, "-a"},
}

// grepOptions are the options that grep and git grep share.
const grepOptions = `-# -acEFGhHiIlLnoPqrvwz -ABCem= -f< --regexp= --file< --recursive --line-number --ignore-case
	--invert-match --word-regexp --only-matching --count --files-with-matches --files-without-match --fixed-strings
	--extended-regexp --perl-regexp --text --null --quiet --color? --max-count= --context= --after-context= --before-context=`

// run checks that a program started in dir is read-only, and records what it reads.
func (in *inspector) run(dir, name string, args []string) error {
	a, err := programAccess(name, args)
	if err == nil && name == "git" {
		err = in.checkRepository(dir, args)
	}
	if err != nil {
		return fmt.Errorf("%.40q: %w", name, err)
	}
	if a.follow {
		return in.readTrees(dir, a.files...)
	}
	return in.readFiles(dir, a.files...)
}

// programAccess returns what a program reads when it is given args. It returns an error unless
// that use of the program is known to be read-only.
func programAccess(name string, args []string) (access, error) {
	switch name {
	case "echo":
		return access{}, nil
	case "printf":
		return access{}, printf(args)
	case "test", "[":
		return test(args)
	case "find":
		return find(args)
	case "git":
		return git(args)
	}
	if p, ok := findProgram(programs, name); ok {
		return p.access(args)
	}
	return access{}, errors.New("not a known read-only program")
}

func findProgram(table []program, name string) (program, bool) {
	for _, p := range table {
		for n := range strings.SplitSeq(p.names, ",") {
			if n == name {
				return p, true
			}
		}
	}
	return program{}, false
}

func (p program) access(args []string) (access, error) {
	parsed, err := p.options.parse(args)
	if err != nil {
		return access{}, err
	}
	a, err := p.operands(&parsed)
	a.files = slices.Concat(a.files, parsed.optionFiles)
	return a, err
}

// textOperands returns the access of a program whose operands are plain text, so it reads no file.
func textOperands(*parsedArgs) (access, error) { return access{}, nil }

// fileOperands returns the access of a program that reads each operand as a file. Every argument
// from the first operand on counts as a file, even one that looks like an option, because programs
// on BSD and macOS treat it so.
func fileOperands(p *parsedArgs) (access, error) { return access{files: p.tail}, nil }

// treeOperands is like fileOperands, for a program that also follows the symlinks inside a
// directory operand.
func treeOperands(p *parsedArgs) (access, error) { return access{files: p.tail, follow: true}, nil }

// commandBuiltin accepts the shell's "command" only as "command -v", which looks up a name and runs
// nothing.
func commandBuiltin(p *parsedArgs) (access, error) {
	if len(p.options) == 0 || len(p.tail) > len(p.operands) {
		return access{}, errors.New("it is read-only only if its first argument is -v")
	}
	return fileOperands(p)
}

func uniq(p *parsedArgs) (access, error) {
	if len(p.tail) > 1 {
		return access{}, errors.New("it writes to whatever follows its first file")
	}
	return fileOperands(p)
}

func grep(p *parsedArgs) (access, error) {
	return access{files: searchedPaths(p), follow: p.has("-R", "--dereference-recursive")}, nil
}

func rg(p *parsedArgs) (access, error) {
	return access{files: searchedPaths(p), follow: p.has("-L", "--follow")}, nil
}

// searchedPaths returns the paths that grep or rg searches. The first operand is the pattern,
// unless an option supplies the pattern.
func searchedPaths(p *parsedArgs) []string {
	if len(p.operands) == 0 || p.has("-e", "--regexp", "-f", "--file", "--files") {
		return orCurrentDir(p.operands)
	}
	return orCurrentDir(p.operands[1:])
}

func orCurrentDir(names []string) []string {
	if len(names) == 0 {
		return []string{"."}
	}
	return names
}
