//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	pages := make(map[string]string)
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		must(t, err)
		pages[path] = string(text)
	}
	return pages
}

func blocks(page, language string) (found []string) {
	for _, m := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		found = append(found, m[1])
	}
	return found
}

// cadreCalls returns the arguments of each call of cadre in a page's shell blocks.
func cadreCalls(t *testing.T, page string) (calls [][]string) {
	for _, block := range blocks(page, "sh") {
		file, err := syntax.NewParser().Parse(strings.NewReader(block), "")
		must(t, err)
		for node := range syntax.Preorder(file) {
			if c, ok := node.(*syntax.CallExpr); ok && len(c.Args) > 1 && c.Args[0].Lit() == "cadre" {
				words, err := expand.Fields(nil, c.Args[1:]...)
				must(t, err)
				calls = append(calls, words)
			}
		}
	}
	return calls
}

func TestTheManualsCommandsRun(t *testing.T) {
	// These never end, or need a live run, an id, a file, a program or a server that only their page's reader has.
	onlyParsed := regexp.MustCompile(`^(serve|pr |msg|stop|demo --web)|1a2b3c|translator|ui-driver|--agent boss|origin/main|acp/`)
	for path, page := range manual(t) {
		calls := cadreCalls(t, page)
		if len(calls) == 0 || slices.Contains([]string{"recipes.md", "tutorial.md"}, filepath.Base(path)) { // those have their own tests
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			l := newLab(t, script{"": {say("ok")}, "make": {write("made", "x"), say("ok")}, "start": {
				all(call("task", args{"description": "look", "prompt": "look", "agent": "scout"}), call("task", args{"description": "make", "prompt": "make", "agent": "worker", "isolate": true})),
				say("ok"),
			}})
			seeded := false
			for _, words := range calls {
				if onlyParsed.MatchString(strings.Join(words, " ")) {
					words = append(words, "--help")
				} else if slices.Contains([]string{"merge", "resume", "show", "diff"}, words[0]) && !seeded {
					seeded = true
					l.cadre("-p", "start", "--mode", "auto").exits(0)
					if words[0] == "diff" { // there is a turn to undo only once your files have changed
						l.cadre("merge", "all").exits(0)
					}
				}
				l.piped("a.go\n", words...).exits(0)
			}
		})
	}
}

func TestTheManualsSettingsLoad(t *testing.T) {
	l := newLab(t, nil)
	for _, page := range manual(t) {
		for _, block := range blocks(page, "toml") {
			if !strings.Contains(block, "[agent]") {
				l.write(userSettings, block)
				l.cadre("chains").exits(0)
			}
		}
	}
}

func TestTheManualsPythonRuns(t *testing.T) {
	l := newLab(t, script{"": {say("fine")}}).withPython()
	examples := blocks(manual(t)["../../docs/python.md"], "python")
	equal(t, len(examples), 2)
	program := examples[0] + "import asyncio\nasync def main():\n " + strings.ReplaceAll(examples[1], "\n", "\n ") + "print(second['response'])\nasyncio.run(main())"
	l.python(program).wait().exits(0).stdout.is("fine\nfine\nfine\n")
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	link, unwanted := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]+))?\)`), regexp.MustCompile(`[^a-z0-9 _-]`)
	for path, page := range pages {
		for _, m := range link.FindAllStringSubmatch(page, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			_, err := os.Stat(target)
			found := err == nil && m[2] == ""
			for line := range strings.Lines(pages[target]) {
				anchor := strings.ReplaceAll(strings.TrimSpace(unwanted.ReplaceAllString(strings.ToLower(line), "")), " ", "-")
				found = found || strings.HasPrefix(line, "#") && anchor == m[2]
			}
			if !found {
				t.Errorf("%s: %s leads nowhere", path, m[0])
			}
		}
	}
}
