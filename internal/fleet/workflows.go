package fleet

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// Each names a workflow and its one activity.
const (
	workspaceType = "cadre.workspace"
	callType      = "cadre.call"
)

const (
	// chunkSize is a quarter of what Temporal allows a payload, and its history holds at most four.
	chunkSize = 500_000
	// forever is longer than any workspace or call lasts. Temporal needs a bound.
	forever = 365 * 24 * time.Hour

	// A worker ends a workspace that has had no call for leaseTime: its supervisor's machine is gone.
	leaseTime = 3 * time.Minute
	renewal   = time.Minute

	otherVersion = "OtherVersion" // the type of an error
)

// An order asks for a workspace, or for a step in a call to one.
type order struct {
	Protocol  string
	Workspace string        // also the name of its task queue
	Wait      time.Duration // for a worker to take it
	Silence   time.Duration // after which that worker counts as dead

	// A call's request goes out in chunks, and then its reply comes back in chunks.
	// A short one is the last. With no Op, a step only renews the lease.
	Call int64  `json:",omitempty"`
	Op   string `json:",omitempty"`
	Step int64  `json:",omitempty"` // counts those of all calls
}

func (o order) options(taskQueue string, attempts int32) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		TaskQueue: taskQueue, ScheduleToStartTimeout: o.Wait, StartToCloseTimeout: forever, HeartbeatTimeout: o.Silence,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: attempts}, WaitForCancellation: true,
	}
}

func workspaceWorkflow(ctx workflow.Context, o order) error {
	ctx = workflow.WithActivityOptions(ctx, o.options(workflow.GetInfo(ctx).TaskQueueName, 1))
	return workflow.ExecuteActivity(ctx, workspaceType, o).Get(ctx, nil)
}

// A busy server can count a step as started, and yet fail to hand it over. So it is
// offered again, and the worker sees to it that none runs twice.
func callWorkflow(ctx workflow.Context, o order, chunk []byte) (reply []byte, err error) {
	ctx = workflow.WithActivityOptions(ctx, o.options(o.Workspace, 3))
	err = workflow.ExecuteActivity(ctx, callType, o, chunk).Get(ctx, &reply)
	return reply, err
}

// beat keeps an activity alive until it returns, which ends its ctx. The SDK sends only as many as are needed.
func beat(ctx context.Context) {
	for {
		select {
		case <-time.After(time.Second):
			activity.RecordHeartbeat(ctx)
		case <-ctx.Done():
			return
		}
	}
}
