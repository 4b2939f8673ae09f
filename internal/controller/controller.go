// Package controller changes the metadata. Package command decides what a request
// comes to, package quorum commits it, and this one runs the two in turn.
//
// Every node has a controller. The one that raft has made leader decides, and the others pass requests to it.
package controller

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/controller/quorum"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/panics"
	"github.com/kiesel-mq/kiesel/internal/peer"
)

// Options is what a [Controller] needs.
type Options struct {
	Self      metadata.Member
	ClusterID string // the cluster that the node must be in, or "" for any
	Cluster   config.Cluster
	Static    map[string]string
	Dialer    peer.Dialer

	Journal quorum.Journal
	Stored  [][]byte // what the journal holds

	// Feed is given every committed change. Shown is where they are seen once the broker has acted on them.
	Feed  *metadata.Feed
	Shown *metadata.Current

	// Fail is told why the controller has stopped by itself.
	Fail   func(error)
	Logger zerolog.Logger
}

// Controller is one node's part in deciding on the metadata, and its way to ask for changes.
type Controller struct {
	opts     Options
	links    *links
	standing atomic.Pointer[standing]

	submissions chan *submission
	errands     chan func(*loop) error
	stop        context.CancelFunc
	stopped     chan struct{}

	producerIDs chan idBlock // holds the block while nobody takes from it
}

// standing is how the quorum stands, as far as this node knows.
type standing struct {
	clusterID string // empty while the node has no metadata
	leader    uint64
	term      uint64
	replaced  chan struct{}
}

// Start opens the metadata. The node takes part once [Controller.Join] has returned.
func Start(opts Options) (*Controller, error) {
	ctx, stop := context.WithCancel(context.Background())
	stored := opts.Stored
	opts.Stored = nil
	c := &Controller{
		opts: opts, stop: stop, stopped: make(chan struct{}),
		submissions: make(chan *submission), errands: make(chan func(*loop) error), producerIDs: make(chan idBlock, 1),
		links: &links{
			ctx: ctx, self: opts.Self, settings: opts.Cluster, dialer: opts.Dialer,
			inbox: make(chan []byte, maxQueuedMessages), to: map[uint64]*link{},
			expelled: func() {
				opts.Fail(fmt.Errorf("node %d was unregistered, or another has taken its node.id", opts.Self.NodeID))
			},
		},
	}
	c.links.image.Store(new(metadata.Image))
	c.producerIDs <- idBlock{}
	c.standing.Store(&standing{replaced: make(chan struct{})})
	l := &loop{Controller: c, machine: machine{image: new(metadata.Image), feed: opts.Feed, changed: c.links.follow}}
	if err := l.open(stored); err != nil {
		stop()
		c.links.wait()
		return nil, err
	}
	go func() {
		defer close(c.stopped)
		if err := panics.Catch(func() error { return l.run(ctx) }); err != nil {
			opts.Fail(fmt.Errorf("the controller has stopped: %w", err))
		}
	}()
	return c, nil
}

// Close stops the controller. Requests that wait for it fail.
func (c *Controller) Close() {
	c.stop()
	<-c.stopped
	c.links.wait()
}

// ClusterID returns the id of the node's cluster, or "" while it has no metadata.
func (c *Controller) ClusterID() string { return c.standing.Load().clusterID }

// inLoop runs an errand on the goroutine that owns raft, and reports whether it ran. An error stops the controller.
func (c *Controller) inLoop(ctx context.Context, errand func(*loop) error) bool {
	done := make(chan struct{})
	select {
	case c.errands <- func(l *loop) error { defer close(done); return errand(l) }:
		<-done
		return true
	case <-ctx.Done():
	case <-c.stopped:
	}
	return false
}
