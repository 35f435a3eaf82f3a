// Package a2a is the client for remote A2A agents. It sends an agent what is new
// in a transcript, and returns the outcome of the agent's task as the next reply.
// The ids that continue the conversation are stored in the replies, so the client keeps no state.
//
// A [Client] and its agents are safe for concurrent use.
package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/cadre/cadre/llm"
)

// grace is how long stopping an agent waits for the remote task's id, and then again for the task's
// cancellation.
const grace = 5 * time.Second

// A Client connects to the remote agents of one session.
type Client struct {
	Transport http.RoundTripper
	Tokens    string        // bearer tokens, in the format of TokensEnv
	Silence   time.Duration // how long a stream may send nothing before it is abandoned

	waiting sync.WaitGroup // counts the remote tasks that asked a question and may need canceling
}

// Close waits for the tasks of stopped agents to be canceled. Every request's context must have ended.
func (c *Client) Close() { c.waiting.Wait() }

// Agent returns the remote agent at u. The name identifies the agent's own replies in a transcript.
func (c *Client) Agent(name string, u *url.URL) (*Agent, error) {
	token, err := c.token(u)
	if err != nil {
		return nil, err
	}
	return &Agent{c, name, u, &http.Client{Transport: &transport{c.Transport, origin(u), token}}}, nil
}

// An Agent is one remote agent.
type Agent struct {
	client *Client
	name   string
	url    *url.URL
	http   *http.Client
}

// A thread is the state that continues a conversation. It is stored in each reply.
type thread struct {
	Context string     `json:"context_id,omitempty"`
	Task    a2a.TaskID `json:"task_id,omitempty"`
	Billed  float64    `json:"billed_usd,omitempty"` // the part of the task's cost that has already been billed
}

// Callbacks receive a task's progress and files. All of them must be set.
type Callbacks struct {
	// Started is called once the agent is known to be working, with the arguments for [Agent.Follow].
	Started func(task string, billedUSD float64)
	// Delta is called as text arrives.
	Delta func(llm.Delta)
	Save  SaveFunc
}

// Send sends the messages that follow the agent's last reply in history, and waits until the
// agent's task has ended or needs input. An error is marked as retryable only if
// the agent cannot have received the message.
func (r *Agent) Send(ctx context.Context, history []*llm.Message, on Callbacks) (llm.Reply, error) {
	agent, err := r.connect(ctx)
	if err != nil {
		return llm.Reply{}, err
	}
	last, message, answers := r.compose(history)
	t := &task{agent: agent, silence: r.client.Silence, on: on, thread: thread{Context: last.Context}}
	if answers {
		if err := t.rejoin(ctx, last); err != nil {
			return llm.Reply{}, err
		}
	}
	if message.TaskID = t.Task; t.Task == "" && last.Task != "" {
		message.ReferenceTasks = []a2a.TaskID{last.Task}
	}
	if err = t.run(ctx, message); err != nil && !t.sent {
		return llm.Reply{}, err
	}
	return r.conclude(ctx, t, history, err)
}

// Follow is like Send, but sends nothing. It waits for a task that an earlier process has started.
func (r *Agent) Follow(ctx context.Context, history []*llm.Message, id string, billedUSD float64, on Callbacks) (llm.Reply, error) {
	agent, err := r.connect(ctx)
	if err != nil {
		return llm.Reply{}, err
	}
	t := &task{agent: agent, on: on, thread: thread{Task: a2a.TaskID(id), Billed: billedUSD}, announced: true}
	return r.conclude(ctx, t, history, t.poll(ctx))
}

// conclude returns the reply for a task that has settled, or that was given up because of err.
func (r *Agent) conclude(ctx context.Context, t *task, history []*llm.Message, err error) (llm.Reply, error) {
	output := t.artifacts.report(t.on.Save)
	reply := t.reply(r.name, fmt.Sprint("ask-", len(history)), output)
	switch err = cmp.Or(err, t.failure()); {
	case err != nil:
		reply.Stop, err = llm.StopError, &llm.Partial{Err: err, Text: output}
		t.cancel(ctx)
	case reply.Stop == llm.StopCalls:
		r.cancelOnStop(ctx, t)
	}
	return reply, err
}

// cancelOnStop cancels a task that is waiting for an answer if the local agent is stopped. If the
// whole session ends instead, the task is left waiting, so that a resumed session can answer it.
func (r *Agent) cancelOnStop(ctx context.Context, t *task) {
	r.client.waiting.Add(1)
	context.AfterFunc(ctx, func() {
		defer r.client.waiting.Done()
		if errors.Is(context.Cause(ctx), llm.ErrStopped) {
			t.cancel(ctx)
		}
	})
}

// connect fetches the agent's card, and returns a client for the interface that the card describes.
func (r *Agent) connect(ctx context.Context) (*a2aclient.Client, error) {
	u := r.url
	if !strings.HasSuffix(u.Path, ".json") {
		u = u.JoinPath(".well-known/agent-card.json")
	}
	var card a2a.AgentCard
	if err := r.get(ctx, u, &card); err != nil {
		return nil, fmt.Errorf("no agent card at %s: %w", u.Redacted(), err)
	}
	card.SupportedInterfaces = slices.DeleteFunc(card.SupportedInterfaces, func(i *a2a.AgentInterface) bool { return i == nil })
	agent, err := a2aclient.NewFromCard(ctx, &card, a2aclient.WithJSONRPCTransport(r.http), a2aclient.WithRESTTransport(r.http))
	if err != nil {
		return nil, fmt.Errorf("it must speak A2A 1.0 over JSON-RPC or HTTP+JSON: %w", err)
	}
	return agent, nil
}

func (r *Agent) get(ctx context.Context, u *url.URL, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	resp, err := r.http.Do(req)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	return json.NewDecoder(resp.Body).Decode(into)
}

// compose builds one A2A message from the messages that follow the agent's last reply. It also
// returns that reply's thread, and reports whether the message answers a question from the agent.
func (r *Agent) compose(history []*llm.Message) (last thread, m *a2a.Message, answers bool) {
	m = a2a.NewMessage(a2a.MessageRoleUser)
	var texts []string
	for i, msg := range history {
		switch {
		case msg.Role == llm.Assistant:
			last, texts, m.Parts, answers = thread{}, nil, nil, false
			if msg.Native != nil && msg.Native.Origin == r.name {
				_ = json.Unmarshal(msg.Native.Data, &last) // Damaged data starts a new conversation.
			}
			continue
		case msg.Failed: // The question never reached anyone, so this is not an answer.
			continue
		case msg.Role == llm.Result:
			texts, answers = append(texts, msg.Text), true
		case i == 0 && strings.HasPrefix(msg.Text, "[cadre] "): // Drop the header, which describes the local machine.
			_, brief, _ := strings.Cut(msg.Text, "\n\n")
			texts = append(texts, brief)
		default:
			texts = append(texts, strings.TrimSpace(msg.Text))
		}
		for _, image := range msg.Images {
			m.Parts = append(m.Parts, &a2a.Part{Content: a2a.Raw(image.Data), MediaType: image.MediaType})
		}
	}
	m.ContextID, m.Parts = last.Context, slices.Insert(m.Parts, 0, a2a.NewTextPart(strings.Join(texts, "\n\n")))
	return last, m, answers
}
