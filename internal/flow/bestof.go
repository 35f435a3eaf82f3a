package flow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/delegate"
	"github.com/cadre/cadre/internal/tree"
	"github.com/cadre/cadre/internal/workspace"
	"github.com/cadre/cadre/tool"
)

// A survivor is an attempt that has completed and passed.
type survivor struct {
	*event.Agent
	diff string
}

// bestOf runs the attempts apart, and takes the winner's changes into the flow's own worktree.
func (r *run) bestOf() (tree.Outcome, error) {
	attempts, err := r.do(r.attempts())
	if err != nil {
		return tree.Outcome{}, err
	}
	out := tree.Outcome{Choice: &event.Choice{Dropped: make(map[string]string)}}
	survivors, err := r.sift(attempts, out.Choice.Dropped)
	if err != nil {
		return tree.Outcome{}, err
	}
	if len(survivors) == 0 {
		out.Choice.Rule = event.NonePassed
		reason := fmt.Sprintf("none of %d attempts passed; %s %s", len(attempts), attempts[0].Name, out.Choice.Dropped[attempts[0].Name])
		return out, &tree.Shortfall{Status: cmp.Or(shortfall(attempts), &tree.Shortfall{Status: event.Failed}).Status, Reason: reason}
	}
	winner, err := r.choose(survivors, out.Choice)
	if err == nil {
		err = r.node.Take(winner.Name)
	}
	if err == nil {
		out.Choice.Winner, out.Text, out.Data, out.Check = winner.Name, winner.Response, winner.Data, winner.Verdict()
	}
	return out, err
}

func (r *run) attempts() []job {
	approaches := strings.Split(strings.TrimSpace(approachesText), "\n")
	alike := !slices.ContainsFunc(r.Steps, func(s event.Step) bool { return s.Agent != r.Steps[0].Agent })
	jobs := make([]job, len(r.Steps))
	for i, step := range r.Steps {
		jobs[i] = job{strconv.Itoa(i), func() (tree.Plan, error) {
			role, err := r.host.Cast(step, r.Schema, 1)
			if err != nil {
				return tree.Plan{}, err
			}
			role.Isolate, role.Consented = r.node.Spawn.Base != nil || role.Runner != nil, r.node.Spawn.Consented
			brief := r.Input
			if alike {
				brief += "\n\n[cadre] " + approaches[i%len(approaches)]
			}
			m, err := role.Mold(r.node.Context())
			p := m.Plan(brief, nil)
			p.Description = fmt.Sprintf("attempt %d: %s", i+1, delegate.Gist(r.Input))
			return p, err
		}}
	}
	return jobs
}

// sift notes why each attempt that is no survivor was dropped.
func (r *run) sift(attempts []*event.Agent, dropped map[string]string) (survivors []survivor, err error) {
	untouched := sync.OnceValue(r.node.VerifyNow) // an attempt that changed nothing stands or falls with the files as they were
	for _, a := range attempts {
		s, why := survivor{Agent: a}, a.Trouble()
		switch {
		case why != "":
		case a.Evidence != nil:
			if s.diff, err = r.diff(a.Name); err != nil {
				return nil, err
			}
		case a.Base != nil && untouched().Failed():
			why = "changed nothing; " + untouched().String()
		}
		if why != "" {
			dropped[a.Name] = why
		} else {
			survivors = append(survivors, s)
		}
	}
	// Where the others had to change files, and failed, giving up is no win.
	changed := func(a *event.Agent) bool { return a.Evidence != nil }
	if slices.ContainsFunc(attempts, changed) && !slices.ContainsFunc(survivors, func(s survivor) bool { return changed(s.Agent) }) {
		for _, s := range survivors {
			dropped[s.Name] = "changed nothing"
		}
		survivors = nil
	}
	return survivors, r.node.Context().Err()
}

func (r *run) diff(name string) (string, error) {
	branches, err := r.node.Branches(name)
	if err != nil {
		return "", err
	}
	diff, err := branches[0].Diff()
	return r.node.Tree().Redact(diff), err
}

