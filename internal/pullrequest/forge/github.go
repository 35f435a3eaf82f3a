package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

type gitHub struct{ Shell }

func (g gitHub) Find(ctx context.Context, r Route) (*Request, error) {
	out, err := g.run(ctx, "", "gh", "pr", "list", "--repo="+r.To.String(), "--head="+r.Head, "--state=open", "--json=number,url,body,headRepositoryOwner")
	if err != nil {
		return nil, err
	}
	var list []struct {
		Request
		HeadRepositoryOwner struct{ Login string }
	}
	if err := json.Unmarshal([]byte(out), &list); err != nil {
		return nil, fmt.Errorf("cannot read the output of gh pr list: %w", err)
	}
	for _, pr := range list {
		if strings.EqualFold(pr.HeadRepositoryOwner.Login, r.From.owner()) { // Any fork can have a branch of that name.
			return &pr.Request, nil
		}
	}
	return nil, nil
}

func (g gitHub) Create(ctx context.Context, r Route, title, body string) (string, error) {
	head := r.Head
	if r.From != r.To {
		head = r.From.owner() + ":" + head
	}
	out, err := g.run(ctx, body, "gh", "pr", "create", "--draft", "--repo="+r.To.String(), "--head="+head, "--base="+r.Base, "--title="+title, "--body-file=-")
	return lastURL(out), err
}

// SetBody calls the API, because gh pr edit also reads the pull request's projects, which many tokens may not do.
func (g gitHub) SetBody(ctx context.Context, r Route, number int, body string) error {
	_, err := g.run(ctx, body, "gh", "api", fmt.Sprintf("repos/%s/pulls/%d", r.To.Path, number), "--hostname="+r.To.Host, "--method=PATCH", "--field=body=@-")
	return err
}
