package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

// maxLimit bounds the value of a limit, so that it fits the type of every setting.
const maxLimit = 2e9

// A limit is a setting that /raise can raise. Its value is in dollars, in seconds or a count.
type limit struct {
	name, alias, about string
	// get returns the value in the settings, and whether there is one.
	get func(cadre.Settings) (float64, bool)
	set func(*cadre.Settings, float64)
	// own, if set, returns the value that an agent has from its definition, or 0.
	own func(*event.Spawn) float64
}

var limits = []*limit{
	{
		name: "max_cost", alias: "cost", about: "dollars for all agents together",
		get: func(s cadre.Settings) (float64, bool) { return number(s.MaxCost) },
		set: func(s *cadre.Settings, v float64) { s.MaxCost = &v },
		own: func(s *event.Spawn) float64 { return s.MaxCost },
	},
	{
		name: "max_tokens", alias: "tokens", about: "tokens for all agents together",
		get: func(s cadre.Settings) (float64, bool) { return number(s.MaxTokens) },
		set: func(s *cadre.Settings, v float64) { s.MaxTokens = new(int(v)) },
	},
	{
		name: "max_turns", alias: "turns", about: "replies of one agent",
		get: func(s cadre.Settings) (float64, bool) { return number(s.MaxTurns) },
		set: func(s *cadre.Settings, v float64) { s.MaxTurns = new(int(v)) },
		own: func(s *event.Spawn) float64 { return float64(s.MaxTurns) },
	},
	{
		name: "checkpoint", alias: "time", about: "running time of one agent",
		get: func(s cadre.Settings) (float64, bool) { return s.Checkpoint.Value().Seconds(), s.Checkpoint != "" },
		set: func(s *cadre.Settings, v float64) { s.Checkpoint = cadre.Duration(formatSeconds(v)) },
		own: func(s *event.Spawn) float64 { return s.Checkpoint.Seconds() },
	},
	{
		name: "max_spawns", alias: "spawns", about: "children in the session",
		get: func(s cadre.Settings) (float64, bool) { return number(s.MaxSpawns) },
		set: func(s *cadre.Settings, v float64) { s.MaxSpawns = new(int(v)) },
	},
}

func number[T int | float64](value *T) (float64, bool) {
	if value == nil {
		return 0, false
	}
	return float64(*value), true
}

func formatSeconds(v float64) string {
	text := time.Duration(v * float64(time.Second)).String()
	return strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
}

func findLimit(name string) *limit {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	if i := slices.IndexFunc(limits, func(l *limit) bool { return l.name == name || l.alias == name }); i >= 0 {
		return limits[i]
	}
	return nil
}

