package event

// RemoteTaskStarted says that a remote agent has begun to work on a message. After
// a crash, a resume follows that task instead of sending the message again.
type RemoteTaskStarted struct {
	// Task is the remote agent's id for the task.
	Task string `json:"remote_task"`
	// BilledUSD is the part of the task's cost that earlier replies have billed.
	BilledUSD float64 `json:"billed_usd,omitempty"`
}

// after returns t with the cost of b added. If cadre crashes before it records the reply, a resume
// follows the task again, and must not bill that cost twice.
func (t *RemoteTaskStarted) after(b *Billed) *RemoteTaskStarted {
	if t == nil || b.Bill == nil || b.Bill.Cost == nil {
		return t
	}
	return &RemoteTaskStarted{Task: t.Task, BilledUSD: t.BilledUSD + *b.Bill.Cost}
}
