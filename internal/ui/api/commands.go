package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/view/command"
	"github.com/cadre/cadre/tool"
)

// A CommandReply is the reply to a slash command.
type CommandReply struct {
	OK bool `json:"ok"`
	command.Result
}

type commandList struct {
	Commands []command.Command `json:"commands"`
}

type commandRequest struct {
	SessionPath
	Body struct {
		Args string `json:"args,omitempty" doc:"What the user would type after the command's name."`
	}
}

// An Input is a line that the user has typed: a slash command, or a message for the lead.
type Input struct {
	Text    string `json:"text" minLength:"1"`
	Session string `json:"session,omitempty" doc:"Without one, a job starts a new session, with the terms and the team."`
	Team    string `json:"team,omitempty"`
	Terms
}

type choicesQuery struct {
	Command string `query:"command" doc:"The command whose first argument to complete. Without one, the choices are the commands, the skills and the agents."`
	BoxScope
}

type choiceList struct {
	Choices []command.Choice `json:"choices"`
	Problem string           `json:"problem,omitempty" doc:"Why there are no choices."`
}

// routeCommands adds a route for each row of the command table, and the routes that a message box needs.
func routeCommands(rt router, p *pool) {
	routeControls(rt, p)
	handle(rt, operation("GET /v1/commands", "list_commands", "List the slash commands"), func(context.Context, *struct{}) (commandList, error) {
		return commandList{command.Available(false)}, nil
	})
	for _, cmd := range command.Available(false) {
		handle(rt, commandOperation(&cmd), func(ctx context.Context, in *commandRequest) (CommandReply, error) {
			return within(p, in.Session, func(c *conversation) (CommandReply, error) {
				return runCommand(ctx, c, &cmd, strings.TrimSpace(in.Body.Args), cadre.Job{})
			})
		})
	}
	handle(rt, operation("POST /v1/input", "input", "Act on a line as the user would type it"), func(ctx context.Context, in *withBody[Input]) (CommandReply, error) {
		if in.Body.Session == "" {
			return inputInNewSession(ctx, p, in.Body)
		} else if in.Body.Team != "" || in.Body.Terms != (Terms{}) {
			return CommandReply{}, errors.New("team, branch, worktree, mode and limits are for a new session, so leave them out or leave out session")
		}
		return within(p, in.Body.Session, func(c *conversation) (CommandReply, error) { return runLine(ctx, c, in.Body.Text, cadre.Job{}) })
	})
	handle(rt, operation("GET /v1/choices", "list_choices", "List the ways to complete a slash command"), func(ctx context.Context, in *choicesQuery) (choiceList, error) {
		return listChoices(ctx, p, in)
	})
}

func commandOperation(cmd *command.Command) huma.Operation {
	op := operation("POST "+sessionRoute+"/commands/"+cmd.Name, "command_"+cmd.Name, strings.ToUpper(cmd.Help[:1])+cmd.Help[1:])
	op.Description = "The slash command `" + cmd.Usage() + "`."
	return op
}

// inputInNewSession acts on a line in a new session. Unless the line starts a job, the session leaves no trace.
func inputInNewSession(ctx context.Context, p *pool, in Input) (CommandReply, error) {
	c, err := p.create(in.Terms, true, p.idleTime())
	if err != nil {
		return CommandReply{}, err
	}
	defer c.release()
	defer c.unborrow()
	reply, err := runLine(ctx, c, in.Text, cadre.Job{Team: in.Team, Worktree: in.Worktree})
	if reply.Job != nil {
		reply.Open, reply.Session = command.PageSession, c.id
	}
	return reply, err
}

// runLine runs the command on a line, or sends the line to the lead. If the session has no lead yet, lead configures it.
func runLine(ctx context.Context, c *conversation, line string, lead cadre.Job) (CommandReply, error) {
	session, err := c.borrow()
	if err != nil {
		return CommandReply{}, err
	}
	defer c.unborrow()
	lead.Includes = cadre.ParseIncludes(line)
	cmd, args, err := command.Parse(line, session.Project())
	switch {
	case err != nil:
		return CommandReply{}, err
	case cmd == nil:
		message := &command.Job{Prompt: line}
		return CommandReply{true, command.Result{Job: message}}, startJob(ctx, c, message, lead)
	case cmd.TerminalOnly:
		return CommandReply{}, errors.New("/" + cmd.Name + " works only in the terminal UI")
	}
	return runCommand(ctx, c, cmd, args, lead)
}

