package cli

import (
	"context"
	"errors"
	"os"

	"golang.org/x/term"

	"github.com/cadre/cadre"
)

type workspaceCmd struct {
	Serve workspaceServeCmd `cmd:"" help:"Hold an agent's files and run its commands, as the end of a runner."`
}

type workspaceServeCmd struct{}

func (workspaceServeCmd) Run(ctx context.Context) error {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("this is started by the runner setting, and never on a terminal; leave -t out of ssh, docker and kubectl")
	}
	return cadre.ServeWorkspace(ctx)
}
