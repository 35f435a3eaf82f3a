package forge

import (
	"net/url"
	"path"
	"strings"
)

// A Repo is a repository on a forge.
type Repo struct {
	Host string `json:"host"`
	// Path is the owner or the groups, followed by the name, as in "golang/go".
	Path string `json:"path"`
}

// ParseRemote returns the repository that a git remote's URL names, without any credentials in it.
// It reports whether the URL is for SSH, in which case the host may be an alias. The Repo is
// the zero value for a URL that has no host, such as a local path.
func ParseRemote(remote string) (repo Repo, ssh bool) {
	if host, rest, ok := strings.Cut(remote, ":"); ok && len(host) > 1 && !strings.Contains(host, "/") && !strings.HasPrefix(rest, "//") {
		remote = "ssh://" + host + "/" + rest // the short form, user@host:path
	}
	u, err := url.Parse(remote)
	if err != nil {
		return Repo{}, false
	}
	repo = Repo{strings.ToLower(u.Host), strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")}
	if ssh = strings.Contains(u.Scheme, "ssh"); ssh {
		repo.Host = strings.ToLower(u.Hostname()) // The port is that of SSH, and not that of the API.
	}
	if repo.Host == "" || strings.HasPrefix(repo.Host, "-") || !strings.Contains(repo.Path, "/") {
		return Repo{}, false
	}
	return repo, ssh
}

func (r Repo) String() string { return r.Host + "/" + r.Path }

func (r Repo) url() string { return "https://" + r.String() }

func (r Repo) owner() string { return path.Dir(r.Path) }
