package alias

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/internal/tools"
)

// A dialect lists the other ways to call one built-in tool. Every list is of names separated by
// spaces, in which letter case and underscores do not matter.
type dialect struct {
	// names lists other names of the tool.
	names string
	// arguments lists other names of each argument.
	arguments map[string]string
	// harmless lists the arguments that can be ignored, whatever their value.
	harmless string
	// adjust, if set, translates the arguments that need more than a new name.
	adjust func(*translation) error
}

// remarks lists the arguments in which models explain a call of any tool.
const remarks = "description explanation reason reasoning justification thought purpose title comment"

const (
	fileNames   = "file_path file filename absolute_path target_file notebook_path"
	folderNames = "dir_path dir directory folder target_directory"
	editorNames = "str_replace_based_edit_tool str_replace_editor"
)

var dialects = sync.OnceValue(func() map[string]dialect {
	return map[string]dialect{
		"read": {
			names:     "read_file view view_file view_image open_file cat notebook_read ls list_dir list_directory",
			arguments: map[string]string{"path": fileNames + " " + folderNames, "offset": "start_line", "limit": "max_lines"},
			adjust:    adjustRead,
		},
		"glob": {
			names:     "find_files file_search glob_file_search",
			arguments: map[string]string{"pattern": "glob glob_pattern", "path": folderNames},
		},
		"grep": {
			names: "rg grep_search grep_files search_file_content",
			arguments: map[string]string{
				"pattern": "query regex", "path": fileNames + " " + folderNames, "glob": "include include_pattern file_pattern",
				"ignore_case": "-i case_insensitive", "context": "-C context_lines", "output": "output_mode", "limit": "head_limit max_results",
			},
			harmless: "-n line_numbers",
			adjust:   adjustGrep,
		},
		"write": {
			names:     "write_file create_file write_to_file",
			arguments: map[string]string{"path": fileNames, "content": "contents text file_text"},
		},
		"edit": {
			names:     "edit_file multi_edit str_replace search_replace replace " + editorNames,
			arguments: map[string]string{"path": fileNames, "old": "old_string old_str old_text", "new": "new_string new_str new_text", "all": "replace_all allow_multiple"},
			harmless:  "instruction",
		},
		tools.PatchName: {
			names:     "patch",
			arguments: map[string]string{"input": "patch patch_text diff content"},
		},
		"shell": {
			names: "bash sh exec exec_command execute_command shell_command local_shell run_command run_shell_command run_terminal_cmd",
			arguments: map[string]string{
				"command": "cmd script", "background": "run_in_background is_background",
				"unsandboxed": "dangerously_disable_sandbox with_escalated_permissions",
			},
			harmless: "yield_time_ms max_output_tokens max_output_length login prefix_rule",
			adjust:   adjustShell,
		},
		"fetch":  {names: "web_fetch fetch_url", arguments: map[string]string{"url": "uri"}, harmless: "prompt format"},
		"search": {names: "web_search google_web_search", arguments: map[string]string{"query": "q search_term"}},
		"task": {
			names: "agent subagent spawn_agent",
			arguments: map[string]string{
				"prompt": "message task", "agent": "subagent_type agent_type", "description": "task_name",
				"background": "run_in_background", "effort": "reasoning_effort", "fork": "fork_context",
			},
			adjust: adjustTask,
		},
		"agents": {arguments: map[string]string{"agent": "name id agent_id", "text": "message"}},
		"merge":  {arguments: map[string]string{"agent": "name agent_id"}},
		"ask":    {names: "ask_user ask_user_question", arguments: map[string]string{"options": "choices"}, adjust: adjustAsk},
		"skill":  {names: "activate_skill", arguments: map[string]string{"name": "skill skill_name"}},
		"todo": {
			names:     "todo_write write_todos update_plan",
			arguments: map[string]string{"todos": "plan items", "text": "content step description title"},
			harmless:  "id priority active_form",
		},
	}
})

// chooseTool changes the tool of a call whose arguments, and not its name, say what it does.
func (c *translation) chooseTool() error {
	if c.name == "shell" {
		if text, ok := patchInCommand(c.args, c.Root); ok {
			c.name, c.args = tools.PatchName, arguments{"input": encode(text)}
		}
	}
	if c.name != "edit" || !hasWord(editorNames, normalize(c.sentName)) {
		return nil
	}
	command := c.args.take("command").Str
	name, ok := map[string]string{"view": "read", "create": "write", "str_replace": "edit"}[command]
	if !ok {
		return fmt.Errorf("the command %.50q is not supported; use the tools read, write and edit", command)
	}
	c.name = name
	return nil
}

