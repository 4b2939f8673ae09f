// Package memnet is a network in memory that can be split. It waits only on
// channels and timers, so it works inside testing/synctest.
package memnet

import (
	"context"
	"net"
	"strconv"
	"sync"
	"syscall"
)

const (
	firstFreePort = 32768
	backlog       = 128
)

// Network is machines that share one space of ports, all under 127.0.0.1. The zero value is ready for use.
type Network struct {
	mu        sync.Mutex
	listeners map[int]*listener
	nextPort  int
	shut      map[string]bool
	cuts      map[route]chan struct{} // closed when the cut heals
}

// route is one direction between two machines.
type route struct{ from, to string }

// Machine is one machine's view of a [Network].
type Machine struct {
	network *Network
	name    string
}

// Machine returns the machine with that name, by which cuts know it.
func (n *Network) Machine(name string) Machine { return Machine{n, name} }

// Cut holds back all that one machine sends to another, until [Network.Heal]. As with
// TCP nothing is lost or reordered, and neither side is told. The other direction still works.
func (n *Network) Cut(from, to string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.cuts == nil {
		n.cuts = map[route]chan struct{}{}
	}
	if n.cuts[route{from, to}] == nil {
		n.cuts[route{from, to}] = make(chan struct{})
	}
}

// Heal ends every cut, and delivers what was held back.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, healed := range n.cuts {
		close(healed)
	}
	n.cuts = nil
}

// Firewall refuses new connections to a machine, or lets them in again. Its own still go out.
func (n *Network) Firewall(name string, shut bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.shut == nil {
		n.shut = map[string]bool{}
	}
	n.shut[name] = shut
}

// cut returns a channel that is closed when the route heals, or nil if it is whole.
func (n *Network) cut(r route) <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.cuts[r]
}

// freePort is called with the lock held.
func (n *Network) freePort() int {
	for {
		n.nextPort = max(firstFreePort, (n.nextPort+1)%(1<<16))
		if n.listeners[n.nextPort] == nil {
			return n.nextPort
		}
	}
}

func portOf(address string) (int, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(port)
}

func addrOf(port int) net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }

// Listen binds the port of an address, or a free one for port 0.
func (m Machine) Listen(address string) (net.Listener, error) {
	port, err := portOf(address)
	if err != nil {
		return nil, err
	}
	n := m.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners[port] != nil {
		return nil, syscall.EADDRINUSE
	}
	if port == 0 {
		port = n.freePort()
	}
	if n.listeners == nil {
		n.listeners = map[int]*listener{}
	}
	n.listeners[port] = &listener{Machine: m, port: port, arrivals: make(chan *conn, backlog)}
	return n.listeners[port], nil
}

// Dial connects to a listener. Across a cut in either direction it waits.
func (m Machine) Dial(ctx context.Context, address string) (net.Conn, error) {
	port, err := portOf(address)
	if err != nil {
		return nil, err
	}
	for {
		c, healed := m.connect(port)
		if c != nil {
			return c, nil
		}
		if healed == nil {
			return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: addrOf(port), Err: syscall.ECONNREFUSED}
		}
		select {
		case <-healed:
		case <-ctx.Done():
			return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: addrOf(port), Err: ctx.Err()}
		}
	}
}

// connect returns a connection, or the cut to wait for, or neither if it is refused.
func (m Machine) connect(port int) (*conn, <-chan struct{}) {
	n := m.network
	n.mu.Lock()
	defer n.mu.Unlock()
	l := n.listeners[port]
	if l == nil || n.shut[l.name] || len(l.arrivals) == backlog {
		return nil, nil
	}
	there, back := route{m.name, l.name}, route{l.name, m.name}
	for _, r := range []route{there, back} {
		if healed := n.cuts[r]; healed != nil {
			return nil, healed
		}
	}
	out, in, own := newPipe(n, there), newPipe(n, back), addrOf(n.freePort())
	l.arrivals <- &conn{in: out, out: in, local: l.Addr(), remote: own}
	return &conn{in: in, out: out, local: own, remote: l.Addr()}, nil
}

type listener struct {
	Machine
	port     int
	arrivals chan *conn
}

func (l *listener) Addr() net.Addr { return addrOf(l.port) }

func (l *listener) Accept() (net.Conn, error) {
	if c, open := <-l.arrivals; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l *listener) Close() error {
	n := l.network
	n.mu.Lock()
	open := n.listeners[l.port] == l
	if open {
		delete(n.listeners, l.port)
		close(l.arrivals)
	}
	n.mu.Unlock()
	for c := range l.arrivals {
		c.Close()
	}
	return nil
}
