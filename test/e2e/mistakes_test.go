//go:build linux

package e2e

import (
	"strings"
	"testing"
)

func TestAMistakeIsExplainedAndStartsNothing(t *testing.T) {
	l := newLab(t, nil)
	l.write(".cadre/agents/broken.md", "---\nname: broken\ndescription: Has a bad mode.\nmode: rw\n---\n")
	l.write("../typo/cadre/config.toml", "model = 'chat/big'\nmax_concurent = 2\n")
	l.write("../unclosed/cadre/config.toml", "\n\nmodel = 'chat/big\n")
	for line, want := range map[string][]string{
		"XDG_CONFIG_HOME=~/none cadre -p job":     {"no key was found", "set ANTHROPIC_API_KEY", "cadre demo"},
		"XDG_CONFIG_HOME=~/typo cadre -p job":     {"config.toml:2", "max_concurent", "max_concurrent"},
		"XDG_CONFIG_HOME=~/unclosed cadre -p job": {"config.toml:3"},
		"LAB_KEY= cadre -p job":                   {"set LAB_KEY"},
		"cadre -p job -m nope":                    {`unknown model "nope"`, "cadre models"},
		"cadre -p job -m nope/big":                {`unknown provider "nope"`, "chat"},
		"cadre -p job --modal big":                {"--modal", `"--model"`, "? See `cadre --help`"},
		"cadre -p job --mode rw":                  {`"rw"`, "readonly, plan, ask, edit or auto"},
		"cadre -p job --max-depth -1":             {"--max-depth", "at least 0"},
		"cadre -p job --tools nope":               {`"nope"`, "fs-read"},
		"cadre -p job -C nowhere":                 {"cannot work in nowhere"},
		"cadre -p find the bug":                   {"unexpected argument the", `-p "…"`},
		"cadre run scuot job":                     {`unknown agent "scuot"`, `did you mean "scout"`},
		"cadre run broken job":                    {"broken.md:4", `unknown mode "rw"`},
		"cadre":                                   {"there is no job", "-p"},
		"cadre resume":                            {"no session has run", "cadre sessions --all"},
	} {
		p := l.sh(line + " --output-format json")
		p.complains(2, want...)
		if r := p.result(); r.OK || r.Session != nil || "cadre: "+*r.Error+"\n" != p.stderr.String() {
			t.Errorf("%s: stdout = %s, stderr = %s", line, p.stdout, p.stderr)
		}
	}
	if left, asked := l.sessions(), l.asked(); len(left)+len(asked) > 0 {
		t.Errorf("sessions = %v, requests = %v; want none", left, asked)
	}
}

func TestAServerThatWillNotDoIsExplained(t *testing.T) {
	l := newLab(t, script{"job": {say("done")}})
	local := "cadre -p job -m openai-compatible/big"
	for line, want := range map[string][]string{
		"cadre -p job -m chat/nope":                              {"404", "cadre models"},
		"LAB_KEY=wrong cadre -p job -m messages/big":             {"401", "check the key in LAB_KEY"},
		"OPENAI_COMPATIBLE_BASE_URL=" + l.URL + "/web/ " + local: {"text/html", "base URL of a model server"},
		"OPENAI_COMPATIBLE_BASE_URL=" + deadURL(t) + " " + local: {"refused", "check that a server is running at"},
	} {
		p := l.sh(line)
		p.complains(1, want...)
		p.stdout.is("")
	}

	// The next step that it gives works.
	words := strings.Fields(l.with("LAB_KEY=wrong").cadre("-p", "job").exits(1).stderr.String())
	l.sh(strings.Join(words[len(words)-3:], " ")).exits(0).stdout.is("done\n")
}
