//go:build linked

package main

import (
	"os"

	"github.com/cadre/cadre/internal/ui/cli"
)

// With the tag linked, the program holds all of cadre and its libraries, and calls none of it.
func init() {
	if len(os.Args) == 0 {
		cli.Main(nil)
	}
}
