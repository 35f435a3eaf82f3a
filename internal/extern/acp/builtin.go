package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/files"
)

// toolTimeout is how long an agent waits for a call of cadre's tools, which may wait for children.
const toolTimeout = 24 * time.Hour

func builtins() []*Program { return []*Program{claude(), codex(), gemini(), opencode()} }

// builtin returns a new copy of the built-in agent with the given name, or nil.
func builtin(name string) *Program {
	for _, p := range builtins() {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// under returns the path in dir of each word of names.
func under(dir, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// An object is a JSON object in an agent's own settings.
type object = map[string]any

func encode(o object) string {
	text, _ := json.Marshal(o) // Strings, numbers and maps always marshal.
	return string(text)
}

func claude() *Program {
	return &Program{
		Name: "claude", Settings: Settings{Command: []string{"claude-agent-acp"}}, Providers: []string{"anthropic"},
		install:         "run `npm install -g @agentclientprotocol/claude-agent-acp`",
		SignIn:          "sign in with `claude`, or set ANTHROPIC_API_KEY",
		loginHosts:      []string{"api.anthropic.com", "claude.ai", "platform.claude.com", "console.anthropic.com"},
		loginEnv:        []string{"CLAUDE_CODE_OAUTH_TOKEN"},
		modes:           modes{asks: "default", silent: "bypassPermissions"},
		meta:            claudeMeta,
		ProjectSettings: append(under(".claude", "settings.json settings.local.json agents commands skills"), ".mcp.json"),
		layout: func(e environment) Home {
			dir := e.dir("CLAUDE_CONFIG_DIR", "~/.claude")
			return Home{
				Dirs: []string{dir}, Settings: under(dir, "settings.json CLAUDE.md rules agents commands skills hooks output-styles"),
				Login: under(dir, ".credentials.json"), Sessions: under(dir, "projects"),
				inKeychain: runtime.GOOS == "darwin" && files.Exists(dir),
			}
		},
		configure: configureClaude, toolTimeout: toolTimeout,
	}
}

func claudeMeta(l Launch) object {
	options := object{}
	if l.Confined {
		options["settings"] = object{"sandbox": object{"enabled": false}}
	}
	if l.Untrusted {
		options["settingSources"] = []string{"user"}
	}
	return object{"claudeCode": object{"options": options}}
}

func configureClaude(l Launch) map[string]string {
	timeout := strconv.FormatInt(toolTimeout.Milliseconds(), 10)
	vars := map[string]string{"ANTHROPIC_MODEL": l.Model, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
	if l.Tools != nil { // The first request must wait for cadre's tools, and a call must wait for its children.
		vars["MCP_CONNECTION_NONBLOCKING"], vars["MCP_CONNECT_TIMEOUT_MS"] = "0", "60000"
		vars["MCP_TOOL_TIMEOUT"], vars["CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT"], vars["CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS"] = timeout, timeout, timeout
	}
	if l.Confined { // Without CLAUDE_CONFIG_DIR, the program would write a file in the home directory, which is read-only.
		vars["IS_SANDBOX"], vars["CLAUDE_CONFIG_DIR"] = "1", l.home.Dirs[0]
	}
	if l.Meter != nil {
		vars["ANTHROPIC_API_KEY"] = l.Meter.Token
	}
	return vars
}

func codex() *Program {
	return &Program{
		Name: "codex", Settings: Settings{Command: []string{"codex-acp"}}, Providers: []string{"openai"},
		install:         "run `npm install -g @agentclientprotocol/codex-acp`",
		SignIn:          "sign in with `codex login`, or set OPENAI_API_KEY",
		loginHosts:      []string{"chatgpt.com", "api.openai.com", "auth.openai.com"},
		otherHosts:      []string{"ab.chatgpt.com", "github.com", "api.github.com"},
		loginEnv:        []string{"CODEX_API_KEY"},
		modes:           modes{asks: "workspace-write", silent: "agent-full-access", ownSandbox: true},
		ProjectSettings: under(".codex", "config.toml hooks.json rules agents"),
		layout: func(e environment) Home {
			dir := e.dir("CODEX_HOME", "~/.codex")
			return Home{
				Dirs: []string{dir}, Settings: append(under(dir, "config.toml AGENTS.md rules prompts agents"), e.path("~/.agents/skills")),
				Login: under(dir, "auth.json"), Sessions: under(dir, "sessions"),
				inKeychain: strings.Contains(files.ReadSmall(filepath.Join(dir, "config.toml")), "cli_auth_credentials_store"),
			}
		},
		configure: configureCodex, toolTimeout: toolTimeout,
	}
}

func configureCodex(l Launch) map[string]string {
	vars := map[string]string{"NO_BROWSER": "1"}
	config := object{"analytics": object{"enabled": false}}
	if l.Model != "" {
		config["model"] = l.Model
	}
	if l.Untrusted { // The program trusts a folder about which nothing has been decided.
		projects := object{}
		for _, dir := range files.PathAndParents(l.Dir) {
			projects[dir] = object{"trust_level": "untrusted"}
		}
		config["projects"] = projects
	}
	if m := l.Meter; m != nil {
		const keyEnv = "CADRE_METER_TOKEN"
		vars["MODEL_PROVIDER"], vars[keyEnv], config["model_provider"] = "cadre", m.Token, "cadre"
		config["model_providers"] = object{"cadre": object{"name": "cadre", "base_url": m.baseURL(), "env_key": keyEnv, "wire_api": "responses"}}
	}
	if t := l.Tools; t != nil { // This entry replaces the one in the session's request, which cannot have a timeout.
		config["mcp_servers"] = object{ServerName: object{
			"url": t.URL, "http_headers": object{"Authorization": "Bearer " + t.Token}, "tool_timeout_sec": toolTimeout.Seconds(), "required": true,
		}}
	}
	vars["CODEX_CONFIG"] = encode(config)
	return vars
}

func gemini() *Program {
	return &Program{
		Name: "gemini", Settings: Settings{Command: []string{"gemini", "--acp"}}, Providers: []string{"google"},
		install:         "run `npm install -g @google/gemini-cli`",
		SignIn:          "sign in with `gemini`, or set GEMINI_API_KEY",
		loginHosts:      []string{"cloudcode-pa.googleapis.com", "generativelanguage.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"},
		otherHosts:      []string{"play.googleapis.com"},
		modes:           modes{asks: "default", silent: "yolo", needsTrust: true},
		ProjectSettings: under(".gemini", "settings.json .env policies agents commands"),
		layout: func(e environment) Home {
			dir := filepath.Join(e.dir("GEMINI_CLI_HOME", "~/"), ".gemini")
			h := Home{
				Dirs: []string{dir}, Settings: under(dir, "settings.json GEMINI.md policies agents commands skills extensions"),
				Login: under(dir, "oauth_creds.json gemini-credentials.json"), Sessions: under(dir, "tmp"),
			}
			if strings.Contains(files.ReadSmall(h.Settings[0]), "oauth-personal") {
				h.selectsLogin = h.Settings[0]
			}
			return h
		},
		configure: configureGemini, toolTimeout: 10 * time.Minute, // An MCP server in a session's request cannot have another.
	}
}

func configureGemini(l Launch) map[string]string {
	vars := map[string]string{"GEMINI_MODEL": l.Model, "NO_BROWSER": "1"}
	if l.Confined { // In a folder that it does not trust, the program connects to no MCP server.
		vars["GEMINI_SANDBOX"], vars["GEMINI_CLI_TRUST_WORKSPACE"] = "false", "true"
	}
	if l.Untrusted {
		vars["GEMINI_CLI_TRUST_WORKSPACE"] = "false"
	}
	if l.Meter != nil {
		vars["GEMINI_API_KEY"] = l.Meter.Token
	}
	return vars
}

func opencode() *Program {
	return &Program{
		Name: "opencode", Settings: Settings{Command: []string{"opencode", "acp"}}, Providers: []string{"anthropic", "openai", "google", "openrouter"},
		install: "run `npm install -g opencode-ai`",
		SignIn:  "sign in with `opencode auth login`, or set a provider's API key",
		loginHosts: []string{
			"opencode.ai", "api.anthropic.com", "api.openai.com", "auth.openai.com", "chatgpt.com",
			"generativelanguage.googleapis.com", "openrouter.ai", "api.githubcopilot.com",
		},
		otherHosts:      []string{"models.dev", "registry.npmjs.org"},
		loginEnv:        []string{"OPENCODE_API_KEY", "OPENCODE_AUTH_CONTENT"},
		ProjectSettings: []string{"opencode.json"},
		layout: func(e environment) Home {
			config := filepath.Join(e.dir("XDG_CONFIG_HOME", "~/.config"), "opencode")
			data := filepath.Join(e.dir("XDG_DATA_HOME", "~/.local/share"), "opencode")
			return Home{
				Dirs:     []string{config, data, filepath.Join(e.dir("XDG_STATE_HOME", "~/.local/state"), "opencode")},
				Settings: under(config, "opencode.json opencode.jsonc AGENTS.md agent agents command commands skill skills"),
				Login:    under(data, "auth.json"), Sessions: under(data, "sessions"),
			}
		},
		configure: configureOpencode, toolTimeout: toolTimeout,
	}
}

func configureOpencode(l Launch) map[string]string {
	vars := map[string]string{"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_LSP_DOWNLOAD": "1"}
	config := object{"share": "disabled", "experimental": object{"mcp_timeout": toolTimeout.Milliseconds()}}
	if l.Confined { // A question from one of the program's own sub-agents never reaches the client, so the turn would hang.
		config["permission"], config["snapshot"] = object{"external_directory": "allow"}, false
		vars["OPENCODE_DB"] = filepath.Join(l.home.Sessions[0], "opencode.db")
	}
	// The program would run the plugins in the project's .opencode, and exits if it cannot write there.
	vars["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
	if own := filepath.Join(l.Dir, "opencode.json"); files.Exists(own) && !l.Untrusted {
		vars["OPENCODE_CONFIG"] = own
	}
	if l.Model != "" {
		config["model"] = l.Model
	}
	if m := l.Meter; m != nil {
		id := cmp.Or(strings.TrimPrefix(l.Model, m.Provider+"/"), m.DefaultModel)
		config["model"], config["small_model"], config["enabled_providers"] = m.Provider+"/"+id, m.Provider+"/"+id, []string{m.Provider}
		config["provider"] = object{m.Provider: opencodeProvider(m, id)}
	}
	vars["OPENCODE_CONFIG_CONTENT"] = encode(config)
	return vars
}

// opencodeProvider returns the entry in opencode's settings for a provider that is reached through m.
func opencodeProvider(m *Meter, model string) object {
	client, version := "openai-compatible", "/v1"
	switch {
	case m.Protocol == "anthropic":
		client = "anthropic"
	case m.Protocol == "gemini":
		client, version = "google", "/v1beta"
	case m.Provider == "openai" || m.Protocol == "openai-responses":
		client = "openai"
	}
	return object{"npm": "@ai-sdk/" + client, "options": object{"baseURL": m.URL + version, "apiKey": m.Token}, "models": object{model: object{}}}
}
