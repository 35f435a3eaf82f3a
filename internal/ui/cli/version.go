package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

type versionCmd struct{}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (versionCmd) Run(f *flags) error {
	if f.Format != text {
		return printJSON(map[string]string{"version": version(), "go": runtime.Version()})
	}
	_, err := fmt.Println("cadre", version(), runtime.Version())
	return err
}
