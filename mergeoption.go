package cadre

import (
	"github.com/cadre/cadre/internal/branches"
	"github.com/cadre/cadre/internal/worktree"
)

// A MergeOption changes how a merge makes its commits.
type MergeOption func(*branches.MergeOptions)

// Squash makes one commit of all the merged work. If message is empty, the commit gets the work's own
// messages. The user's uncommitted changes stay uncommitted, and must be in other files than the work's.
func Squash(message string) MergeOption {
	return func(o *branches.MergeOptions) { o.Squash, o.Message = true, message }
}

// AsUser signs the commits and runs the user's commit hooks, as their git configuration says. A hook
// may run the agents' code outside the sandbox, so pass it only if the user has asked for the merge.
func AsUser() MergeOption { return func(o *branches.MergeOptions) { o.AsUser = true } }

// A CommitError means that the user's hooks have refused or broken a commit, or that it could not be signed.
type CommitError = worktree.CommitError
