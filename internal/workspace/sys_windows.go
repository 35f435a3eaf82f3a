package workspace

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

const openFlags = 0

// keepOwner leaves the file to inherit from its folder.
func keepOwner(*os.File, fs.FileInfo) {}

func nonblocking(f *os.File) io.Reader { return f }

func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// signalGroup can only kill, and only a tree whose root is alive.
func signalGroup(pid int, sig syscall.Signal) bool {
	return sig == syscall.SIGKILL && exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(pid)).Run() == nil
}

// Detach leaves cmd no console to prompt on.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = ownSession() }
