// Command cadre-temporal runs cadre's workspaces on a fleet of machines, under Temporal.
package main

import (
	"os"

	"github.com/cadre/cadre/internal/fleet"
)

func main() { os.Exit(fleet.Main(os.Args[1:])) }
