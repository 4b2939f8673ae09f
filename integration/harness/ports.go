package harness

import (
	"fmt"
	"net"
	"syscall"
	"testing"
)

// BusyAddr returns a loopback address on which the test itself listens.
func BusyAddr(t testing.TB) string {
	t.Helper()
	listener := listen(t)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

// FreeAddrs returns n loopback addresses that were free a moment ago. It is for
// programs that must know their port in advance; give the others port 0.
func FreeAddrs(t testing.TB, n int) []string {
	t.Helper()
	addrs := make([]string, n)
	for i := range addrs {
		listener := listen(t)
		defer listener.Close() // Held until all are chosen, so that they differ.
		addrs[i] = listener.Addr().String()
	}
	return addrs
}

// DeadAddr returns a loopback address that accepts no connection. The port is
// bound and never listened on, so no other program can take it during the test.
func DeadAddr(t testing.TB) string {
	t.Helper()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	syscall.CloseOnExec(fd)
	t.Cleanup(func() { syscall.Close(fd) })
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	bound, err := syscall.Getsockname(fd)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("127.0.0.1:%d", bound.(*syscall.SockaddrInet4).Port)
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}
