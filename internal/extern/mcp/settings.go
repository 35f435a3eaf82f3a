package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

const defaultTimeout = "2m"

// Settings is an [mcp.NAME] table. It has either a command or a URL.
type Settings struct {
	Command []string          `toml:"command"`
	Env     map[string]string `toml:"env"`
	URL     string            `toml:"url"`
	Headers map[string]string `toml:"headers"`
	Timeout string            `toml:"timeout"` // of one call
}

var (
	// A server's name has no "__", which parts it from its tools' names.
	serverName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9-]+(_[a-zA-Z0-9-]+)*$`) })
	reference  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+\}`) })
)

// Check says what is wrong with the table of that name, if anything.
func (s Settings) Check(name string) error {
	switch {
	case len(name) > maxServerName || !serverName().MatchString(name):
		return fmt.Errorf("a server's name is up to %d letters, digits, dashes and single underscores; rename it", maxServerName)
	case (len(s.Command) > 0 && s.Command[0] != "") == (s.URL != ""):
		return errors.New(`give either command = ["program", "argument"] or url = "https://…"`)
	case s.timeout() <= 0:
		return fmt.Errorf(`the timeout %q is not a length of time, such as "90s" or "15m"`, s.Timeout)
	case s.URL == "" && len(s.Headers) > 0:
		return errors.New("headers go with a url; for a command, use env")
	case s.URL == "":
		return nil
	case len(s.Env) > 0 || len(s.Command) > 0:
		return errors.New("a url takes headers, and no command or env")
	}
	if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(s.URL, "${") {
		return errors.New("url must be an http:// or https:// address, with no ${VAR}; a token goes in headers")
	}
	for key := range s.Headers {
		if !httpguts.ValidHeaderFieldName(key) {
			return fmt.Errorf(`%q is not a header's name; write headers = {Authorization = "Bearer ${TOKEN}"}`, key)
		}
	}
	return nil
}

func (s Settings) timeout() time.Duration {
	d, _ := time.ParseDuration(strings.ToLower(cmp.Or(s.Timeout, defaultTimeout)))
	return d
}

// expand returns s with each ${VAR} in its env and headers replaced.
func (s Settings) expand(getenv func(string) string) (_ Settings, err error) {
	s.Env, s.Headers = maps.Clone(s.Env), maps.Clone(s.Headers)
	for _, table := range []map[string]string{s.Env, s.Headers} {
		for key, text := range table {
			table[key] = reference().ReplaceAllStringFunc(text, func(ref string) string {
				value := getenv(strings.Trim(ref, "${}"))
				if value == "" {
					err = fmt.Errorf("its %s needs %s, which is not set; export it", key, ref)
				}
				return value
			})
		}
	}
	return s, err
}

// SecretNames returns the variables that servers' settings take secrets from.
// Those are all that they use, but for paths and the likes of USER, which
// agents' commands need too.
func SecretNames(servers map[string]Settings, getenv func(string) string) (names []string) {
	for _, s := range servers {
		_, _ = s.expand(func(name string) string {
			if !isPlain(name, getenv(name)) {
				names = append(names, name)
			}
			return ""
		})
	}
	return names
}

func isPlain(name, value string) bool {
	isPath := func(path string) bool {
		_, err := os.Stat(path)
		return filepath.IsAbs(path) && err == nil
	}
	return slices.Contains([]string{"USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TERM", "DISPLAY", "WAYLAND_DISPLAY", "CI"}, name) ||
		!strings.Contains(value, "://") && slices.ContainsFunc(filepath.SplitList(value), isPath)
}
