package pullrequest

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/cadre/cadre/internal/git"
	"github.com/cadre/cadre/internal/worktree"
)

const lockPoll = 20 * time.Millisecond

var errStalePlan = errors.New("that plan has been carried out or replaced by a newer one; run the command again to see what would be published")

// A state is what cadre remembers about one pull request. It is stored in the git directory.
type state struct {
	// Pushed is what was last pushed.
	Pushed worktree.Proposal `json:"pushed"`
	// Tips lists the commits at which cadre may have left the remote branch. Any other commit there is somebody else's work.
	Tips []string `json:"tips"`
	// Plan is the latest plan, until it has been carried out.
	Plan *storedPlan `json:"plan,omitempty"`

	key, file string
}

// A storedPlan has all that Open needs in order to carry out a [Plan].
type storedPlan struct {
	ID string `json:"id"`
	destination
	Proposal worktree.Proposal `json:"proposal"`
	// BaseCommit is the tip of the base branch.
	BaseCommit string `json:"base_commit"`
	// RemoteTip is the commit of the head branch, or "" if the remote does not have that branch yet.
	RemoteTip string  `json:"remote_tip"`
	Title     string  `json:"title"`
	Agents    []Agent `json:"agents"`
	Verify    *Verify `json:"verify"`
	// Approved is what the user has allowed the verify command to do. It runs again if a hook changes files.
	Approved map[string]bool `json:"approved,omitempty"`
}

// keyOf returns the key of the state of the pull request that goes to d.
func keyOf(d destination) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(d.From.String()+" "+d.Head)))
}

// newPlanID returns an ID that starts with the state's key.
func (s *state) newPlanID() string { return s.key + "-" + strings.ToLower(rand.Text()[:8]) }

// lockState returns the state with that key, which is empty at first.
func (p *Publisher) lockState(ctx context.Context, key string) (s *state, unlock func(), err error) {
	s = &state{key: key, file: p.checkout.StatePath("pr-" + key + ".json")}
	lock := flock.New(s.file + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, nil, fmt.Errorf("cannot lock the repository: %w", err)
	}
	data, err := os.ReadFile(s.file)
	if err == nil {
		err = json.Unmarshal(data, s)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, errors.Join(fmt.Errorf("cannot read %s: %w", s.file, err), lock.Unlock())
	}
	return s, func() { _ = lock.Unlock() }, nil
}

// lockPlan returns the state whose plan has that ID.
func (p *Publisher) lockPlan(ctx context.Context, id string) (s *state, unlock func(), err error) {
	key, _, _ := strings.Cut(id, "-")
	if key == "" || !git.IsID(key) {
		return nil, nil, fmt.Errorf("%q is not the ID of a plan", id)
	}
	if s, unlock, err = p.lockState(ctx, key); err == nil && (s.Plan == nil || s.Plan.ID != id) {
		unlock()
		return nil, nil, errStalePlan
	}
	return s, unlock, err
}

func (s *state) save() error {
	data, err := json.Marshal(s)
	if err == nil {
		err = os.WriteFile(s.file+".new", data, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(s.file+".new", s.file)
}