func adjustRead(c *translation) error {
	if lines := c.args.take("view_range"); lines.Exists() {
		if lines = gjson.ParseBytes(coerce([]byte(lines.Raw), "array")); len(lines.Array()) != 2 {
			return errors.New("view_range must be two line numbers; or use offset and limit")
		}
		c.args["offset"], c.args["end_line"] = []byte(lines.Get("0").Raw), []byte(lines.Get("1").Raw)
	}
	if page := c.args.get("pages"); page.Type == gjson.Number {
		c.args.set("pages", page.Raw)
	}
	last, err := c.args.takeNumber("end_line")
	if last > 0 {
		first := max(c.args.get("offset").Int(), 1)
		if int64(last) < first {
			return errors.New("the last line comes before the first; use offset and limit")
		}
		c.args.set("limit", int64(last)-first+1)
	}
	return err
}

// globsOfTypes has the file types of ripgrep that are not simply an extension.
var globsOfTypes = map[string]string{
	"js": "*.{js,jsx,mjs,cjs,vue}", "ts": "*.{ts,tsx,mts,cts}", "typescript": "*.{ts,tsx,mts,cts}", "py": "*.{py,pyi}", "python": "*.{py,pyi}",
	"rust": "*.rs", "ruby": "*.rb", "c": "*.{c,h}", "cpp": "*.{cpp,cc,cxx,h,hh,hpp}", "csharp": "*.cs", "kotlin": "*.{kt,kts}",
	"yaml": "*.{yaml,yml}", "markdown": "*.md", "html": "*.{html,htm}", "css": "*.{css,scss}", "sh": "*.{sh,bash,zsh}",
}

func adjustGrep(c *translation) error {
	args := c.args
	if output, ok := map[string]string{"content": "lines", "files_with_matches": "files"}[args.get("output").Str]; ok {
		args.set("output", output)
	}
	before, errBefore := args.takeNumber("-B")
	after, errAfter := args.takeNumber("-A")
	if lines := max(before, after); lines > args.get("context").Float() {
		args.set("context", lines)
	}
	literal, errLiteral := args.takeBool("literal")
	if literal {
		args.set("pattern", regexp.QuoteMeta(args.get("pattern").String()))
	}
	multiline, errMultiline := args.takeBool("multiline")
	if multiline {
		return errors.New("a pattern matches within one line; search for one of the lines, and set context")
	}
	if kind := args.take("type").String(); kind != "" {
		if args.get("glob").Str != "" {
			return errors.New("type and glob both select files; send only glob")
		}
		glob, ok := globsOfTypes[kind]
		if !ok {
			glob = "*." + kind
		}
		args.set("glob", glob)
	}
	return errors.Join(errBefore, errAfter, errLiteral, errMultiline)
}

// builtinAgents maps the built-in agents of other tools to cadre's.
var builtinAgents = map[string]string{"general-purpose": "general", "default": "general", "explore": "scout", "explorer": "scout", "plan": "planner"}

func adjustTask(c *translation) error {
	args := c.args
	sent := args.get("agent").Str
	if own, ok := builtinAgents[strings.ToLower(sent)]; ok && c.HasAgent != nil && !c.HasAgent(sent) {
		args.set("agent", own)
	}
	if args.get("model").Str == "inherit" {
		delete(args, "model")
	}
	if list := args.get("tools").Str; strings.Contains(list, ",") && !strings.Contains(list, "[") {
		args.set("tools", strings.Fields(strings.ReplaceAll(list, ",", " ")))
	}
	// Some models fill in every argument. Their empty list does not mean a child without tools.
	isEmptyList := func(name string) bool { return args.get(name).IsArray() && len(args.get(name).Array()) == 0 }
	if isEmptyList("tools") && slices.ContainsFunc([]string{"items", "files", "owns"}, isEmptyList) {
		delete(args, "tools")
	}
	switch isolation := args.take("isolation").String(); isolation {
	case "worktree":
		args.set("isolate", true)
	case "", "none":
	default:
		return fmt.Errorf("isolation %.50q is not supported; set isolate to give the child a git worktree", isolation)
	}
	return nil
}

// adjustAsk unpacks a list of questions, whose options may be objects.
func adjustAsk(c *translation) error {
	questions := c.args.take("questions")
	if !questions.Exists() {
		return nil
	}
	list := gjson.ParseBytes(coerce([]byte(questions.Raw), "array")).Array()
	if len(list) != 1 {
		return errors.New("send one question in each call, as question and options")
	}
	var options []string
	for _, option := range list[0].Get("options").Array() {
		if option.IsObject() {
			options = append(options, strings.TrimSuffix(option.Get("label").Str+": "+option.Get("description").Str, ": "))
		} else {
			options = append(options, option.String())
		}
	}
	c.args.set("question", list[0].Get("question").Str)
	c.args.set("options", options)
	return nil
}
