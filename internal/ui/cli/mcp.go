package cli

import (
	"context"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/internal/ui/api"
	"github.com/cadre/cadre/internal/ui/mcpserver"
)

type mcpCmd struct{}

func (mcpCmd) Run(ctx context.Context, f *flags) error {
	if err := f.leaveJobsToClients("mcp"); err != nil {
		return err
	}
	project, err := cadre.Load(f.options())
	if err != nil {
		return err
	}
	for _, text := range project.Warnings() {
		warn(text)
	}
	project.Close()
	return mcpserver.Serve(ctx, mcpserver.Config{Version: version(), Options: f.options(), Drive: driveUnseen})
}

// driveUnseen is drive with no screen, since stdin and stdout are the client's.
func driveUnseen(opts cadre.Options, work func(*cadre.Session) (*cadre.Result, error)) (*cadre.Result, error) {
	opts.Socket = api.ServeScripts
	s, err := cadre.Open(opts)
	if err != nil {
		return nil, err
	}
	stopServing := serve(opts, s)
	result, err := work(s)
	stopServing()
	if err := s.Close(); err != nil {
		warn(err.Error())
	}
	return result, err
}
