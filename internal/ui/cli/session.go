package cli

import (
	"errors"
	"os"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/api"
	"github.com/cadre/cadre/internal/ui/screen"
)

// open opens a new session or, given an id, a saved one. Its agents' commands can delegate.
func open(opts cadre.Options, id *string) (*cadre.Session, error) {
	opts.Socket = api.ServeScripts
	if id == nil {
		return cadre.Open(opts)
	}
	return cadre.Resume(*id, opts)
}

// serve lets ps, stop and msg reach s, and returns what ends that and closes s.
// The run does not depend on being reached.
func serve(opts cadre.Options, s *cadre.Session) (closeIt func() error) {
	var stop func()
	history, err := cadre.OpenHistory(opts)
	if err == nil {
		stop, err = api.Serve(history.RunDir(), s)
	}
	if err != nil {
		warn("`cadre ps` will not see this run: " + err.Error())
		return s.Close
	}
	return func() error {
		stop()
		return s.Close()
	}
}

// drive opens a session as open does, shows it while work runs, and reports the result.
func (f *flags) drive(opts cadre.Options, id *string, work func(*cadre.Session) (*cadre.Result, error)) error {
	view := screen.New(os.Stdin, os.Stderr, f.Format == streamJSON)
	opts.Attended, opts.Deltas = view.Attended(), f.Format == streamJSON
	var stream stream
	opts.OnEvent = func(e event.Event) {
		if f.Format == streamJSON {
			stream.print(e)
		}
		view.Show(e)
	}
	s, err := open(opts, id)
	if err != nil {
		return err
	}
	view.Follow(s.State(), s.Send)
	if f.Format == streamJSON {
		stream.follow(s.State())
	}

	closeIt := serve(opts, s)
	result, err := work(s)
	closeErr := closeIt()
	view.Close()
	if err != nil {
		return err
	}
	if closeErr != nil && result.OK {
		warn(closeErr.Error())
	}
	return f.report(result, !opts.NoSave && (closeErr == nil || kept(opts, s.ID())))
}

// kept reports whether a session is still there, which one that could store nothing is not.
func kept(opts cadre.Options, id string) bool {
	history, err := cadre.OpenHistory(opts)
	if err == nil {
		_, _, err = history.Show(id)
	}
	return err == nil || errors.Is(err, cadre.ErrJournal)
}

// driveUnseen is drive with no screen, since stdin and stdout are the client's.
func driveUnseen(opts cadre.Options, work func(*cadre.Session) (*cadre.Result, error)) (*cadre.Result, error) {
	s, err := open(opts, nil)
	if err != nil {
		return nil, err
	}
	closeIt := serve(opts, s)
	result, err := work(s)
	if err := closeIt(); err != nil {
		warn(err.Error())
	}
	return result, err
}
