//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A forge is a bare repository that the lab knows as its origin, with stand-ins for gh and glab.
type forge struct {
	*lab
	bare string
}

// A forgeRequest is a pull request that a stand-in has stored.
type forgeRequest struct {
	Repo, Head, Base, Title, Body, URL string
	Draft                              bool
}

// forge renames the lab's branch to main, and pushes it to acme/shop at host. Call it before cadre starts.
func (l *lab) forge(host string) *forge {
	l.Helper()
	self, err := os.Executable()
	must(l, err)
	bin := filepath.Join(l.home, "forge")
	must(l, os.Mkdir(bin, 0o700))
	must(l, os.Symlink(self, filepath.Join(bin, "gh")))
	must(l, os.Symlink(self, filepath.Join(bin, "glab")))
	// Git may use no protocol but that for local folders, so the host's name is never looked up.
	l.env = append(l.env, "PATH="+bin+":"+filepath.Dir(binary)+":"+os.Getenv("PATH"), "GIT_ALLOW_PROTOCOL=file")
	f := &forge{l, filepath.Join(l.home, "acme.git")}
	l.sh("git config user.name test && git config user.email test@example.invalid && git branch -M main").exits(0)
	f.addRemote("origin", "https://"+host+"/acme/shop.git", f.bare)
	l.sh("git branch -q -u origin/main").exits(0)
	return f
}

// addRemote adds a remote whose URL leads to a new bare repository with the branch main.
func (f *forge) addRemote(name, url, bare string) {
	f.Helper()
	f.sh(fmt.Sprintf("git init -q --bare -b main %[3]s && git config url.%[3]s.insteadOf %[2]s && git remote add %[1]s %[2]s && git push -q %[1]s main", name, url, bare)).exits(0)
}

// git runs git in the bare repository.
func (f *forge) git(args string) *output {
	f.Helper()
	return f.sh("git -C " + f.bare + " " + args).exits(0).stdout
}

func (f *forge) requests() []forgeRequest { return loadRequests(f.home) }

// request returns the only pull request.
func (f *forge) request() forgeRequest {
	f.Helper()
	all := f.requests()
	if len(all) != 1 {
		f.Fatalf("got the pull requests %+v, want one", all)
	}
	return all[0]
}

func loadRequests(home string) (all []forgeRequest) {
	data, _ := os.ReadFile(filepath.Join(home, "forge", "requests.json")) // The file is missing at first.
	_ = json.Unmarshal(data, &all)
	return all
}

// The test binary is the stand-in when it runs under the name gh or glab.
func init() {
	if name := filepath.Base(os.Args[0]); name == "gh" || name == "glab" {
		command, words := os.Args[1]+" "+os.Args[2], os.Args[3:]
		if os.Args[1] == "api" { // The path ends in the number of a pull request.
			command, words = "api", append(words, filepath.Base(os.Args[2]))
		}
		if err := standInForForge(name, command, words); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// forgeFlags lists the flags that the stand-ins accept. The real programs have all of them.
var forgeFlags = map[string]string{
	"gh auth status":   "hostname",
	"gh pr list":       "repo head state json",
	"gh pr create":     "repo head base title body-file draft",
	"gh api":           "hostname method field",
	"glab auth status": "hostname",
	"glab mr list":     "repo source-branch output",
	"glab mr create":   "repo head source-branch target-branch title description draft yes",
	"glab mr update":   "repo description",
}

// standInForForge is logged in to any host that has the name of its service, unless FORGE_LOGGED_OUT is set.
func standInForForge(program, command string, words []string) error {
	flags, number := map[string]string{}, 0
	for _, word := range words {
		name, value, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		if n, err := strconv.Atoi(word); err == nil {
			number = n
		} else if flags[name] = value; !slices.Contains(strings.Fields(forgeFlags[program+" "+command]), name) {
			return fmt.Errorf("unknown flag %s for %s %s", word, program, command)
		}
	}
	service := map[string]string{"gh": "github", "glab": "gitlab"}[program]
	if os.Getenv("FORGE_LOGGED_OUT") != "" || !strings.Contains(flags["hostname"]+flags["repo"], service) {
		return fmt.Errorf("log in first with: %s auth login", program)
	}
	_, draft := flags["draft"]
	stdin, _ := io.ReadAll(os.Stdin)
	r := forgeRequest{Repo: flags["repo"], Head: flags["head"], Base: flags["base"], Title: flags["title"], Body: string(stdin), Draft: draft}
	if program == "glab" {
		r.Head, r.Base, r.Body = flags["source-branch"], flags["target-branch"], flags["description"]
	}
	home := os.Getenv("HOME")
	all := loadRequests(home)
	switch command {
	case "auth status":
		return nil
	case "pr list", "mr list":
		return json.NewEncoder(os.Stdout).Encode(listRequests(all, r.Head))
	case "pr create", "mr create":
		r.URL = fmt.Sprintf("https://forge.invalid/pull/%d", len(all)+1)
		all = append(all, r)
		fmt.Println(r.URL)
	default:
		all[number-1].Body = r.Body
	}
	data, _ := json.Marshal(all)
	return os.WriteFile(filepath.Join(home, "forge", "requests.json"), data, 0o600)
}

// listRequests returns the pull requests from a branch, with the fields of both programs.
func listRequests(all []forgeRequest, head string) []args {
	list := []args{}
	for i, r := range all {
		owner, branch, fromFork := strings.Cut(r.Head, ":")
		if !fromFork {
			owner, branch = "acme", r.Head
		}
		if branch == head {
			list = append(list, args{
				"number": i + 1, "url": r.URL, "body": r.Body, "headRepositoryOwner": args{"login": owner},
				"iid": i + 1, "web_url": r.URL, "description": r.Body, "source_project_id": 1, "target_project_id": 1,
			})
		}
	}
	return list
}
