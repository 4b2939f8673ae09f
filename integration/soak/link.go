package soak

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	clientMachine = "clients"
	maxDelay      = 3 * time.Second
)

// link is a client's connection, on which requests and replies can be late or lost.
type link struct {
	net.Conn
	to      *machine
	late    *sync.WaitGroup
	orphans atomic.Bool // a late request has taken the connection over
}

func (c *cluster) dial(ctx context.Context, _, address string) (net.Conn, error) {
	conn, err := slow(c.network.Machine(clientMachine).Dial(ctx, address))
	if err != nil {
		// Under the consumer protocol franz-go retries a refused OffsetFetch without a pause,
		// so a refusal that took no time would stop the fake clock for good.
		time.Sleep(2 * maxLatency)
		return nil, err
	}
	return &link{Conn: conn, to: c.machines[c.IDs()[slices.Index(c.Addrs(), address)]], late: &c.late}, nil
}

// suffers spares most messages, or no connection would get past its first exchange.
func (l *link) suffers(f fault) bool {
	current := l.to.clientFault.Load()
	return current != nil && *current == f && rand.N(4) == 0
}

var errReset = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}

func (l *link) Write(request []byte) (int, error) {
	switch {
	case l.orphans.Load():
		return 0, errReset
	case l.suffers(loseRequests):
		return len(request), l.Conn.Close()
	case l.suffers(delayRequests):
		// The client gives up at once, so that its retry and its later requests overtake this one.
		l.orphans.Store(true)
		held := bytes.Clone(request)
		l.late.Go(func() {
			defer l.Conn.Close()
			time.Sleep(rand.N(maxDelay))
			_, _ = l.Conn.Write(held) // The broker may be gone by now.
		})
		return len(request), l.SetReadDeadline(time.Now())
	}
	return l.Conn.Write(request)
}

func (l *link) Read(into []byte) (int, error) {
	if l.orphans.Load() {
		return 0, errReset
	}
	n, err := l.Conn.Read(into)
	switch {
	case err != nil:
	case l.suffers(loseReplies):
		l.Close()
		return 0, errReset
	case l.suffers(delayReplies):
		time.Sleep(rand.N(maxDelay))
	}
	return n, err
}

func (l *link) Close() error {
	if l.orphans.Load() {
		return l.SetReadDeadline(time.Now())
	}
	return l.Conn.Close()
}
