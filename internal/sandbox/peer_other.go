//go:build !linux

package sandbox

import "net"

// fromOtherUser is never called, because only Linux forwards ports.
func fromOtherUser(net.Conn) bool { return true }
