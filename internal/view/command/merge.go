package command

import "github.com/cadre/cadre"

// MergeOptions returns the options of a merge that the user has asked for. A message implies a squash.
func MergeOptions(squash bool, message string) []cadre.MergeOption {
	if squash || message != "" {
		return []cadre.MergeOption{cadre.AsUser(), cadre.Squash(message)}
	}
	return []cadre.MergeOption{cadre.AsUser()}
}
