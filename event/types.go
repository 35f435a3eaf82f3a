package event

// Type returns "session_opened".
func (*SessionOpened) Type() string { return "session_opened" }

// Type returns "session_closed".
func (*SessionClosed) Type() string { return "session_closed" }

// Type returns "prompt".
func (*SystemPrompt) Type() string { return "prompt" }

// Type returns "marked".
func (*UndoPoint) Type() string { return "marked" }

// Type returns "notice".
func (*Notice) Type() string { return "notice" }

// Type returns "agent_spawned".
func (*AgentSpawned) Type() string { return "agent_spawned" }

// Type returns "agent_resumed".
func (*AgentResumed) Type() string { return "agent_resumed" }

// Type returns "agent_status".
func (*StatusChanged) Type() string { return "agent_status" }

// Type returns "agent_stopping".
func (*StopRequested) Type() string { return "agent_stopping" }

// Type returns "agent_ended".
func (*AgentEnded) Type() string { return "agent_ended" }

// Type returns "mail".
func (*MessageQueued) Type() string { return "mail" }

// Type returns "withdrawn".
func (*MessageWithdrawn) Type() string { return "withdrawn" }

// Type returns "mail_sent".
func (*MessageSent) Type() string { return "mail_sent" }

// Type returns "asked".
func (*QuestionAsked) Type() string { return "asked" }

// Type returns "answered".
func (*QuestionAnswered) Type() string { return "answered" }

// Type returns "message".
func (*InputAdded) Type() string { return "message" }

// Type returns "reserved".
func (*BudgetReserved) Type() string { return "reserved" }

// Type returns "remote_task".
func (*RemoteTaskStarted) Type() string { return "remote_task" }

// Type returns "usage".
func (*Billed) Type() string { return "usage" }

// Type returns "delta".
func (*Delta) Type() string { return "delta" }

// Type returns "reply".
func (*ModelReplied) Type() string { return "reply" }

// Type returns "compacted".
func (*Compacted) Type() string { return "compacted" }

// Type returns "tool_call".
func (*ToolCalled) Type() string { return "tool_call" }

// Type returns "tool_result".
func (*ToolReturned) Type() string { return "tool_result" }

// Type returns "processes_ended".
func (*ProcessesEnded) Type() string { return "processes_ended" }

// Type returns "isolated".
func (*WorktreeAssigned) Type() string { return "isolated" }

// Type returns "prepared".
func (*WorktreePrepared) Type() string { return "prepared" }

// Type returns "merged".
func (*MergeAttempted) Type() string { return "merged" }

// Type returns "branch_removed".
func (*BranchRemoved) Type() string { return "branch_removed" }

// Type returns "pull_request_opened".
func (*PullRequestOpened) Type() string { return "pull_request_opened" }

// Type returns "delay".
func (*DelayChanged) Type() string { return "delay" }

// Type returns "verified".
func (*Verified) Type() string { return "verified" }

// Type returns "verify_void".
func (*VerifyOutdated) Type() string { return "verify_void" }

// Type returns "todos".
func (*TodosUpdated) Type() string { return "todos" }

// Type returns "facts".
func (*FactsAdded) Type() string { return "facts" }
