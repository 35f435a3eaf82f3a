package acp

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
)

// sessionState has the fields that are common to the responses that open a session.
type sessionState struct {
	ID      sdk.SessionId         `json:"sessionId"`
	Modes   *sdk.SessionModeState `json:"modes"`
	Options []struct {
		ID       string                          `json:"id"`
		Category sdk.SessionConfigOptionCategory `json:"category"`
	} `json:"configOptions"`
}

// Open starts a session, and returns the session's ID. If saved is not empty, Open first
// tries to continue the session with that ID, and reports whether that has worked.
func (c *Conn) Open(ctx context.Context, saved string, l Launch) (id string, continued bool, err error) {
	hello, err := call[sdk.InitializeResponse](ctx, c, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion:    sdk.ProtocolVersionNumber,
		ClientCapabilities: sdk.ClientCapabilities{Session: &sdk.ClientSessionCapabilities{Notices: &sdk.NoticeCapabilities{}}},
	})
	if err != nil {
		return "", false, err
	}
	if hello.ProtocolVersion != sdk.ProtocolVersionNumber {
		return "", false, fmt.Errorf("acp/%s speaks version %d of ACP, and cadre speaks version %d", c.program.Name, hello.ProtocolVersion, sdk.ProtocolVersionNumber)
	}
	c.offers = hello.AgentCapabilities

	request := sdk.NewSessionRequest{Cwd: l.Dir, McpServers: []sdk.McpServer{}}
	if l.Tools != nil && c.TakesTools() {
		request.McpServers = append(request.McpServers, sdk.McpServer{Http: &sdk.McpServerHttpInline{
			Type: "http", Name: ServerName, Url: l.Tools.URL, Headers: []sdk.HttpHeader{{Name: "Authorization", Value: "Bearer " + l.Tools.Token}},
		}})
	}
	if c.program.meta != nil {
		request.Meta, _ = sdk.NewMeta(c.program.meta(l)) // The built-in values always marshal.
	}
	state, continued := c.reopen(ctx, sdk.SessionId(saved), request)
	if !continued {
		if state, err = call[sessionState](ctx, c, sdk.AgentMethodSessionNew, request); err != nil {
			return "", false, err
		}
	}
	c.session = state.ID
	return string(state.ID), continued, c.configure(ctx, state, l)
}

// TakesTools reports whether the agent can use an MCP server over HTTP. The session must be open.
func (c *Conn) TakesTools() bool { return c.offers.McpCapabilities.Http }

// reopen continues a saved session, and reports whether that has worked.
func (c *Conn) reopen(ctx context.Context, id sdk.SessionId, r sdk.NewSessionRequest) (state sessionState, ok bool) {
	method := sdk.AgentMethodSessionResume
	switch {
	case id != "" && c.offers.SessionCapabilities.Resume != nil:
	case id != "" && c.offers.LoadSession:
		method = sdk.AgentMethodSessionLoad
	default:
		return state, false
	}
	state, err := call[sessionState](ctx, c, method, sdk.LoadSessionRequest{SessionId: id, Cwd: r.Cwd, McpServers: r.McpServers, Meta: r.Meta})
	state.ID = id
	return state, err == nil
}

// configure sets the session's permission mode, model and effort.
func (c *Conn) configure(ctx context.Context, state sessionState, l Launch) error {
	offered := func(id string) bool {
		return state.Modes != nil && slices.ContainsFunc(state.Modes.AvailableModes, func(m sdk.SessionMode) bool { return string(m.Id) == id })
	}
	// The user's settings for the agent may have disabled its silent mode.
	modes := []string{c.program.mode(l), c.program.modes.asks}
	if i := slices.IndexFunc(modes, offered); i >= 0 {
		request := sdk.SetSessionModeRequest{SessionId: c.session, ModeId: sdk.SessionModeId(modes[i])}
		if _, err := call[struct{}](ctx, c, sdk.AgentMethodSessionSetMode, request); err != nil {
			return err
		}
	}
	if l.Model != "" && c.program.configure == nil { // A built-in agent reads its model from its environment.
		if err := c.setOption(ctx, state, sdk.SessionConfigOptionCategoryModel, l.Model); err != nil {
			return fmt.Errorf("the model %q cannot be chosen: %w", l.Model, err)
		}
	}
	if l.Effort != "" {
		_ = c.setOption(ctx, state, sdk.SessionConfigOptionCategoryThoughtLevel, l.Effort) // Many models have no such level.
	}
	return nil
}

func (c *Conn) setOption(ctx context.Context, state sessionState, category sdk.SessionConfigOptionCategory, value string) error {
	for _, option := range state.Options {
		if option.Category == category {
			_, err := call[struct{}](ctx, c, sdk.AgentMethodSessionSetConfigOption, sdk.SetSessionConfigOptionValueId{
				SessionId: c.session, ConfigId: sdk.SessionConfigId(option.ID), Value: sdk.SessionConfigValueId(value),
			})
			return err
		}
	}
	return fmt.Errorf("acp/%s has no option for it; set it in the program's own settings", c.program.Name)
}

// Prompt sends a prompt, and returns when the agent's turn has ended. Images are left out if the
// agent cannot read them.
func (c *Conn) Prompt(ctx context.Context, blocks []sdk.ContentBlock) (sdk.PromptResponse, error) {
	if !c.offers.PromptCapabilities.Image {
		blocks = slices.DeleteFunc(blocks, func(b sdk.ContentBlock) bool { return b.Image != nil })
	}
	return call[sdk.PromptResponse](ctx, c, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: c.session, Prompt: blocks})
}

// Cancel asks the agent to end its turn. It may be called from any goroutine during [Conn.Prompt].
func (c *Conn) Cancel(ctx context.Context) {
	// If the connection has ended, Prompt says why.
	_ = c.rpc.SendNotification(ctx, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: c.session})
}
