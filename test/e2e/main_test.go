//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

var binary string

// binaryEnv passes binary on to a test that runs itself again.
const binaryEnv = "CADRE_TEST_BINARY"

func TestMain(m *testing.M) {
	if binary = os.Getenv(binaryEnv); binary != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "cadre")

	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", race), "-o", binary, "../../cmd/cadre")
	if !race {
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building cadre: %v\n%s", err, out))
	}
	_ = flag.Set("test.parallel", "6") // the tests mostly wait, so more than one a core
	m.Run()
}

// watchSources makes go test's cache notice a change to the binary's sources.
// It notices only what is opened while tests run.
var watchSources = sync.OnceValue(func() error {
	return filepath.WalkDir("../..", func(_ string, d fs.DirEntry, _ error) error {
		if d.IsDir() && d.Name() == ".git" {
			return fs.SkipDir
		}
		return nil
	})
})

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lacking skips a test that needs a program, or in CI fails it.
func lacking(t testing.TB, program string) {
	if os.Getenv("CI") != "" {
		t.Fatalf("install %s", program)
	}
	t.Skipf("needs %s", program)
}
