package spec

import (
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/tool"
)

// counterparts gives other tools' names for cadre's. A name is in a row only if
// it grants all that the row's tools do.
var counterparts = []struct{ tools, names string }{
	{"read", "read view read_file read_many_files read/readFile search/readFile fs.read"},
	{"glob", "glob find ls list list_dir list_directory file_search search/fileSearch search/listDirectory fs.glob fs.list"},
	{"grep", "grep grep_search search_file_content text_search search/textSearch fs.grep fs.search"},
	{"glob grep", "search"},
	{"read glob grep", "fs-read codebase search/codebase"},
	{"write", "write write_file create create_file edit/createFile fs.write"},
	{"edit", "edit multi_edit replace str_replace edit_file edit_files edit/editFiles patch fs.edit"},
	{"write edit", "fs-write apply_patch"},
	{"shell", "shell bash powershell execute run_shell_command run_commands run_in_terminal execute/runInTerminal " +
		"runCommands/runInTerminal shell_tool shell.exec shell.run"},
	{"fetch", "fetch web_fetch web/fetch fetch_content"},
	{"search", "web_search google_web_search web_search_request"},
	{"fetch search", "web"},
	{"task agents", "task agent custom-agent subagent run_subagent agent/runSubagent multi_agent"},
	{"ask", "ask ask_user ask_user_question question ask_questions vscode/askQuestions contact_supervisor"},

	// With no counterpart, but no slips of the pen either.
	{"", "todo todos todo_write todo_read write_todos task_create task_get task_list task_update task_output task_stop " +
		"notebook_read notebook_edit bash_output kill_shell kill_bash skill activate_skill slash_command send_message " +
		"enter_plan_mode exit_plan_mode tool_search lsp doom_loop codesearch save_memory get_search_content changes problems usages " +
		"find_test_files github_repo run_tasks run_tests test_failure search_results terminal_last_command terminal_selection"},
}

var toolsByName = sync.OnceValue(func() map[string][]string {
	byName := map[string][]string{}
	for _, row := range counterparts {
		tools := strings.Fields(row.tools)
		for name := range strings.FieldsSeq(row.names) {
			byName[fold(name)] = tools
		}
	}
	return byName
})

// toolsNamed returns the tools that a name grants, and whether the name is a known one.
func (d *draft) toolsNamed(name string) ([]string, bool) {
	if i := slices.IndexFunc(d.site.from.Custom, func(custom string) bool { return strings.EqualFold(custom, name) }); i >= 0 {
		return []string{d.site.from.Custom[i]}, true
	}
	if d.dialect == own {
		if tools, err := tool.Expand(name); err == nil {
			return tools, true
		}
	}
	if d.dialect.name == "copilot" && fold(name) == "edit" {
		return []string{"write", "edit"}, true
	}
	if tools, ok := toolsByName()[fold(name)]; ok {
		return tools, true
	}
	server, item, ok := d.dialect.mcpName(name)
	switch {
	case !ok:
		return nil, false
	case server == "" || strings.Contains(server, "*") || item != "*" && strings.Contains(item, "*"):
		return nil, true
	case item == "" || item == "*":
		return []string{"mcp:" + server}, true
	}
	return []string{"mcp:" + server + "/" + item}, true
}

// mcpName reads the ways to name an MCP server or one of its tools.
func (d *dialect) mcpName(name string) (server, item string, ok bool) {
	for _, form := range [][2]string{{"mcp:", "/"}, {"mcp__", "__"}, {"mcp_", "_"}} {
		if prefix := form[0]; len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) {
			server, item, _ = strings.Cut(name[len(prefix):], form[1])
			return server, item, true
		}
	}
	server, item, ok = strings.Cut(name, "/")
	toolSets := []string{"read", "edit", "search", "execute", "web", "agent", "vscode", "browser", "runcommands", "runtasks"}
	if slices.Contains(toolSets, fold(server)) {
		return "", "", ok
	}
	return server, item, ok && d.name == "copilot"
}

// allMCP stands for every MCP tool, in a denial.
const allMCP = "mcp:"

// toolsMatching returns the tools that have a folded name for which match is true.
func (d *draft) toolsMatching(match func(name string) bool) []string {
	var found []string
	for name, tools := range toolsByName() {
		if match(name) {
			found = append(found, tools...)
		}
	}
	custom := slices.DeleteFunc(slices.Clone(d.site.from.Custom), func(name string) bool { return !match(fold(name)) && !match(name) })
	return append(tool.Keep(tool.Core(), found), custom...)
}

// toolsDenied is like toolsNamed, but where a name is unclear it errs towards more.
func (d *draft) toolsDenied(name string) ([]string, bool) {
	server, _, isMCP := d.dialect.mcpName(name)
	switch {
	case !strings.ContainsAny(name, "*?"):
		tools, known := d.toolsNamed(name)
		group, err := tool.Expand(name)
		return slices.Concat(tools, group), known || err == nil
	case isMCP && server != "" && !strings.ContainsAny(server, "*?"):
		return []string{"mcp:" + server}, true
	case name == "*":
		return slices.Concat(tool.Core(), d.site.from.Custom, []string{allMCP}), true
	}
	return append(d.toolsMatching(func(known string) bool { return matches(fold(name), known) }), allMCP), true
}

// overlap reports whether two names of tools have one in common, as a server and one of its tools do.
func overlap(a, b string) bool {
	a, b = strings.ToLower(a)+"/", strings.ToLower(b)+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) || b == allMCP+"/" && strings.HasPrefix(a, allMCP)
}

// cutScope takes Bash(git diff:*) apart. A scope that covers everything is none.
func cutScope(entry string) (name, scope string) {
	name, scope, _ = strings.Cut(entry, "(")
	if scope == "*)" || scope == "**)" {
		scope = ""
	}
	return strings.TrimSpace(name), scope
}
