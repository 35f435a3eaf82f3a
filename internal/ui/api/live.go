package api

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"slices"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
)

// A sessionSource has the sessions whose agents can be sent commands: those of a server, or the one session of a private socket.
type sessionSource interface {
	// workingSessions returns the sessions that are running a job, the oldest first.
	workingSessions() []*cadre.Session
	// allOpen returns the sessions that are open, the oldest first.
	allOpen() []*cadre.Session
	// openSession returns the session with the given id, or an error if that is not open.
	openSession(id string) (*cadre.Session, error)
}

// A LiveAgent is an agent that has not ended, and where it runs.
type LiveAgent struct {
	Session string `json:"session"`
	Title   string `json:"title"`
	PID     int    `json:"pid"`
	Asking  bool   `json:"asking" doc:"The agent waits for the user."`
	cadre.AgentResult
	AgentDisplay
}

type agentList struct {
	Agents []LiveAgent `json:"agents"`
	More   int         `json:"more" doc:"How many were left out."`
}

type agentsQuery struct {
	Name string `query:"name"`
}

// SessionPath names a session.
type SessionPath struct {
	Session string `path:"session"`
}

// AgentPath names an agent.
type AgentPath struct {
	SessionPath
	Agent string `path:"agent"`
}

type message struct {
	Text string `json:"text" minLength:"1"`
}

type agentMessage struct {
	AgentPath
	Body message
}

const agentRoute = sessionRoute + "/agents/{agent}"

// routeLive adds the routes that a session's private socket has too. None of them
// answers an approval, because commands outside the sandbox can reach that socket.
func routeLive(rt router, c sessionSource) {
	routeProcesses(rt, c)
	handle(rt, operation("GET /v1/agents", "list_agents", "List the live agents"), func(_ context.Context, in *agentsQuery) (agentList, error) {
		return agentList{Agents: liveAgents(c.workingSessions(), in.Name)}, nil
	})
	handle(rt, operation("POST "+agentRoute+"/stop", "stop_agent", "Stop an agent and its descendants"), func(_ context.Context, in *AgentPath) (Done, error) {
		return sendCommand(c, in.Session, event.Command{Action: event.Stop, Agent: in.Agent})
	})
	handle(rt, operation("POST "+agentRoute+"/message", "message_agent", "Send a live agent a message"), func(_ context.Context, in *agentMessage) (Done, error) {
		return sendCommand(c, in.Session, event.Command{Action: event.Message, Agent: in.Agent, Text: in.Body.Text})
	})
}

func sendCommand(c sessionSource, id string, command event.Command) (Done, error) {
	session, err := c.openSession(id)
	if err != nil {
		return Done{}, err
	}
	session.View(func(state *event.State) { _, err = agentOf(state, command.Agent) })
	if err == nil {
		err = orStatus(http.StatusConflict, session.Send(command))
	}
	return Done{true}, err
}

func agentOf(state *event.State, name string) (*event.Agent, error) {
	if a := state.Agent(name); a != nil {
		return a, nil
	}
	return nil, problem(http.StatusNotFound, "the session has no agent named %.100q", name)
}

// liveAgents returns the live agents, or only those with the given name if it is not empty. Agents that wait for the user come first.
func liveAgents(sessions []*cadre.Session, name string) []LiveAgent {
	var asking, rest []LiveAgent
	pid := os.Getpid()
	for _, session := range sessions {
		session.View(func(state *event.State) {
			for _, a := range state.Agents {
				if !a.Status.Live() || name != "" && a.Name != name {
					continue
				}
				if live := (LiveAgent{session.ID(), state.Session.Title, pid, a.AsksUser(), cadre.AgentResultOf(a), displayOf(a)}); live.Asking {
					asking = append(asking, live)
				} else {
					rest = append(rest, live)
				}
			}
		})
	}
	return orEmpty(append(asking, rest...))
}

func (p *pool) workingSessions() []*cadre.Session {
	return p.sessionsWhere(func(c *conversation) bool { return c.job.Load() != nil })
}

// sessionsWhere returns the open sessions for which keep returns true, the oldest first.
func (p *pool) sessionsWhere(keep func(*conversation) bool) (sessions []*cadre.Session) {
	for _, c := range p.all() {
		if session := c.session.Load(); session != nil && keep(c) {
			sessions = append(sessions, session)
		}
	}
	slices.SortFunc(sessions, func(a, b *cadre.Session) int { return cmp.Compare(a.ID(), b.ID()) })
	return sessions
}

func (p *pool) openSession(id string) (*cadre.Session, error) {
	return within(p, id, func(c *conversation) (*cadre.Session, error) {
		if session := c.session.Load(); session != nil {
			return session, nil
		}
		return nil, errIdle
	})
}
