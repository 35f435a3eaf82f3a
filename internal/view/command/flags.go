package command

import (
	"flag"
	"fmt"
	"io"
	"strings"
)

// flagWording rewrites the errors of package flag, which name a flag with one dash.
var flagWording = strings.NewReplacer(
	"flag provided but not defined: -", "there is no flag --",
	"flag needs an argument: -", "a value must follow --",
)

// parseAgentAndFlags parses arguments that have at most one agent's name, before or after the flags.
func parseAgentAndFlags(args string, flags *flag.FlagSet) (agent string, err error) {
	words, err := splitWords(args)
	if err != nil {
		return "", err
	}
	flags.SetOutput(io.Discard)
	if err = flags.Parse(words); err == nil && flags.NArg() > 0 {
		agent = flags.Arg(0)
		err = flags.Parse(flags.Args()[1:])
	}
	if err != nil {
		var known []string
		flags.VisitAll(func(f *flag.Flag) { known = append(known, "--"+f.Name) })
		return "", fmt.Errorf("%s (the flags are %s); %w", flagWording.Replace(err.Error()), strings.Join(known, ", "), ErrUsage)
	} else if flags.NArg() > 0 {
		return "", fmt.Errorf("%q is one argument too many, so put a text of several words in quotes; %w", flags.Arg(0), ErrUsage)
	}
	return agent, nil
}
