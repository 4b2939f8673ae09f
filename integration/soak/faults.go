package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/kiesel-mq/kiesel/integration/history"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/server"
)

// inflict carries out a step, and returns the brokers that it hit.
func (c *cluster) inflict(s step, focus history.Partition) []int32 {
	hit := c.aim(s.target, s.pick, focus)
	c.logger.Info().Ints32("brokers", hit).Msgf("FAULT: %s", s)
	others := slices.DeleteFunc(c.IDs(), func(id int32) bool { return slices.Contains(hit, id) })
	if len(others) == 0 {
		others = hit // Each is on its own.
	}
	switch s.fault {
	case kill, powerCut, emptyDisk, breakDisk:
		c.crash(s, hit)
	case heal:
		c.network.Heal()
	case sever:
		others = c.aim(leader, s.pick, focus)
	}
	for _, id := range hit {
		switch m := c.machines[id]; s.fault {
		case terminate:
			c.stop(id)
		case restart:
			c.restart(id)
		case fillDisk:
			m.full.Store(true)
		case heal:
			m.full.Store(false)
			m.clientFault.Store(nil)
		case loseRequests, loseReplies, delayRequests, delayReplies:
			m.clientFault.Store(&s.fault)
		case pause:
			c.network.Cut(m.name, clientMachine)
			c.network.Cut(clientMachine, m.name)
			c.cut(id, c.IDs(), true, true)
		case split, sever, mute, deafen:
			c.cut(id, others, s.fault != deafen, s.fault != mute)
		}
	}
	return hit
}

func (c *cluster) cut(id int32, others []int32, outward, inward bool) {
	for _, other := range others {
		if other != id && outward {
			c.network.Cut(c.machines[id].name, c.machines[other].name)
		}
		if other != id && inward {
			c.network.Cut(c.machines[other].name, c.machines[id].name)
		}
	}
}

// aim returns the brokers that a target stands for. If nobody has the role, any broker does.
func (c *cluster) aim(t target, pick int, focus history.Partition) []int32 {
	ids := c.IDs()
	ids = slices.Concat(ids[pick%len(ids):], ids[:pick%len(ids)])
	var state *metadata.Partition
	if image := c.image(); image != nil {
		state = image.Topic(focus.Topic).Partition(focus.Index)
	}
	has := func(int32) bool { return false }
	switch {
	case t == everyone:
		return c.IDs()
	case t == minority:
		return ids[:len(ids)/2]
	case t == controller:
		has = c.controls
	case t == leader && state != nil:
		has = func(id int32) bool { return id == state.Leader }
	case t == follower && state != nil:
		has = func(id int32) bool { return id != state.Leader && slices.Contains(state.Replicas, id) }
	}
	return []int32{ids[max(0, slices.IndexFunc(ids, has))]}
}

// controls reports whether a broker takes itself for the controller, which answers itself at once.
func (c *cluster) controls(id int32) bool {
	b := c.Broker(id)
	if b == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Microsecond)
	defer cancel()
	quorum, err := b.Controller.Describe(ctx)
	return err == nil && quorum.Leader == id
}

func (c *cluster) crash(s step, ids []int32) {
	for _, id := range ids {
		c.machines[id].settle()
		c.machines[id].broken.Store(s.fault == breakDisk)
	}
	if s.fault == breakDisk {
		time.Sleep(200 * time.Millisecond) // Long enough to acknowledge what it has not stored.
	}
	c.Kill(ids...)
	for _, id := range ids {
		m := c.machines[id]
		m.settle = func() {}
		m.broken.Store(false)
		switch s.fault {
		case powerCut:
			// A killed broker neither writes nor syncs, so this is the disk as it was at the kill.
			m.disk = m.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: s.kept, RNG: rand.New(rand.NewPCG(uint64(s.pick), 0))})
		case emptyDisk:
			m.disk = vfs.NewCrashableMem()
		}
		c.Reconfigure(id, func(cfg *server.Config) { cfg.Host.FS = m.mount() })
	}
}

// stop does not wait, so that the next fault can meet the handover.
func (c *cluster) stop(id int32) {
	m := c.machines[id]
	m.settle()
	var stopping sync.WaitGroup
	stopping.Go(func() {
		if err := c.Stop(id); err != nil {
			c.fail(fmt.Errorf("broker %d cannot stop: %w", id, err))
		}
	})
	m.settle = stopping.Wait
}

// restart does not wait, because a broker cannot start without a quorum.
func (c *cluster) restart(id int32) {
	m := c.machines[id]
	ctx, cancel := context.WithCancel(context.Background())
	last := m.settle
	var starting sync.WaitGroup
	starting.Go(func() {
		last()
		if err := c.Restart(ctx, id); err != nil && ctx.Err() == nil {
			c.fail(fmt.Errorf("broker %d cannot start: %w", id, err))
		}
	})
	m.settle = func() { cancel(); starting.Wait() }
}
