package cadre_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The test binary is also an ACP agent. It carries out each line of a prompt that starts with "> ",
// and repeats a prompt that has no such line. It keeps its prompts in ~/.scripted, if it can.
func init() {
	if len(os.Args) != 2 || os.Args[1] != "scripted-acp-agent" {
		return
	}
	if text := os.Getenv("GREETING"); text != "" {
		fmt.Print(text)
		time.Sleep(time.Hour)
	}
	a := &scriptedAgent{ready: make(chan struct{}), log: filepath.Join(os.Getenv("HOME"), ".scripted", "prompts")}
	a.conn = sdk.NewConnection(a.serve, os.Stdout, os.Stdin)
	close(a.ready)
	<-a.conn.Done()
	syscall.Exit(0) // The race detector would wait for a second.
}

type acpObject = map[string]any

type scriptedAgent struct {
	conn  *sdk.Connection
	ready chan struct{}
	log   string
	tools *sdk.McpServerHttpInline
	model string
	// output is the result of the latest call.
	output string
}

func (a *scriptedAgent) serve(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	<-a.ready
	var p struct {
		McpServers []sdk.McpServer
		Prompt     []sdk.ContentBlock
		Value      string
	}
	if _ = json.Unmarshal(params, &p); len(p.McpServers) > 0 {
		a.tools = p.McpServers[0].Http
	}
	switch method {
	case sdk.AgentMethodInitialize:
		return acpObject{"protocolVersion": 1, "agentCapabilities": acpObject{"loadSession": true, "mcpCapabilities": acpObject{"http": true}}}, nil
	case sdk.AgentMethodSessionNew:
		return acpObject{"sessionId": cmp.Or(os.Getenv("SESSION_ID"), fmt.Sprint(time.Now().UnixNano())), "configOptions": []acpObject{{"id": "m", "category": "model"}}}, nil
	case sdk.AgentMethodSessionLoad:
		if _, err := os.Stat(a.log); err != nil {
			return nil, sdk.NewInvalidParams("no such session")
		}
		a.say("REPLAYED")
	case sdk.AgentMethodSessionSetConfigOption:
		a.model = p.Value
	case sdk.AgentMethodSessionPrompt:
		return a.prompt(ctx, p.Prompt[0].Text.Text)
	}
	return acpObject{}, nil
}

func (a *scriptedAgent) prompt(ctx context.Context, text string) (any, *sdk.RequestError) {
	if f, err := os.OpenFile(a.log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(f, text)
		f.Close()
	}
	response := acpObject{"stopReason": "end_turn"}
	if !strings.Contains("\n"+text, "\n> ") || strings.Contains(text, "already under way") {
		a.say(text)
		return response, nil
	}
	for line := range strings.Lines(text) {
		command, ok := strings.CutPrefix(strings.TrimSpace(line), "> ")
		verb, rest, _ := strings.Cut(command, " ")
		n, _ := strconv.Atoi(rest)
		switch {
		case !ok:
		case verb == "fail":
			return nil, sdk.NewRequestError(n, "SCRIPTED FAULT", nil)
		case verb == "stop":
			response["stopReason"] = rest
		case verb == "cost":
			response["usage"] = acpObject{"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}
			a.update("usage_update", acpObject{"used": 110, "size": 1000, "cost": acpObject{"amount": n, "currency": "USD"}})
		default:
			a.act(ctx, verb, rest)
		}
	}
	return response, nil
}

func (a *scriptedAgent) act(ctx context.Context, verb, rest string) {
	switch verb {
	case "say":
		a.say(strings.NewReplacer("{output}", a.output, "{model}", a.model, "{reply}", os.Getenv("REPLY")).Replace(rest))
	case "flood":
		for range 5000 {
			a.say(".")
		}
	case "run", "ask":
		a.call(ctx, verb == "ask", acpObject{"kind": "execute", "title": "Terminal", "rawInput": acpObject{"command": rest}}, func() string {
			out, _ := exec.Command("sh", "-c", rest).CombinedOutput()
			return string(out)
		})
	case "edit":
		diff := acpObject{"type": "diff", "path": rest, "oldText": "old", "newText": "new"}
		a.call(ctx, true, acpObject{"kind": "edit", "title": "Edit " + rest, "content": []acpObject{diff}}, func() string {
			return fmt.Sprint(os.WriteFile(rest, []byte("new"), 0o644))
		})
	case "plan":
		a.update("plan", acpObject{"entries": []acpObject{{"content": rest, "status": "in_progress", "priority": "high"}}})
	case "tool":
		name, args, _ := strings.Cut(rest, " ")
		a.output = a.callTool(ctx, name, args)
	case "post":
		a.output = postWithKey(os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", os.Getenv("KEY"), rest)
	case "print":
		fmt.Println(rest)
	case "crash":
		fmt.Fprintln(os.Stderr, rest)
		syscall.Exit(7)
	case "hang":
		time.Sleep(time.Hour)
	}
}

func (a *scriptedAgent) update(kind string, fields acpObject) {
	fields["sessionUpdate"] = kind
	_ = a.conn.SendNotification(context.Background(), sdk.ClientMethodSessionUpdate, acpObject{"sessionId": "s", "update": fields})
}

func (a *scriptedAgent) say(text string) {
	a.update("agent_message_chunk", acpObject{"content": sdk.TextBlock(text)})
}

// call reports a call, and runs it unless it has asked and been refused. All calls have the same ID.
func (a *scriptedAgent) call(ctx context.Context, asks bool, call acpObject, run func() string) {
	call["toolCallId"] = "1"
	a.update("tool_call", call)
	if a.output = "REFUSED"; !asks || a.isAllowed(ctx, call) {
		a.output = run()
	}
	a.update("tool_call_update", acpObject{"toolCallId": "1", "status": "completed", "rawOutput": a.output})
}

func (a *scriptedAgent) isAllowed(ctx context.Context, call acpObject) bool {
	var options []acpObject
	for _, kind := range []string{"allow_always", "allow_once", "reject_once"} {
		options = append(options, acpObject{"optionId": kind, "kind": kind, "name": kind})
	}
	answer, err := sdk.SendRequest[sdk.RequestPermissionResponse](a.conn, ctx, sdk.ClientMethodSessionRequestPermission,
		acpObject{"sessionId": "s", "toolCall": call, "options": options})
	return err == nil && answer.Outcome.Selected != nil && answer.Outcome.Selected.OptionId == "allow_once"
}

// RoundTrip adds the header that the agent was given for cadre's tools.
func (a *scriptedAgent) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set(a.tools.Headers[0].Name, a.tools.Headers[0].Value)
	return http.DefaultTransport.RoundTrip(r)
}

func (a *scriptedAgent) callTool(ctx context.Context, name, args string) string {
	if a.tools == nil {
		return "NO TOOLS"
	}
	transport := &mcp.StreamableClientTransport{Endpoint: a.tools.Url, HTTPClient: &http.Client{Transport: a}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "scripted"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return err.Error()
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func postWithKey(url, key, body string) string {
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	request.Header.Set("X-Api-Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}
