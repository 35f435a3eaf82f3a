package cli

import (
	"embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/ui/screen"
)

// scripts contains the completion scripts. They only pass the words typed so far to the
// __complete command, so the suggestions always match the current flags and agent files.
//
//go:embed completion
var scripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"Name your shell: bash, zsh or fish."`
}

func (c *completionCmd) Run() error {
	script, err := scripts.ReadFile("completion/cadre." + c.Shell)
	if err == nil {
		_, err = os.Stdout.Write(script)
	}
	return err
}

type completeCmd struct {
	Words []string `arg:"" optional:""`
}

// Run prints the possible completions of the last word.
func (c *completeCmd) Run(f *flags, k *kong.Context) error {
	words := append([]string{""}, c.Words...)
	last, before := words[len(words)-1], words[:len(words)-1]

	// Bash splits --flag=value into three words, and the other shells pass it as one.
	before = slices.DeleteFunc(before, func(word string) bool { return word == "=" })
	prefix := ""
	if flag, value, ok := strings.Cut(last, "="); ok {
		if last = value; flag != "" {
			before, prefix = append(before, flag), flag+"="
		}
	}
	for _, word := range candidates(f, k.Model.Node, before, strings.HasPrefix(last, "-")) {
		if strings.HasPrefix(word, last) {
			fmt.Println(prefix + screen.Line(word))
		}
	}
	return nil
}

func candidates(f *flags, node *kong.Node, before []string, flag bool) (words []string) {
	for _, word := range before {
		if i := slices.IndexFunc(node.Children, func(c *kong.Node) bool { return c.Name == word }); i >= 0 {
			node = node.Children[i]
		}
	}
	if flag {
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			words = append(words, "--"+flag.Name)
		}
		return words
	}
	if len(before) > 0 {
		if words = values(f, before[len(before)-1]); words != nil {
			return words
		}
	}
	for _, child := range node.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	return words
}

// values returns the values that may follow a command or a flag. Errors are ignored, since
// completion cannot show them.
func values(f *flags, after string) (words []string) {
	switch after {
	case "run", "--agent":
		if p, err := cadre.Load(f.options()); err == nil {
			defer p.Close()
			for _, a := range p.Agents().Agents {
				words = append(words, a.Name)
			}
		}
	case "resume", "show", "delete":
		if history, err := cadre.OpenHistory(f.options()); err == nil {
			sessions, _, _ := history.Sessions(false, 20)
			for _, s := range sessions {
				words = append(words, s.ID)
			}
		}
	case "stop", "msg":
		if client, err := f.client(); err == nil {
			agents, _ := client.Agents("")
			for _, a := range agents {
				words = append(words, a.Name)
			}
		}
	default:
		return map[string][]string{
			"completion":      {"bash", "zsh", "fish"},
			"--output-format": {"text", "json", "stream-json"},
			"--mode":          {"readonly", "plan", "ask", "edit", "auto"},
			"--effort":        {"none", "minimal", "low", "medium", "high", "xhigh", "max"},
			"--service-tier":  {"standard", "flex"},
			"--subagents":     {"auto", "on", "off"},
		}[after]
	}
	return words
}
