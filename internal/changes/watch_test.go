package changes_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/cadre/cadre/internal/changes"
)

func TestTheUsersChangesBetweenCommandsAreTheirsWithAWatcher(t *testing.T) {
	for name, script := range map[string]string{
		"edit":               "echo mine >d/e/a",
		"new file":           "echo mine >d/e/new",
		"deleted":            "rm d/e/a",
		"mode":               "chmod +x d/e/a",
		"replaced folder":    "mv d ../old; mkdir -p d/e; echo mine >d/e/a",
		"through other link": "echo mine >>../link",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t, "mkdir -p d/e; echo old >d/e/a; ln d/e/a ../link")
			settle := func() { time.Sleep(60 * time.Millisecond) } // A scan does not trust the stamp of a new file.
			settle()
			f.Watch()
			f.equal(f.end(f.begin()), "")
			f.sh(script)
			settle()
			r := f.begin()
			f.sh("echo agent >b")
			f.equal(f.end(r), "b")

			settle()
			r = f.begin()
			f.sh("echo agent >>d/e/a")
			f.equal(f.end(r), "d/e/a")
		})
	}
}

func TestPrepareIndexesALargeCheckoutAndCopiesNothing(t *testing.T) {
	f := newFolder(t, `name=$(printf %0200d 0); for i in $(seq 400); do echo $i >$name$i; done; echo old >a; commit; echo mine >untracked`)
	f.Prepare(f.ctx, changes.Turn{Session: "s", ID: fmt.Sprint(f.turns)}, false)
	f.WaitPrepared()
	f.equal(f.sh("ls ../state/changes/*/objects"), "")
	f.turn("echo new | tee a untracked")
	f.undo()
	f.equal(f.sh("cat a untracked"), "old mine")
}

func TestABackgroundProcessSharesAChangeWithAnotherAgentsCommand(t *testing.T) {
	for other, want := range map[string][2]string{"agent": {"a", ""}, "other": {"a*", "a*"}} {
		f := newFolder(t, "")
		background := f.begin()
		_, err := background.ContinueInBackground(f.ctx)
		f.must(err)
		r, err := f.BeginCommand(f.ctx, changes.Turn{Session: "s", ID: fmt.Sprint(f.turns)}, other)
		f.must(err)
		f.sh("echo x >a")
		f.equal([2]string{f.end(r), f.end(background)}, want)
	}
}
