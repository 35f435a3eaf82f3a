package sandbox

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

func TestAForwardedPortRefusesOtherUsers(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			_, _ = conn.Write([]byte("page"))
			conn.Close()
		}
	}()
	p := &Policy{Sandbox: New(nil, Options{})}
	p.network.loopback = new(loopback)
	port, stop := p.Forward([]netip.Addr{localhostV4()}, portOf(server), 0)
	defer stop()

	hosts := []string{"127.0.0.1"}
	if l, err := net.Listen("tcp", "[::1]:0"); err == nil {
		l.Close()
		hosts = append(hosts, "::1", "::ffff:127.0.0.1")
	}
	expect := func(t *testing.T, user *syscall.Credential, want string) {
		for _, host := range hosts {
			client := exec.Command("bash", "-c", `cat <"/dev/tcp/$0/$1"`, host, strconv.Itoa(int(port)))
			client.Dir, client.SysProcAttr = "/", &syscall.SysProcAttr{Credential: user}
			if got, err := client.Output(); string(got) != want || err != nil {
				t.Errorf("%s gave %q, %v; want %q", host, got, err, want)
			}
		}
	}
	expect(t, nil, "page")
	t.Run("another user", func(t *testing.T) {
		if os.Geteuid() != 0 {
			t.Skip("only root can run a client as another user")
		}
		expect(t, &syscall.Credential{Uid: 65534, Gid: 65534}, "")
		if got := readAsNobodyBoundToLoopback(t, port); got != "" {
			t.Errorf("a client that is bound to the loopback interface got %q", got)
		}
	})
}

// readAsNobodyBoundToLoopback connects to port as curl --interface lo would, from a socket of another user.
func readAsNobodyBoundToLoopback(t *testing.T, port uint16) string {
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			if err := errors.Join(syscall.BindToDevice(int(fd), "lo"), syscall.Fchown(int(fd), 65534, 65534)); err != nil {
				t.Error(err)
			}
		})
	}}
	conn, err := dialer.Dial("tcp", netip.AddrPortFrom(localhostV4(), port).String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	page, _ := io.ReadAll(conn)
	return string(page)
}
