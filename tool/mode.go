package tool

import (
	"fmt"
	"slices"
	"strings"
)

// A Mode says which effects an agent may have without asking. The zero value
// sets no limit of its own.
type Mode string

// The modes, from the narrowest to the widest.
const (
	ReadOnly Mode = "readonly"
	Plan     Mode = "plan" // like ReadOnly, but the lead is asked for a plan; only a session has this mode
	Ask      Mode = "ask"
	Edit     Mode = "edit"
	Auto     Mode = "auto"
)

var byWidth = []Mode{ReadOnly, Plan, Ask, Edit, Auto, ""}

// Narrow returns the narrower of m and other.
func (m Mode) Narrow(other Mode) Mode {
	if slices.Index(byWidth, other) < slices.Index(byWidth, m) {
		return other
	}
	return m
}

// Rights returns the mode that agents have in a session whose mode is m.
func (m Mode) Rights() Mode {
	if m == Plan {
		return ReadOnly
	}
	return m
}

// UnmarshalText parses the name of a mode, in any letter case. It also accepts the names that
// other coding agents use, such as "acceptEdits" and "yolo".
func (m *Mode) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "":
		*m = ""
	case "readonly", "read-only":
		*m = ReadOnly
	case "plan":
		*m = Plan
	case "ask", "interactive":
		*m = Ask
	case "edit", "workspace_write", "acceptedits":
		*m = Edit
	case "auto", "yolo":
		*m = Auto
	default:
		return fmt.Errorf("unknown mode %q (use readonly, plan, ask, edit or auto)", text)
	}
	return nil
}
