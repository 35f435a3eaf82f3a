package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/api"
)

func (f *flags) client() (*api.Client, error) {
	history, err := cadre.OpenHistory(f.options())
	if err != nil {
		return nil, err
	}
	return api.NewClient(history.RunDir()), nil
}

type psCmd struct {
	Verb    string `arg:"" optional:"" name:"action" help:"Write log to print the output of a background process, or stop to stop it."`
	Process string `arg:"" optional:"" name:"process" help:"Name the background process. If several sessions have one of that name, write SESSION/ID."`
}

func (c *psCmd) Run(f *flags) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	if c.Verb != "" {
		return c.runOnProcess(f, client)
	}
	var processes []api.SessionProcess
	var processErr error
	var wg sync.WaitGroup // A suspended session makes each request wait.
	wg.Go(func() { processes, processErr = client.Processes() })
	agents, err := client.Agents("")
	wg.Wait()
	if err = cmp.Or(err, processErr); err != nil {
		warn(err.Error())
	}
	if f.Format != text {
		return printJSON(map[string]any{"agents": append([]api.LiveAgent{}, agents...), "processes": append([]api.SessionProcess{}, processes...)})
	}
	if err := printAgents(agents); err != nil || len(processes) == 0 {
		return err
	}
	if len(agents) > 0 {
		fmt.Println()
	}
	return printProcesses(processes)
}

func printAgents(agents []api.LiveAgent) error {
	if len(agents) == 0 {
		warn("no agent is running")
		return nil
	}
	rows := [][]string{{"SESSION", "AGENT", "CALLER", "STATUS", "TURNS", "COST", "DOING"}}
	for _, a := range agents {
		doing := fmt.Sprintf("%.200s", cmp.Or(a.Doing, a.Description, a.Model))
		rows = append(rows, []string{a.Session, a.Name, orDash(a.Parent), cmp.Or(a.Display.Status.Name(), string(a.Status)), strconv.Itoa(a.Turns), costOrDash(a.Cost, a.KnownCost), doing})
	}
	return printTable(rows)
}

type stopCmd struct {
	Name string `arg:"" name:"agent" help:"Name the agent. If several sessions have an agent of that name, write SESSION/AGENT."`
}

func (c *stopCmd) Run(f *flags) error { return f.command(c.Name, event.Stop, "", "stopped") }

type msgCmd struct {
	Name string   `arg:"" name:"agent" help:"Name the agent. If several sessions have an agent of that name, write SESSION/AGENT."`
	Text []string `arg:"" help:"Write the message. The agent reads it before its next request, or takes it as the answer to its question."`
}

func (c *msgCmd) Run(f *flags) error {
	return f.command(c.Name, event.Message, strings.Join(c.Text, " "), "sent to")
}

func (f *flags) command(name string, action event.Action, message, done string) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	agent, err := client.Find(name)
	if err != nil {
		return err
	}
	if err := client.Send(agent, action, message); err != nil {
		return err
	}
	if f.Format != text {
		return printJSON(map[string]any{"ok": true, "session": agent.Session, "agent": agent.Name})
	}
	return printTable([][]string{{fmt.Sprintf("%s %s/%s", done, agent.Session, agent.Name)}})
}
