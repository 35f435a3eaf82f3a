package netns

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const insideEnv = "CADRE_TEST_IN_NAMESPACE"

// Inside reports whether Rerun or Command has started this process.
func Inside() bool { return os.Getenv(insideEnv) != "" }

// Rerun runs this test binary again, in a new namespace and with the environment env. If the
// tests fail, the error is an [*exec.ExitError].
func Rerun(env []string) error {
	tests := Command(env, os.Args[1:]...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	return tests.Run()
}

// Command returns a command that runs this test binary with args, in a new namespace and with the environment env.
func Command(env []string, args ...string) *exec.Cmd {
	tests := exec.Command("/proc/self/exe", args...)
	tests.Env = append([]string{insideEnv + "=1"}, env...)
	tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Getuid() != 0 {
		tests.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		tests.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		tests.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return tests
}

// RaiseLoopback brings up the loopback interface, which is down in a new namespace.
func RaiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, _ := unix.NewIfreq("lo") // The name is short enough.
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}
