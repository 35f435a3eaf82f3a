package tui

import (
	"cmp"
	"context"
	"errors"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/screen"
	"github.com/cadre/cadre/internal/view"
	"github.com/cadre/cadre/internal/view/command"
)

// A commandRunner acts on what the user submits. It sends messages, runs the
// commands of package command, and shows their results.
type commandRunner struct {
	loop     *loop
	sessions *sessions
	jobs     *jobQueue
	pages    *pageStack
	composer *composer
	flash    *flash
}

// An invocation is a command with its arguments.
type invocation struct {
	*command.Command
	args string
	// typed is the text that goes back into the input box if the command is refused.
	typed string
	// silent suppresses the command's confirmation.
	silent bool
}

// submit acts on the text in the input box. Text that is refused stays there.
func (r *commandRunner) submit() {
	to, typed := r.composer.to, r.composer.take()
	text, err := r.composer.expand(typed, r.sessions.current.core)
	if err == nil && typed != "" {
		err = r.dispatch(to, typed, text)
	}
	if err != nil {
		r.refuse(to, typed, err)
	}
}

func (r *commandRunner) refuse(to, typed string, err error) {
	r.flash.showError(err)
	r.giveBack(to, typed)
}

// giveBack returns a refused line to the input box. A command that a key has run has no line.
func (r *commandRunner) giveBack(to, typed string) {
	if typed != "" {
		r.composer.restore(to, typed)
	}
}

// dispatch acts on a line for the agent to. In text, the pastes have replaced their labels in typed.
func (r *commandRunner) dispatch(to, typed, text string) (err error) {
	r.pages.top().(*conversation).follow = true
	call := invocation{typed: typed}
	if strings.HasPrefix(typed, "/") { // pasted text is never a command
		if call.Command, call.args, err = command.Parse(text, r.sessions.current.core.Project()); err != nil {
			return err
		}
	}
	switch {
	case call.Command == nil && to == event.Lead:
		r.queueJob(typed, &command.Job{Prompt: text, Includes: includesIn(typed, text)})
		return nil
	case call.Command == nil: // the agent's page shows the message, so it needs no confirmation
		call.Command, call.args, call.silent = command.Lookup("msg"), to+" "+text, true
	case call.args == "" && call.DefaultsToAgent && to != event.Lead:
		call.args = to
	case call.args == "" && call.NeedsArgs():
		r.composer.set("/" + call.Name + " ") // which opens the menu of arguments
		r.flash.inform(call.Usage())
		return nil
	}
	r.run(call)
	return nil
}

// runNamed runs a command on behalf of a key or a click.
func (r *commandRunner) runNamed(name, args string) {
	r.run(invocation{Command: command.Lookup(name), args: args})
}

func (r *commandRunner) run(call invocation) {
	s, to := r.sessions.current, r.composer.to
	execute := func(ctx context.Context, core *cadre.Session) (command.Result, error) {
		return call.Execute(ctx, command.Input{Args: call.args, Session: core, Options: r.sessions.config.Options, Terminal: true})
	}
	switch call.When {
	case command.Instantly:
		result, err := execute(r.loop.ctx, s.core)
		if err = cmp.Or(err, r.show(call, result)); err != nil {
			r.refuse(to, call.typed, err)
		}
	case command.BetweenJobs:
		var result command.Result
		run := func(ctx context.Context, core *cadre.Session) (err error) {
			result, err = execute(ctx, core)
			return err
		}
		r.jobs.add(&job{typed: call.typed, progress: cmp.Or(call.Progress, "Working"), run: run, done: func(error) { _ = r.show(call, result) }})
	case command.InBackground:
		progress := new(temporaryBlock)
		if call.Progress != "" {
			r.pages.home()
			progress.block = remarkBlock(view.Span{Text: strings.TrimSpace(call.Progress+" "+call.args) + "…", Tone: view.Quiet})
			s.chat.add(progress)
		}
		r.loop.background(func() update {
			result, err := execute(r.loop.ctx, s.core)
			return func() {
				if progress.hidden = true; s == r.sessions.current {
					err = cmp.Or(err, r.show(call, result))
				}
				if err != nil && call.Progress != "" { // a flash would be gone if the user has moved on
					r.sessions.current.chat.add(errorBlock(err))
					r.giveBack(to, call.typed)
				} else if err != nil {
					r.refuse(to, call.typed, err)
				}
			}
		})
	}
}

