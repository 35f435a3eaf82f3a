package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
)

type gitLab struct{ Shell }

func (g gitLab) Find(ctx context.Context, r Route) (*Request, error) {
	out, err := g.run(ctx, "", "glab", "mr", "list", "--repo="+r.To.url(), "--source-branch="+r.Head, "--output=json")
	if err != nil {
		return nil, err
	}
	var list []struct {
		IID         int    `json:"iid"`
		URL         string `json:"web_url"`
		Description string `json:"description"`
		Source      int    `json:"source_project_id"`
		Target      int    `json:"target_project_id"`
	}
	if err := json.Unmarshal([]byte(out), &list); err != nil {
		return nil, fmt.Errorf("cannot read the output of glab mr list: %w", err)
	}
	for _, mr := range list {
		if fromFork := mr.Source != mr.Target; fromFork == (r.From != r.To) { // Any fork can have a branch of that name.
			return &Request{mr.IID, mr.URL, mr.Description}, nil
		}
	}
	return nil, nil
}

func (g gitLab) Create(ctx context.Context, r Route, title, body string) (string, error) {
	out, err := g.run(ctx, "", "glab", "mr", "create", "--draft", "--yes", "--repo="+r.To.url(), "--head="+r.From.url(),
		"--source-branch="+r.Head, "--target-branch="+r.Base, "--title="+title, "--description="+body)
	return lastURL(out), err
}

func (g gitLab) SetBody(ctx context.Context, r Route, number int, body string) error {
	_, err := g.run(ctx, "", "glab", "mr", "update", strconv.Itoa(number), "--repo="+r.To.url(), "--description="+body)
	return err
}
