package event

// A Status says whether an agent is working, and if not, how it ended.
type Status string

// The statuses. An agent with any of the last five has ended, and can be resumed.
const (
	Queued     Status = "queued"
	Running    Status = "running"
	Waiting    Status = "waiting" // The agent waits for children, an answer or an approval.
	Completed  Status = "completed"
	Failed     Status = "failed"
	Canceled   Status = "canceled"
	Checkpoint Status = "checkpoint" // The agent ran out of time.
	Limit      Status = "limit"      // The agent ran out of turns, tokens or dollars.
)

// Crashed is the status of a session or a branch, but not of an agent, whose process ended during a job.
const Crashed Status = "crashed"

// Live reports whether an agent with this status has not ended.
func (s Status) Live() bool { return s == Queued || s == Running || s == Waiting }
