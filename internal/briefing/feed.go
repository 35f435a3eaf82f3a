package briefing

import (
	"context"
	"path/filepath"
	"strings"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/executor"
	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/promptfile/instructions"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

// maxCommandWords is how many words of a shell command are tried as paths.
const maxCommandWords = 50

// factPrefix starts the key under which a transcript remembers that it has an instruction file.
const factPrefix = "instructions:"

// furtherInstructions starts the message with the instructions of subfolders and rules.
const furtherInstructions = event.RuntimeMark + " The project has further instructions for the files that you are working on.\n\n"

// A Feed follows where one agent works, and adds what the agent then needs to know to its transcript.
type Feed struct {
	service *Service
	agent   *executor.Agent

	mu sync.Mutex
	// paths has the files and folders that the agent has used since its last request.
	paths []string
}

// Feed returns the feed for one run of an agent.
func (s *Service) Feed(a *executor.Agent) *Feed { return &Feed{service: s, agent: a} }

// Watch changes the file and shell tools among offered, so that they tell f which paths they use.
func (f *Feed) Watch(offered []tool.Tool) {
	for i := range offered {
		if plan := offered[i].Plan; tools.Has(offered[i].Name) {
			offered[i].Plan = func(ws tool.Workspace, args string) (tool.Action, error) {
				action, err := plan(ws, args)
				watched := action
				watched.Run = func(ctx context.Context) (tool.Result, error) {
					f.note(action)
					return action.Run(ctx)
				}
				return watched, err
			}
		}
	}
}

// note records the paths that an action uses. Reads call it concurrently.
func (f *Feed) note(action tool.Action) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range action.Effects {
		switch e.Kind {
		case tool.Read, tool.Write:
			f.paths = append(f.paths, e.Target)
		case tool.Execute:
			f.paths = append(f.paths, pathsIn(e.Target, f.agent.Site.Workspace())...)
		}
	}
}

// pathsIn returns the files and folders that a shell command seems to name. A wrong guess costs
// only some tokens, so the command is not parsed.
func pathsIn(command string, ws *files.Workspace) (paths []string) {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|<>()='\"", r) })
	for i, word := range words[:min(len(words), maxCommandWords)] {
		// A lone word, as in "go test", is more often a subcommand than the folder of that name.
		if !strings.ContainsAny(word, "/.") && (i == 0 || words[i-1] != "cd" && words[i-1] != "-C") {
			continue
		}
		if path, err := ws.Resolve(word); err == nil && (files.Exists(path) || strings.Contains(word, "/") && files.Exists(filepath.Dir(path))) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Deliver must be called before each request. It adds the skill that the agent's job starts with,
// the includes of the user's messages, and the instructions for the places where the agent has begun to work.
func (f *Feed) Deliver(ctx context.Context) error {
	if f.agent.Transcript.PendingSkill.Call != nil {
		if err := f.service.loadPending(ctx, f.agent); err != nil {
			return err
		}
	}
	if len(f.agent.Transcript.PendingIncludes.List) > 0 {
		if err := f.service.loadIncludes(ctx, f.agent); err != nil {
			return err
		}
	}
	f.mu.Lock()
	paths := f.paths
	f.paths = nil
	f.mu.Unlock()

	var news []instructions.Text
	added := map[string]string{}
	for _, path := range paths {
		for _, t := range f.instructionsFor(path) {
			if key := factPrefix + t.Name; added[key] == "" && f.agent.Transcript.Facts[key] == "" {
				news, added[key] = append(news, t), "read"
			}
		}
	}
	if len(news) > 0 {
		f.agent.Record(&event.FactsAdded{Text: furtherInstructions + f.service.join(news), Values: added})
	}
	return nil
}

// instructionsFor returns the instructions for a path in the agent's workspace. They come from the
// user's own checkout, even if the agent works in a worktree.
func (f *Feed) instructionsFor(path string) []instructions.Text {
	rel, err := filepath.Rel(f.agent.Site.Workspace().Root(), path)
	if err != nil {
		return nil
	}
	texts, broken := f.service.Instructions.For(rel)
	for _, file := range broken {
		if _, warned := f.service.warned.LoadOrStore(file.Path, true); !warned {
			f.agent.Notice("%s is not used: %s", file.Path, file.Unused)
		}
	}
	return texts
}