func (r *run) choose(survivors []survivor, c *event.Choice) (survivor, error) {
	favourite, votes, tied := vote(survivors)
	switch len(survivors) {
	case 1:
		c.Rule = event.LoneSurvivor
		return favourite, nil
	case votes:
		c.Rule = event.Unanimous
		return favourite, nil
	}
	winner, reason, err := r.judge(survivors)
	switch {
	case err == nil:
		c.Rule, c.Reason = event.Judged, reason
		return winner, nil
	case r.node.Context().Err() != nil:
		return winner, err
	case !tied:
		c.Rule, c.Reason = event.Majority, fmt.Sprintf("%d of %d agree, and the judge gave no verdict: %v", votes, len(survivors), err)
		return favourite, nil
	}
	c.Rule = event.Undecided
	return winner, fmt.Errorf("the %d attempts that passed have no majority, and the judge gave no verdict: %w", len(survivors), err)
}

// vote returns the first survivor with the commonest result, and whether another result is as common.
func vote(survivors []survivor) (favourite survivor, votes int, tied bool) {
	counts := make(map[string]int)
	for _, s := range survivors {
		counts[s.result()]++
	}
	for _, s := range survivors {
		if n := counts[s.result()]; n > votes {
			favourite, votes, tied = s, n, false
		} else if n == votes && s.result() != favourite.result() {
			tied = true
		}
	}
	return favourite, votes, tied
}

var answerLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)^[*_ ]*(?:final )?answer[*_]*:[*_ ]*(\S.*)$`) })

// result is equal for attempts that agree: in their changes, else their data, else their answer.
func (s survivor) result() string {
	if s.diff != "" {
		return s.diff
	}
	if s.Data != nil {
		var data any
		d := json.NewDecoder(bytes.NewReader(s.Data))
		d.UseNumber()
		_ = d.Decode(&data)                // it has been parsed before
		canonical, _ := json.Marshal(data) // with sorted keys
		return string(canonical)
	}
	text := s.Response
	if lines := answerLine().FindAllStringSubmatch(text, -1); lines != nil {
		text = lines[len(lines)-1][1]
	}
	return strings.ToLower(strings.Join(strings.Fields(strings.TrimRight(text, "*_. \r\n")), " "))
}

// judge has an agent read the survivors and pick one.
func (r *run) judge(survivors []survivor) (winner survivor, reason string, err error) {
	schema := fmt.Appendf(nil, verdictSchema, len(survivors))
	role, err := r.host.Cast(*r.Synthesize, schema, 1)
	if err != nil {
		return winner, "", err
	}
	role.Mode, role.Isolate, role.Runner = tool.ReadOnly, false, nil
	share := room(role.Window()) / (2*len(survivors) + 1)
	parts := []string{judgeText + "\n[cadre] The task:\n" + clip(r.Input, share)}
	for i, s := range survivors {
		parts = append(parts, fmt.Sprintf("[cadre] Attempt %d says:\n%s", i+1, clip(s.Response, share)))
		if s.Base != nil {
			parts = append(parts, fmt.Sprintf("[cadre] The changes of attempt %d:\n%s", i+1, cmp.Or(clip(s.diff, share), "none")))
		}
	}
	brief := strings.Join(parts, "\n\n")
	judges, err := r.do([]job{r.aside("judge the attempts", brief, func() (delegate.Mold, error) { return role.Mold(r.node.Context()) })})
	if err = cmp.Or(err, allOK(judges)); err != nil {
		return winner, "", err
	}
	var verdict struct {
		Winner float64 // a schema's integer may be written 2.0
		Reason string
	}
	if err := json.Unmarshal(judges[0].Data, &verdict); err != nil {
		return winner, "", err
	}
	return survivors[int(verdict.Winner)-1], verdict.Reason, nil
}

const verdictSchema = `{"type":"object","required":["reason","winner"],"additionalProperties":false,` +
	`"properties":{"reason":{"type":"string"},"winner":{"type":"integer","minimum":1,"maximum":%d}}}`

func clip(text string, size int) string {
	if len(text) > size {
		text = workspace.Clip(text, size) + fmt.Sprintf("\n(cut; %d bytes in all)", len(text))
	}
	return delegate.Inert(text)
}
