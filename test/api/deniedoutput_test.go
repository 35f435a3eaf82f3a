package cadre_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"testing"

	. "github.com/cadre/cadre/llm/llmtest"
	"github.com/cadre/cadre/tool"
)

func TestAnApprovedCommandShowsNoLineOfADeniedFile(t *testing.T) {
	t.Parallel()
	w := newRepo(t, Script{
		"short":      {shell("sh app.sh"), Echo},
		"long":       {shell("seq 20000; sh app.sh; seq 20000"), Echo},
		"background": {Call("shell", Args{"command": "sh app.sh", "background": true}), Echo},
		"read":       {shell("cat example"), Echo},
		"unopened":   {shell("sh -c 'cat example'"), Echo},
	})
	w.write("conf/.env", "MODE=development\nDB='db.internal/payroll'\n")
	w.write("example", "MODE=development\n")
	w.write("app.sh", `. conf/.env; echo "cannot connect to $DB"; cat conf/.env`)
	for i := range 300 {
		w.write(fmt.Sprintf("build/lib/%d.js", i), "\n")
	}
	w.opts.Settings.Mode, w.opts.Yes, w.opts.Settings.Deny = tool.Ask, true, []string{"read:.env", "read:build"}

	const redacted = "cannot connect to [cadre:" + "redacted:denied-file]"
	short := w.prompt("short").Response
	has(t, short, redacted)
	lacks(t, short, "payroll", "development")
	lacks(t, w.prompt("background").Response, "payroll")

	long := w.prompt("long").Response
	log, err := os.ReadFile(regexp.MustCompile(`all output is in (/[^\]]+)`).FindStringSubmatch(long)[1])
	must(t, err)
	has(t, string(log), redacted)
	lacks(t, string(log), "payroll")

	has(t, w.prompt("read").Response, "MODE=development")
	if runtime.GOOS == "linux" { // Other systems do not tell which files were opened.
		has(t, w.prompt("unopened").Response, "MODE=development")
	}
}

func TestGitMasksDeniedFilesInANestedRepository(t *testing.T) {
	t.Parallel()
	w := newRepo(t, Script{"go": {shell("cd repos/app && git log -p"), Echo}})
	w.write(".gitignore", "repos\n")
	w.write("repos/app/.env", "SALARY\n")
	w.write("repos/app/main.go", "package main\n")
	for _, step := range []string{"init -q", "add .", "-c user.name=Pat -c user.email=pat@example.com commit -qm first"} {
		w.git("-C repos/app " + step)
	}
	w.opts.Settings.Mode, w.opts.Settings.Deny = tool.Ask, []string{"read:.env"}
	shown := w.prompt("go").Response
	has(t, shown, "package main")
	lacks(t, shown, "SALARY")
}