func runCommand(ctx context.Context, c *conversation, cmd *command.Command, args string, lead cadre.Job) (reply CommandReply, err error) {
	session, err := c.borrow()
	if err != nil {
		return reply, err
	}
	defer c.unborrow()
	opts := c.pool.config.optionsIn(c.workspace)
	execute := func(ctx context.Context, s *cadre.Session) (_ *cadre.Result, err error) {
		checkMode := func(mode tool.Mode) error { return checkModeChange(opts, mode) }
		reply.Result, err = cmd.Execute(ctx, command.Input{Args: args, Session: s, Options: opts, CheckMode: checkMode})
		return nil, err
	}
	switch {
	case cmd.When == command.BetweenJobs:
		_, err = resultOf(c.begin(ctx, nil, execute))
	case cmd.Name == "merge" || cmd.Name == "pr": // Both can ask about their check, and a reload must not stop them halfway.
		var merged string
		if cmd.Name == "merge" {
			merged, _, _ = command.ParseMerge(args) // The command itself reports bad arguments.
		}
		ctx, done := c.beginMerge(ctx, merged)
		_, err = execute(ctx, session)
		done()
	default:
		_, err = execute(ctx, session)
	}
	if err != nil {
		for _, line := range reply.Lines { // the command did part of its work, which the error must not hide
			err = errors.Join(err, errors.New(line.Text))
		}
		return reply, err
	}
	if !reflect.ValueOf(reply.Settings).IsZero() {
		if c.describe().Agents == 0 {
			return reply, errors.New("/" + cmd.Name + " applies to one session, so send the session's first message before it")
		}
		c.pool.choose(c.id, reply.Settings)
	}
	if reply.OK = true; reply.Job != nil {
		err = startJob(ctx, c, reply.Job, lead)
	}
	return reply, err
}

// startJob returns once an agent is at work on j, or with the reason why none is.
func startJob(ctx context.Context, c *conversation, j *command.Job, lead cadre.Job) error {
	if j.Agent != "" && (lead.Worktree || lead.Team != "") { // the worktree or team belongs to a lead, so the agent leads
		lead.Agent, j = j.Agent, &command.Job{Prompt: j.Prompt}
	}
	if j.Includes = lead.Includes; j.ForLead() {
		lead.Prompt = j.Prompt
		return c.messageLead(ctx, lead)
	} else if lead.Team != "" && j.Command == "" {
		return errors.New("a team needs a lead, so choose no team for a flow")
	}
	return c.launch(func(ctx context.Context, s *cadre.Session) (*cadre.Result, error) { return j.Run(ctx, s, lead) })
}

// checkModeChange returns an error unless a session of a server with the given options may switch to mode.
func checkModeChange(server cadre.Options, mode tool.Mode) error {
	narrowed := server
	exceeded, err := narrow(&narrowed, mode, Limits{})
	switch {
	case err != nil:
		return err
	case exceeded != nil:
		return errExceeds(exceeded)
	case server.Yes && !narrowed.Yes: // an open session cannot have --yes turned off
		return problem(http.StatusConflict, "the server's --yes would still approve what %s mode asks about; start a new session with that mode", mode)
	}
	return nil
}

// choose records the model, the mode and the limits that are set in settings.
func (p *pool) choose(id string, settings cadre.Settings) {
	p.mu.Lock()
	defer p.mu.Unlock()
	chosen := p.chosen[id]
	chosen.Model, chosen.Mode = cmp.Or(settings.Model, chosen.Model), cmp.Or(settings.Mode, chosen.Mode)
	copyLimits(&chosen, settings)
	put(&p.chosen, id, chosen)
}

// chosenFor returns all that choose has recorded for a session.
func (p *pool) chosenFor(id string) cadre.Settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.chosen[id]
}

// copyLimits copies the limits that /raise can raise, where they are set in from.
func copyLimits(to *cadre.Settings, from cadre.Settings) {
	to.MaxCost, to.MaxTokens = cmp.Or(from.MaxCost, to.MaxCost), cmp.Or(from.MaxTokens, to.MaxTokens)
	to.MaxTurns, to.MaxSpawns = cmp.Or(from.MaxTurns, to.MaxTurns), cmp.Or(from.MaxSpawns, to.MaxSpawns)
	to.Checkpoint = cmp.Or(from.Checkpoint, to.Checkpoint)
}

func listChoices(ctx context.Context, p *pool, in *choicesQuery) (list choiceList, err error) {
	scope, err := p.scopeOf(in.BoxScope)
	if err != nil {
		return list, err
	}
	if scope.Project, err = cadre.Load(scope.Options); err != nil {
		return list, err
	}
	defer scope.Project.Close()
	if in.Command == "" {
		list.Choices = slices.Concat(command.Names(false), command.Saved(scope.Project), command.Shortcuts(scope.Project))
	} else if cmd := command.Lookup(in.Command); cmd != nil && cmd.Complete != nil {
		if list.Choices, err = cmd.Complete(ctx, scope); err != nil {
			list.Problem = err.Error()
		}
	}
	list.Choices = orEmpty(list.Choices)
	return list, nil
}