// show does what a command's result asks for. It fails only if the result's job cannot be queued.
func (r *commandRunner) show(call invocation, result command.Result) error {
	chosen := &r.sessions.chosen
	if result.Settings.Model != "" || result.Settings.Mode != "" { // only between jobs, while no session is being opened
		chosen.Model, chosen.Mode = cmp.Or(result.Settings.Model, chosen.Model), cmp.Or(result.Settings.Mode, chosen.Mode)
	}
	if result.Settings.Mode != "" { // the mode key may be pressed again before the setup has been looked up
		r.sessions.setup.Mode = result.Settings.Mode
	}
	if result.Confirmation != "" && !call.silent {
		r.flash.inform(result.Confirmation)
	}
	if result.Clipboard != "" {
		r.loop.do(tea.SetClipboard(screen.Clean(result.Clipboard)))
		r.flash.inform("The text is on the clipboard, if your terminal allows that")
	}
	showRest := func() {
		if r.showContent(call, result); result.Draft != "" {
			r.composer.restore(event.Lead, r.composer.label(result.Draft))
		}
	}
	if result.Open != command.PageNewSession && result.Open != command.PageSession {
		showRest()
	}
	switch result.Open {
	case command.PageTree, command.PageWorking:
		r.pages.showTree(nil).workingOnly = result.Open == command.PageWorking
	case command.PageNewSession:
		r.switchSession(call.typed, nil, showRest)
	case command.PageSession:
		r.switchSession(call.typed, &result.Session, showRest)
	case command.PageExit:
		r.loop.do(tea.Quit)
	}
	if j := result.Job; j != nil {
		if running := r.jobs.running; j.Continue && running != nil && !running.stopping {
			return command.ErrNothingToContinue
		}
		j.Includes = cadre.ParseIncludes(call.typed)
		// A key on a page may start a job with text of the user's, which must come back if the job fails.
		r.queueJob(cmp.Or(call.typed, strings.TrimSpace("/"+call.Name+" "+call.args)), j)
	}
	return nil
}

// showContent puts a result with a title on a page of its own, and any other in the chat.
func (r *commandRunner) showContent(call invocation, result command.Result) {
	s, blocks := r.sessions.current, resultBlocks(result)
	switch {
	case result.Open == command.PageHelp:
		r.pages.show(result.Title, append([]block{keysTable()}, blocks...)...)
	case result.Confirm != nil:
		r.pages.show(result.Title, blocks...).question = &confirmation{Confirm: *result.Confirm, closesPage: true}
	case result.Review != nil:
		r.pages.showReview(result)
	case result.Attempts != nil:
		r.pages.showAttempts(result.Title, result.Attempts)
	case result.Title != "":
		r.pages.show(result.Title, blocks...).follow = result.Log != "" // a log is read from its end
	case len(blocks) > 0:
		if call.When == command.Instantly {
			r.pages.home()
			s.chat.add(&messageBlock{text: call.typed})
		}
		s.chat.add(blocks...)
	}
}

// prompt gives the lead a message, now or as soon as the lead can read one.
func (r *commandRunner) prompt(typed, text string) { r.queueJob(typed, &command.Job{Prompt: text}) }

// includesIn returns the includes that the user has typed. A long paste may complete a command, but never starts one or names a file.
func includesIn(typed, text string) []event.Include {
	includes := cadre.ParseIncludes(typed)
	if len(includes) == 1 && includes[0].IsCommand() {
		return cadre.ParseIncludes(text)
	}
	return includes
}

func (r *commandRunner) continueJob() { r.queueJob("", &command.Job{Continue: true}) }

func (r *commandRunner) queueJob(typed string, work *command.Job) {
	j := &job{typed: typed, progress: "Working", run: func(ctx context.Context, s *cadre.Session) error {
		result, err := work.Run(ctx, s, r.sessions.config.Job)
		// The events show how a job went, unless they could not be stored.
		if err == nil && result.Error != nil && strings.HasPrefix(*result.Error, cadre.ErrJournal.Error()) {
			return errors.New(*result.Error)
		}
		return err
	}}
	if work.ForLead() {
		j.message, j.includes = work.Prompt, work.Includes
	}
	r.pages.home()
	r.jobs.add(j)
}

// send passes a command to a live agent, and shows the error if there is one.
func (r *commandRunner) send(c event.Command) {
	s := r.sessions.current
	r.loop.background(func() update {
		err := s.core.Send(c)
		return func() {
			if err != nil {
				r.flash.showError(err)
			}
		}
	})
}

// switchSession queues a job that opens a saved session, or a new one if id is nil, and then closes the current one.
// The job calls then at its end, also if it has failed.
func (r *commandRunner) switchSession(typed string, id *string, then func()) {
	var next *session
	open := func(context.Context, *cadre.Session) (err error) {
		next, err = r.sessions.openWithChoices(id)
		return err
	}
	r.jobs.add(&job{typed: typed, progress: "Opening", run: open, done: func(err error) {
		defer then()
		if err != nil {
			return
		}
		old := r.sessions.current
		r.adopt(next)
		if err := old.close(); err != nil {
			next.chat.add(errorBlock(err))
		}
		if next.crashed() {
			next.chat.add(remarkBlock(view.Span{Text: "This session's process ended in the middle of a job; /continue goes on with it.", Tone: view.Quiet}))
		}
	}})
}

// adopt makes s the session that is shown.
func (r *commandRunner) adopt(s *session) {
	r.sessions.current = s
	r.pages.reset()
	r.sessions.refreshSetup()
}
