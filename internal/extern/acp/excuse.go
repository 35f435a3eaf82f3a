package acp

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// maxExcuse is the length in bytes above which a reply is taken for an answer, whatever it says.
const maxExcuse = 600

// An excuse is a kind of reply with which a program says that it cannot work.
type excuse struct {
	// says matches the start of such a reply, or of one of its first sentences.
	says *regexp.Regexp
	// topic matches a task to which such a reply could be the answer.
	topic *regexp.Regexp
}

var excuses = sync.OnceValues(func() (login, limit excuse) {
	compile := func(says, topic string) excuse {
		const start = `(?i)(?:^|[.!:·∙\n] *)\W{0,8}(?:your? (?:are |have |is )?|you['’](?:re|ve) )?`
		return excuse{regexp.MustCompile(start + `(?:` + says + `)\b`), regexp.MustCompile(`(?i)` + topic)}
	}
	const logIn = `(?:log ?in|sign ?in|(?:re-?)?authenticate)`
	login = compile(
		`not (?:currently )?(?:logged[ -]in|signed[ -]in|authenticated)|(?:please|must|need to) (?:first )?`+logIn+
			`|(?:please )?(?:run|use|type) \W?(?:[\w-]+ ){0,2}/?login\W? (?:first|to)|please run \W?(?:[\w-]+ ){0,2}/?login`+
			`|(?:authentication|login|sign-in) (?:is )?required|(?:invalid|missing|no) api[ _]key|(?:login|oauth token) (?:has )?expired`,
		`log(?:ged|ging)?[ -]?(?:in|on|out)\b|sign(?:ed|ing)?[ -]?(?:in|on|out)\b|auth[ezn]|\bo?auth\b|authori|credential|api[ _-]?key|\b40[13]\b`)
	limit = compile(
		`(?:reached|hit|exceeded) your (?:[\w-]+ ){0,2}(?:limit|quota)|(?:usage limit|quota) (?:has been )?(?:reached|exceeded)|credit balance is too low`,
		`limit|quota|credit|\b429\b`)
	return login, limit
})

// CheckReply returns an error if reply asks for a login or reports a usage limit, and so is no answer
// to task. It is for a turn that shows no sign of a model's work. A reply that could be the answer to
// the task, because that is about logins or limits, passes.
func (p *Program) CheckReply(task, reply string) error {
	if len(reply) > maxExcuse {
		return nil
	}
	reply = strings.TrimSpace(ansi.Strip(reply))
	if !strings.Contains(reply, " ") { // No excuse is one word, and the patterns take time to compile.
		return nil
	}
	switch login, limit := excuses(); {
	case login.says.MatchString(reply) && !login.topic.MatchString(task):
		return fmt.Errorf("acp/%s is not signed in (it replied %q); %s", p.Name, reply, p.SignIn)
	case limit.says.MatchString(reply) && !limit.topic.MatchString(task):
		return fmt.Errorf("acp/%s %w (it replied %q)", p.Name, ErrUsageLimit, reply)
	}
	return nil
}
