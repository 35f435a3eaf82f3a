package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/tool"
)

// approvalText is the message with which the lead learns that its plan is approved.
const approvalText = "I approve the plan. Carry it out."

// ModeCycle returns the modes that the mode key steps through, given the mode in the settings. It has
// readonly or auto only if that is the settings' mode, so that a stray key press never switches to auto.
func ModeCycle(configured tool.Mode) []tool.Mode {
	return slices.DeleteFunc([]tool.Mode{tool.ReadOnly, tool.Plan, tool.Ask, tool.Edit, tool.Auto}, func(m tool.Mode) bool {
		return (m == tool.ReadOnly || m == tool.Auto) && m != configured
	})
}

// NextMode returns the mode that follows current in cycle, or the first if current is not in it.
func NextMode(cycle []tool.Mode, current tool.Mode) tool.Mode {
	return cycle[(slices.Index(cycle, current)+1)%len(cycle)]
}

func hasPlan(s *event.State) bool { return s.Root != nil && s.Root.Plan != "" && !s.Root.Status.Live() }

// approve switches to a mode in which the lead can carry out its plan, and tells the lead to do that.
func approve(ctx context.Context, in Input) (Result, error) {
	var waiting bool
	if in.Session.View(func(s *event.State) { waiting = hasPlan(s) }); !waiting {
		return Result{}, errors.New("no plan waits for approval; `/mode plan` makes the lead answer with one")
	}
	var mode tool.Mode
	switch err := mode.UnmarshalText([]byte(in.Args)); {
	case err != nil:
		return Result{}, err
	case mode.Rights() == tool.ReadOnly:
		return Result{}, fmt.Errorf("nothing can be changed in %s mode; name ask, edit or auto", mode)
	case mode == "":
		setup, _ := in.Session.Setup(ctx) // The job reports a missing model.
		if in.Args = string(setup.Mode); setup.Mode.Rights() == tool.ReadOnly {
			in.Args = string(tool.Ask)
		}
	}
	r, err := setMode(ctx, in)
	if err == nil {
		r.Job = &Job{Prompt: approvalText}
	}
	return r, err
}

func writingModes(context.Context, Scope) ([]Choice, error) {
	return slices.DeleteFunc(Modes(), func(c Choice) bool { return tool.Mode(c.Value).Rights() == tool.ReadOnly }), nil
}
