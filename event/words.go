package event

import "strings"

// Person stands for the person where an agent's name would.
const Person = "the person"

// Mark opens each line that the runtime writes to a model.
const Mark = "[cadre]"

const letterhead = Mark + " Message from "

// Letter returns the mail that takes text to a live agent, from another or from the [Person].
func Letter(from, text string) string { return letterhead + from + ":\n" + text }

// OpenLetter undoes [Letter]. It returns any other mail as it is.
func OpenLetter(mail string) (from, text string) {
	if rest, ok := strings.CutPrefix(mail, letterhead); ok {
		from, text, _ = strings.Cut(rest, ":\n")
		return from, text
	}
	return "", mail
}

// Words returns a Mailed event's text, and whether the person or a caller wrote it rather
// than the runtime. from is empty for the one who gave the agent its job.
func (e Event) Words() (from, text string, ok bool) {
	from, text = OpenLetter(e.Text)
	return from, text, from != "" || e.From == "" && !strings.HasPrefix(text, Mark+" ")
}

// Brief returns a Spawned event's task, without the paragraph in which the runtime says where the agent is.
func (e Event) Brief() string {
	if e.Text != "" || e.Message == nil {
		return e.Text
	}
	_, brief, _ := strings.Cut(e.Message.Text, "\n\n")
	return strings.TrimSpace(brief)
}
