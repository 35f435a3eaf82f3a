package command

import "github.com/cadre/cadre/event"

// All returns the commands, in the order in which help lists them.
//
// To add a command, add a row here and write its function. The terminal UI, the
// HTTP API with its OpenAPI description, and the web console then all offer it,
// with completion and help.
func All() []Command {
	return []Command{
		{Name: "agent", Args: "[NAME] PROMPT", Help: "give a job to an agent that you pick", When: Instantly, Run: runAgentOrLead, Complete: runnableAgents},
		{Name: "agents", Args: "[running]", Help: "list the agents, or those at work", When: Instantly, Run: listAgents},
		{Name: "swarm", Help: "open the tree of agents", When: Instantly, Run: opens(PageTree)},
		{Name: "msg", Args: "AGENT TEXT", Help: "send a message to an agent at work", Run: sendMessage, Complete: liveAgents(takesMessages, false)},
		{Name: "stop", Args: "AGENT", Help: "stop an agent and its descendants", Run: stopAgent, Complete: liveAgents(nil, true), DefaultsToAgent: true},
		{Name: "ps", Args: "[log ID|stop ID]", Help: "list the background processes, show a log or stop one", Run: processes},
		{Name: "run", Args: "AGENT TASK", Help: "run one agent without a lead", When: Instantly, Run: runAgent, Complete: runnableAgents},
		{Name: "parallel", Args: `AGENT:"TASK"…`, Help: "run agents concurrently", When: Instantly, Run: runParallel},
		{Name: "chain", Args: `AGENT[:"TASK"]…`, Help: "run agents in order, or run a saved chain", When: Instantly, Run: runChain, Complete: savedChains},
		{Name: "chains", Help: "list the saved chains", When: Instantly, Run: listChains},
		{Name: "skill", Args: "NAME [ARGS]…", Help: "run a skill or a saved command", When: Instantly, Run: runSaved, Complete: savedNames},
		{Name: "skills", Help: "list the skills and the saved commands", When: Instantly, Run: listSaved},
		{Name: "diff", Args: "[AGENT]", Help: "show the last turn's changes, or an agent's branch", Run: showDiff, Complete: branches(hasBranch), DefaultsToAgent: true},
		{Name: "revise", Args: "AGENT [REMARK]…", Help: "send back your comments on an agent's diff", When: Instantly, Run: revise, Complete: reviewedAgents(), DefaultsToAgent: true},
		{Name: "attempts", Args: "[AGENT]", Help: "compare the attempts of a best of N", Run: showAttempts, Complete: bestOfFlows()},
		{Name: "pick", Args: "ATTEMPT", Help: "make another attempt the winner", When: Instantly, Run: pick, Complete: pickableAttempts},
		{Name: "merge", Args: "AGENT|all", Help: "merge an agent's branch, if the result verifies", Progress: "Merging", Run: merge, Complete: branches((*event.Agent).Unmerged), DefaultsToAgent: true},
		{Name: "pr", Args: "AGENT|all", Help: "open a draft pull request with an agent's work", Progress: "Working on the pull request", Run: pullRequest, Complete: branches(hasBranch), DefaultsToAgent: true},
		{Name: "undo", Args: "[--force]", Help: "revert the file changes of this folder's last turn", When: BetweenJobs, Progress: "Undoing", Run: undo},
		{Name: "redo", Args: "[--force]", Help: "restore the changes that the last undo reverted", When: BetweenJobs, Progress: "Redoing", Run: redo},
		{Name: "rewind", Args: "MESSAGE [--force]", Help: "go back to an earlier message, with its files", When: BetweenJobs, Progress: "Rewinding", Run: rewind, Complete: earlierPrompts, Searchable: true},
		{Name: "model", Args: "QUERY", Help: "change the model", When: BetweenJobs, Progress: "Changing the model", Run: setModel, Complete: models, AcceptsUnlisted: true},
		{Name: "mode", Args: "MODE", Help: "change what needs your approval", When: BetweenJobs, Progress: "Changing the mode", Run: setMode, Complete: modes},
		{Name: "approve", Args: "[MODE]", Help: "have the lead carry out its plan", When: BetweenJobs, Progress: "Approving the plan", Run: approve, Complete: writingModes},
		{Name: "raise", Args: "[LIMIT [VALUE]]", Help: "raise a limit, and go on with the job", When: BetweenJobs, Progress: "Raising the limit", Run: raise, Complete: raisableLimits},
		{Name: "cost", Help: "show the spend on each model", When: Instantly, Run: showCost},
		{Name: "context", Help: "show what fills the lead's context window", Run: showContext},
		{Name: "compact", Help: "replace the lead's context with a summary", When: BetweenJobs, Progress: "Compacting", Run: compact},
		{Name: "continue", Help: "go on with a job that was stopped", When: Instantly, Run: continueJob},
		{Name: "copy", Help: "copy the latest answer", When: Instantly, Run: copyAnswer},
		{Name: "resume", Args: "SESSION", Help: "open a saved session", When: Instantly, Run: openSession, Complete: savedSessions, Searchable: true},
		{Name: "fork", Help: "go on in a copy of this conversation", When: BetweenJobs, Progress: "Forking", Run: forkSession},
		{Name: "new", Help: "start a new session", When: Instantly, Run: opens(PageNewSession)},
		{Name: "help", Help: "show the commands", When: Instantly, Run: showHelp},
		{Name: "quit", Help: "stop all work, save and leave", When: Instantly, Run: opens(PageExit), TerminalOnly: true},
	}
}
