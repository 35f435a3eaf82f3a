package acp

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// maxExcuse is the length in bytes above which a reply always counts as an answer.
const maxExcuse = 600

// excuses returns the patterns for an excuse, which is a reply that says that the program needs a
// login or has reached a usage limit. Each matches the start of a sentence.
var excuses = sync.OnceValues(func() (login, limit *regexp.Regexp) {
	compile := func(says string) *regexp.Regexp {
		const start = `(?i)(?:^|[.!:·∙\n] *)\W{0,8}(?:your? (?:are |have |is )?|you['’](?:re|ve) )?`
		return regexp.MustCompile(start + `(?:` + says + `)\b`)
	}
	const logIn = `(?:log ?in|sign ?in|(?:re-?)?authenticate)`
	login = compile(`not (?:currently )?(?:logged[ -]in|signed[ -]in|authenticated)|(?:please|must|need to) (?:first )?` + logIn +
		`|(?:please )?(?:run|use|type) \W?(?:[\w-]+ ){0,2}/?login\W? (?:first|to)|please run \W?(?:[\w-]+ ){0,2}/?login` +
		`|(?:authentication|login|sign-in) (?:is )?required|(?:invalid|missing|no) api[ _]key|(?:login|oauth token) (?:has )?expired`)
	limit = compile(`(?:reached|hit|exceeded) your (?:[\w-]+ ){0,2}(?:limit|quota)|(?:usage limit|quota) (?:has been )?(?:reached|exceeded)|credit balance is too low`)
	return login, limit
})

// CheckReply returns an error if reply asks for a login or reports a usage limit, and so is no answer
// to task. It is for a turn that shows no sign of a model's work. A reply that the task itself
// contains passes. The error quotes the reply, so an answer that is mistaken for an excuse is not lost.
func (p *Program) CheckReply(task, reply string) error {
	if len(reply) > maxExcuse {
		return nil
	}
	reply = strings.TrimSpace(ansi.Strip(reply))
	// A one-word reply cannot match, so it is not worth compiling the patterns for it.
	if !strings.Contains(reply, " ") || strings.Contains(task, reply) {
		return nil
	}
	switch login, limit := excuses(); {
	case login.MatchString(reply):
		return fmt.Errorf("acp/%s is not signed in (it replied %q); %s", p.Name, reply, p.SignIn)
	case limit.MatchString(reply):
		return fmt.Errorf("acp/%s %w (it replied %q)", p.Name, ErrUsageLimit, reply)
	}
	return nil
}
