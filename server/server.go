// Package server runs a Kafka broker: it listens, serves connections, and wires the parts together.
//
// In a test, [github.com/kiesel-mq/kiesel/kieseltest] is shorter.
package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kiesel-mq/kiesel/internal/api"
	"github.com/kiesel-mq/kiesel/internal/host"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/panics"
	"github.com/kiesel-mq/kiesel/log"
)

// Server is a running broker.
type Server struct {
	plan      plan
	listeners []*listener
	services  sync.Map      // of peer.Service by name, as each starts
	ready     chan struct{} // closed once handler is set
	handler   *api.Handler
	frames    sync.Pool // of *[]byte, for Produce requests

	parts api.Broker
	feed  *metadata.Feed
	store *log.Store
	epoch int64 // of this run's registration

	// undo holds what stopping takes, in the order in which things were started.
	undo          []func() error
	stopReporting func()
	stopListening func()

	stop    context.CancelCauseFunc
	stopped chan struct{}
	err     error
}

// Start returns once the broker can serve, which in a cluster takes a majority of the voters. The context bounds only the start.
// An error is one line for the user. A refused address, setting or data folder leaves the folder as it was.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	plan, err := cfg.plan()
	if err != nil {
		return nil, err
	}
	s := &Server{plan: plan, ready: make(chan struct{}), stopped: make(chan struct{}), stopListening: func() {}}
	s.parts.NodeID, s.parts.Calendar, s.parts.Logger = plan.broker.NodeID, plan.Host.Calendar, plan.Logger
	if err := s.start(ctx); err != nil {
		if s.parts.Folder != nil && s.parts.Folder.Err() != nil {
			err = s.parts.Folder.Err()
		}
		_ = s.shutDown() // The first error is the one to report.
		return nil, err
	}
	running, stop := context.WithCancelCause(context.Background())
	s.stop = stop
	if started := plan.Host.Started; started != nil {
		started(&host.Controls{Broker: s.parts, StopWithAll: func() { stop(errAllStop) }})
	}
	go func() {
		defer close(s.stopped)
		select {
		case <-running.Done():
			if !errors.Is(context.Cause(running), errAllStop) {
				s.handOver()
			}
		case <-s.parts.Folder.Failed():
		}
		s.err = s.shutDown()
	}()
	return s, nil
}

// Addr returns the host:port on which the broker's first listener takes clients, or "" for a node that is only a controller.
func (s *Server) Addr() string {
	if !s.plan.broker.Cluster.IsBroker {
		return ""
	}
	return s.listeners[slices.IndexFunc(s.plan.listeners, isForClients)].dialAddress()
}

// Close hands the broker's partitions to others, stops it cleanly, and waits until all its goroutines
// have ended. If the broker had stopped by itself, Close returns why. It may be called again.
func (s *Server) Close() error {
	s.stop(nil)
	<-s.stopped
	return s.err
}

var errAllStop = errors.New("the whole cluster stops")

// Done is closed once the broker has stopped, through [Server.Close] or because its disk failed.
func (s *Server) Done() <-chan struct{} { return s.stopped }

var errKilled = errors.New("the broker was killed")

// Kill stops the broker as kill -9 would: from this moment nothing more is written or acknowledged.
func (s *Server) Kill() {
	s.parts.Folder.Fail(errKilled)
	<-s.stopped
}

func (s *Server) onStop(undo func()) {
	s.undo = append(s.undo, func() error { undo(); return nil })
}

// background runs a loop until the broker stops. A panic in it stops the broker, not the process.
func (s *Server) background(name string, loop func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := panics.Catch(func() error { return loop(ctx) }); err != nil && ctx.Err() == nil {
			s.parts.Folder.Fail(fmt.Errorf("%s failed: %w", name, err))
		}
	})
	stop = func() { cancel(); running.Wait() }
	s.onStop(stop)
	return stop
}

func (s *Server) shutDown() (err error) {
	if s.parts.Folder != nil {
		s.parts.Folder.Stopping()
	}
	s.stopListening()
	for _, undo := range slices.Backward(s.undo) {
		err = errors.Join(err, undo())
	}
	if s.parts.Folder != nil && s.parts.Folder.Err() != nil {
		err = s.parts.Folder.Err() // The others follow from it.
	}
	if errors.Is(err, errKilled) {
		return nil
	}
	return err
}