// format returns a value as the user would type it.
func (l *limit) format(v float64) string {
	if l.alias == "time" {
		return formatSeconds(v)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// show returns a value with its unit.
func (l *limit) show(v float64) string {
	if l.alias == "cost" {
		return event.Dollars(&v)
	}
	return l.format(v)
}

func (l *limit) parse(text string) (float64, error) {
	v, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	want := "a whole number"
	switch l.alias {
	case "time":
		var d time.Duration
		d, err = time.ParseDuration(text)
		v, want = d.Seconds(), "a length of time, such as 30m"
	case "cost":
		want = "a number of dollars"
	default:
		if v != math.Trunc(v) {
			err = strconv.ErrSyntax
		}
	}
	if err != nil || math.IsNaN(v) || v > maxLimit {
		return 0, fmt.Errorf("%s takes %s, and not %.40q", l.name, want, text)
	}
	return v, nil
}

// ofSession returns the session's limit, and whether it has one.
func (l *limit) ofSession(s *event.State) (float64, bool) {
	var settings cadre.Settings
	_ = json.Unmarshal(s.Session.Settings, &settings) // A session without settings has had no job, and so has no limit to raise.
	return l.get(settings)
}

// current returns the lower of the session's limit and its root agent's own, and whether there is either.
func (l *limit) current(s *event.State) (v float64, ok bool) {
	if v, ok = l.ofSession(s); l.own != nil && s.Root != nil {
		if own := l.own(s.Root.Spawn); own > 0 && (!ok || own < v) {
			return own, true
		}
	}
	return v, ok
}

// next returns the value to suggest. It doubles the limit until the job has room for more than its next request.
func (l *limit) next(s *event.State) float64 {
	now, _ := l.current(s)
	next := cmp.Or(2*now, 1)
	if reached, _ := reachedLimit(s); reached.Setting == l.name {
		for next < 1.5*reached.Needed {
			next *= 2
		}
	}
	return min(next, maxLimit)
}

// check returns the reason why the limit cannot be raised to v, if there is one.
func (l *limit) check(s *event.State, v float64) error {
	if now, ok := l.current(s); !ok {
		return fmt.Errorf("this session has no %s, so there is nothing to raise", l.name)
	} else if v <= now {
		return fmt.Errorf("%s is %s already; give a higher value", l.name, l.show(now))
	}
	return nil
}

func stoppedAtLimit(s *event.State) bool {
	return s.Root != nil && (s.Root.Status == event.Limit || s.Root.Status == event.Checkpoint)
}

// reachedLimit returns the limit that the latest job has reached, if any, and says what happened.
func reachedLimit(s *event.State) (none event.ReachedLimit, reason string) {
	if s.Root == nil || s.Root.Status.Live() {
		return none, ""
	}
	if stoppedAtLimit(s) {
		candidates := []*event.Agent{s.Root}
		if s.Root.Flow != nil { // A flow ends at the limit that one of its steps has reached.
			candidates = s.Root.Subtree()
		}
		for _, a := range candidates {
			if a.Limit != none {
				return a.Limit, a.Error
			} else if a.Status == event.Checkpoint && a.Flow == nil {
				return event.ReachedLimit{Setting: "checkpoint"}, "checkpoint: " + a.Name + " has used its time"
			}
		}
	}
	spawns := findLimit("max_spawns")
	if s.Spawns > 0 && startedChildInLatestJob(s) {
		if most, ok := spawns.current(s); ok && float64(s.Spawns) >= most {
			return event.ReachedLimit{Setting: spawns.name}, fmt.Sprintf("max_spawns: the session has started %d of %s children", s.Spawns, spawns.format(most))
		}
	}
	return none, ""
}

func startedChildInLatestJob(s *event.State) bool {
	return s.Agents[len(s.Agents)-1].JobSeq > s.Root.JobSeq
}

// raise raises a limit, and goes on with a job that a limit has ended.
func raise(_ context.Context, in Input) (r Result, err error) {
	state := in.Session.State()
	l, v, err := parseRaise(in.Args, state)
	if err != nil {
		return r, err
	}
	var to cadre.Settings
	l.set(&to, v)
	if err := in.Session.RaiseLimits(to); err != nil {
		return r, err
	}
	if now, _ := l.ofSession(in.Session.State()); now == v { // Otherwise only the root agent's own limit was lower.
		r.Settings = to
	}
	if r.Confirmation = fmt.Sprintf("%s is now %s", l.name, l.show(v)); stoppedAtLimit(state) {
		r.Job = &Job{Continue: true}
	}
	return r, nil
}

func parseRaise(args string, s *event.State) (l *limit, v float64, err error) {
	name, value := firstWord(args)
	reached, _ := reachedLimit(s)
	if name = cmp.Or(name, reached.Setting); name == "" {
		return nil, 0, fmt.Errorf("the latest job has reached no limit, so name one; %w", ErrUsage)
	}
	if l = findLimit(name); l == nil {
		return nil, 0, errors.New("name one of max_cost, max_tokens, max_turns, checkpoint and max_spawns")
	}
	if value == "" {
		v = l.next(s)
	} else if v, err = l.parse(value); err != nil {
		return nil, 0, err
	}
	return l, v, l.check(s, v)
}

func raisableLimits(_ context.Context, s Scope) (choices []Choice, _ error) {
	for _, l := range limits {
		if now, ok := l.current(s.State); ok {
			choices = append(choices, Choice{Value: l.name, About: l.about + ", now " + l.show(now)})
		}
	}
	return orExplain(choices, "This session has had no job yet")
}
