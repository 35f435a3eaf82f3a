package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/ui/a2a"
	"github.com/cadre/cadre/internal/ui/api"
	"github.com/cadre/cadre/internal/ui/web"
)

type serveCmd struct {
	Listen    string        `default:"127.0.0.1:7420" placeholder:"ADDRESS" help:"HOST:PORT, where port 0 takes a free one, or unix://PATH."`
	Workspace []string      `sep:"none" placeholder:"NAME=DIR" help:"A folder that requests name as their branch. The first is the default."`
	Host      []string      `placeholder:"NAME" help:"A name by which a proxy reaches the server."`
	Idle      time.Duration `default:"5m" help:"Close a session that has been idle for this long."`
	Tethered  bool          `help:"End when stdin does, and so with the process that started the server."`
}

func (c *serveCmd) Run(ctx context.Context, f *flags) error {
	if err := f.leaveJobsToClients("serve"); err != nil {
		return err
	}
	return c.serve(ctx, f, f.options(), "")
}

func (f *flags) leaveJobsToClients(command string) error {
	if f.shapesLead() || f.Prompt != nil || f.Schema != "" || f.BestOf != nil || f.Worktree {
		return fmt.Errorf("the client names each job, so -p, --agent, --team, --preamble, --tools, --schema, --best-of and --worktree do not go with %s; --disable and --isolate do", command)
	}
	return nil
}

// serve runs the server until ctx ends. With a prompt, it starts a first session.
func (c *serveCmd) serve(ctx context.Context, f *flags, opts cadre.Options, prompt string) (err error) {
	given := strings.TrimSpace(os.Getenv("CADRE_TOKEN"))
	config := api.Config{Options: opts, Token: cmp.Or(given, rand.Text()), Hosts: c.Host, Idle: c.Idle, Console: web.Handler()}
	if config.Workspaces, err = c.workspaces(opts); err != nil {
		return err
	}
	server, err := api.NewServer(config)
	if err != nil {
		return err
	}
	opts.Dir = config.Workspaces[0].Dir
	a2a.Publish(server, opts, version())
	listener, url, err := c.listen()
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	var fragment []string
	if given == "" { // one that the user has chosen stays out of logs
		fragment = append(fragment, "token="+config.Token)
	}
	if prompt != "" {
		id, err := server.Start(api.NewSession{Text: prompt})
		if err != nil {
			return err
		}
		fragment = append(fragment, "session="+id)
	}
	link := strings.TrimSuffix(url+"/#"+strings.Join(fragment, "&"), "/#")
	if f.Format != text {
		_ = printJSON(map[string]any{"ok": true, "url": url, "link": link}) // the server is of use without a stdout
	} else {
		fmt.Println("cadre is serving at", link)
	}
	if c.Tethered {
		ctx = untilStdinEnds(ctx)
	}
	return server.Serve(ctx, listener)
}

func untilStdinEnds(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() { // a read of stdin cannot be interrupted, so after a signal this ends with the process
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin) // a failure is an end too
	}()
	return ctx
}

func (c *serveCmd) listen() (net.Listener, string, error) {
	if path, ok := strings.CutPrefix(c.Listen, "unix://"); ok {
		listener, err := net.Listen("unix", path)
		return listener, c.Listen, err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, "", err
	}
	address := *listener.Addr().(*net.TCPAddr)
	if !address.IP.IsLoopback() {
		warn("other machines can reach the server, and it has no TLS; put a proxy in front of it")
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return listener, "http://" + address.String(), nil
}

// workspaces loads each one's settings, so that a mistake is found now rather than at the first request.
func (c *serveCmd) workspaces(opts cadre.Options) (list []api.Workspace, err error) {
	if c.Workspace == nil {
		w, err := workspace("", opts)
		return []api.Workspace{w}, err
	}
	base := opts.Dir
	for _, arg := range c.Workspace {
		name, dir, _ := strings.Cut(arg, "=")
		if name == "" || dir == "" || slices.ContainsFunc(list, func(w api.Workspace) bool { return w.Name == name }) {
			return nil, fmt.Errorf("--workspace %s: write NAME=DIR, with a name of its own for each", arg)
		}
		if opts.Dir = dir; !filepath.IsAbs(dir) {
			opts.Dir = filepath.Join(base, dir)
		}
		w, err := workspace(name, opts)
		if err != nil {
			return nil, fmt.Errorf("--workspace %s: %w", name, err)
		}
		list = append(list, w)
	}
	return list, nil
}

func workspace(name string, opts cadre.Options) (w api.Workspace, err error) {
	p, err := load(opts)
	if err != nil {
		return w, err
	}
	defer p.Close()
	return api.Workspace{Name: cmp.Or(name, filepath.Base(p.Dir())), Dir: p.Dir()}, nil
}
