package cadre

import (
	"context"
	"os"

	"github.com/cadre/cadre/internal/remote"
)

// ServeWorkspace makes this process a runner: it holds one agent's files and runs
// its commands, for the session at the other end of stdin and stdout, until that or ctx ends.
func ServeWorkspace(ctx context.Context) error {
	host := remote.NewHost(os.Environ())
	defer host.Close()
	return remote.Serve(ctx, host.Handle)
}
