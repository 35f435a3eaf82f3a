package sandbox

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// socketID, socketQuery and socketAnswer have the layouts that sock_diag(7) describes.
type socketID struct {
	SourcePort, DestinationPort [2]byte // in network byte order
	Source, Destination         [16]byte
	Interface                   uint32
	Cookie                      uint64
}

type socketQuery struct {
	Header           unix.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	ID               socketID
}

type socketAnswer struct {
	Header     unix.NlMsghdr
	_          [4]byte
	ID         socketID
	_          [3]uint32
	UID, Inode uint32
}

// fromOtherUser reports whether the other end of the TCP connection conn may belong to a user who is
// neither this process's nor root.
func fromOtherUser(conn net.Conn) bool {
	peer, err := describeSocket(conn.RemoteAddr().(*net.TCPAddr).AddrPort(), conn.LocalAddr().(*net.TCPAddr).AddrPort())
	switch {
	case errors.Is(err, unix.EPROTONOSUPPORT), err == nil && peer.Header.Type == unix.NLMSG_ERROR:
		return false // The kernel does not tell, or the client is outside it, as a browser on Windows is for WSL.
	case err != nil, peer.Inode == 0: // A socket that has been closed has no owner any more.
		return true
	}
	return peer.UID != 0 && int(peer.UID) != os.Geteuid()
}

// describeSocket asks the kernel about the TCP socket that is connected from source to destination.
func describeSocket(source, destination netip.AddrPort) (answer socketAnswer, err error) {
	const allStates, anyCookie = ^uint32(0), ^uint64(0)
	// Loopback always has this index. Without it, the kernel would not find a socket that is bound to that interface.
	const loopbackIndex = 1
	query := socketQuery{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: allStates, ID: socketID{Interface: loopbackIndex, Cookie: anyCookie}}
	query.Header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if source.Addr().Unmap().Is4() {
		query.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(query.ID.SourcePort[:], source.Port())
	binary.BigEndian.PutUint16(query.ID.DestinationPort[:], destination.Port())
	copy(query.ID.Source[:], source.Addr().Unmap().AsSlice())
	copy(query.ID.Destination[:], destination.Addr().Unmap().AsSlice())

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return answer, err
	}
	kernel := os.NewFile(uintptr(fd), "sock_diag")
	defer kernel.Close()
	if err = binary.Write(kernel, binary.NativeEndian, query); err == nil {
		err = binary.Read(kernel, binary.NativeEndian, &answer) // An error repeats the query, so it is long enough too.
	}
	return answer, err
}
