package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
)

// A MergeLog says whether agents' branches are merged. Its keys are a session's id, and then an agent's name.
type MergeLog map[string]map[string]bool

// Set records whether the branch of a session's agent is merged.
func (l MergeLog) Set(session, agent string, merged bool) {
	if l[session] == nil {
		l[session] = make(map[string]bool)
	}
	l[session][agent] = merged
}

// Merged says for each tree whether its changes have reached b's checkout and are still
// there. Changes that were edited later count, but not those that were reverted completely.
func (b Branches) Merged(ctx context.Context) (map[Tree]bool, error) {
	records, err := b.repo.records().all(ctx)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	now, err := b.parent.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	merged := make(map[Tree]bool)
	for _, r := range records {
		if merged[r.Tree], err = b.repo.history(r).isMerged(ctx, now); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (h branchHistory) isMerged(ctx context.Context, now Snapshot) (bool, error) {
	if h.parentUnchanged(now) {
		return false, nil
	}
	progress, err := h.currentProgress(ctx, now)
	return progress == InFiles || progress == Committed, err
}

// currentProgress is like progress, but changes that were committed and then reverted completely are unmerged.
func (h branchHistory) currentProgress(ctx context.Context, now Snapshot) (Progress, error) {
	progress, err := h.progress(ctx, now)
	if err != nil || progress != Committed {
		return progress, err
	}
	if reverted, err := h.repo.Contains(ctx, now.Tree, h.tip, h.Base); reverted || err != nil {
		return Unmerged, err
	}
	return Committed, nil
}

// ProgressOf says how far the changes of trees are in b's checkout now, by each tree's directory. It
// leaves out the trees that have been removed, even if another tree has the name of their branch.
func (b Branches) ProgressOf(ctx context.Context, trees []Tree) (map[string]Progress, error) {
	records, err := b.repo.records().all(ctx)
	records = slices.DeleteFunc(records, func(r record) bool {
		return !slices.ContainsFunc(trees, func(t Tree) bool { return t.Dir == r.Dir })
	})
	if err != nil || len(records) == 0 {
		return nil, err
	}
	now, err := b.parent.Snapshot(ctx)
	progress := make(map[string]Progress)
	for i := 0; i < len(records) && err == nil; i++ {
		progress[records[i].Dir], err = b.repo.history(records[i]).currentProgress(ctx, now)
	}
	return progress, err
}

// SealAbandoned commits the files of a tree whose process ended while an agent was working in it.
// It does nothing to any other tree.
func (b Branches) SealAbandoned(ctx context.Context, t Tree) error {
	notes, err := b.parent.Notes().Get(t)
	if err != nil || !notes.Open || b.Held(t) {
		return err
	}
	_, err = b.Seal(ctx, t, "Work of "+t.Name)
	return err
}

func (s NoteStore) mergeLogFile() string { return s.repo.statePath(s.checkout.id() + ".merged") }

// SavedMergeLog returns the log that was last saved for this checkout, which is empty at first.
func (s NoteStore) SavedMergeLog() (MergeLog, error) {
	log := MergeLog{}
	data, err := os.ReadFile(s.mergeLogFile())
	if errors.Is(err, fs.ErrNotExist) {
		return log, nil
	} else if err != nil {
		return nil, err
	}
	return log, json.Unmarshal(data, &log)
}

// SaveMergeLog replaces the saved log.
func (s NoteStore) SaveMergeLog(log MergeLog) error {
	data, err := json.Marshal(log)
	if err != nil {
		return err
	}
	return replaceFile(s.mergeLogFile(), data)
}
