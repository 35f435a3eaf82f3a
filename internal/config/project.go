package config

import (
	"fmt"
	"os"
	"reflect"

	"github.com/cadre/cadre/internal/policy"
	"github.com/cadre/cadre/tool"
)

const projectFile = ".cadre/config.toml"

// readProject follows no symlink out of the project.
func readProject(dir string) (*file, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return readFile(root.FS(), projectFile, projectFile)
}

// admit returns what the project's file may set over l, and notes the rest in l.Held.
// distrust is why the file is not trusted, or empty.
func (l *Loaded) admit(project *file, distrust string) Settings {
	layer, below := project.Settings, reflect.ValueOf(l.Settings)
	for field, value := range reflect.ValueOf(&layer).Elem().Fields() {
		if value.IsZero() {
			continue
		}
		why := ""
		switch rule, old := field.Tag.Get("project"), below.FieldByIndex(field.Index); {
		case rule == "never":
			why = "only your own settings can set it"
		case rule == "lower" && !old.IsZero() && number(value) > number(old):
			why = "a project can only lower a limit"
		case distrust != "" && (rule == "trusted" || rule == "narrow" && widens(value.Interface(), old.Interface())):
			why = distrust
		default:
			continue
		}
		key := field.Tag.Get("toml")
		l.Held = append(l.Held, fmt.Sprintf("%s: %s is ignored: %s", project.place(key), key, why))
		value.SetZero()
	}
	// An endpoint's limit is not one number that the project's could be held against.
	if layer.EndpointLimit != nil {
		l.EndpointCap, layer.EndpointLimit = *layer.EndpointLimit, nil
	}
	return layer
}

func widens(value, old any) bool {
	switch value := value.(type) {
	case tool.Mode:
		return value.Narrow(old.(tool.Mode)) != value
	case Switch:
		return value != old && (value == On || old == Off)
	case Duration:
		return value.Value() > old.(Duration).Value()
	}
	return !*value.(*bool) && *old.(*bool) // a safeguard that is on
}

// HookFiles returns the files under dir that hooks name.
func HookFiles(hooks []policy.Hook, dir string) (paths []string) {
	for _, hook := range hooks {
		paths = append(paths, hook.Files(dir)...)
	}
	return paths
}
