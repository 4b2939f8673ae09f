package soak

import (
	"context"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/kiesel-mq/kiesel/internal/memnet"
)

// machine is what a broker runs on.
type machine struct {
	memnet.Machine
	name string
	disk *vfs.MemFS

	full, broken atomic.Bool

	clientFault atomic.Pointer[fault] // what befalls clients' traffic, if anything

	settle func() // gives up a start that is under way, or waits for a stop; never nil
}

// Without latency all messages would be delivered before the fake clock reached the next fault.
const maxLatency = 4 * time.Millisecond

type slowConn struct{ net.Conn }

func (c slowConn) Write(data []byte) (int, error) {
	time.Sleep(rand.N(maxLatency))
	return c.Conn.Write(data)
}

type slowListener struct{ net.Listener }

func (l slowListener) Accept() (net.Conn, error) { return slow(l.Listener.Accept()) }

func slow(conn net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return slowConn{conn}, nil
}

func (m *machine) Dial(ctx context.Context, address string) (net.Conn, error) {
	return slow(m.Machine.Dial(ctx, address))
}

func (m *machine) Listen(address string) (net.Listener, error) {
	socket, err := m.Machine.Listen(address)
	if err != nil {
		return nil, err
	}
	return slowListener{socket}, nil
}

// mount returns the disk as the broker sees it.
func (m *machine) mount() vfs.FS {
	return fillableFS{full: &m.full, FS: errorfs.Wrap(m.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if m.broken.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return syscall.EIO
		}
		return nil
	}))}
}

// fillableFS is full by its own account, so that the broker refuses records. It fails no write for
// lack of room: the broker would hold that under a mutex, which stops the fake clock for good.
type fillableFS struct {
	vfs.FS
	full *atomic.Bool
}

func (f fillableFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	const size = 1 << 30
	if f.full.Load() {
		return vfs.DiskUsage{TotalBytes: size, UsedBytes: size}, nil
	}
	return vfs.DiskUsage{TotalBytes: size, AvailBytes: size}, nil
}
