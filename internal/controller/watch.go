package controller

import (
	"fmt"
	"strings"
	"time"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// When a lasting fault is first logged, and how often after that.
const (
	firstComplaint = 3 * time.Second
	nextComplaint  = 30 * time.Second
)

// watch is what the passing of time has brought. It counts ticks, and so stands still while this node does.
type watch struct {
	due            bool // a tick has passed since the last chores
	sinceRebalance time.Duration
	leaderless     time.Duration
	complainAt     time.Duration
}

func (l *loop) pass(tick time.Duration) {
	w := &l.watch
	w.due, w.sinceRebalance = true, w.sinceRebalance+tick
	l.links.each(func(link *link) { link.silence, link.deafness = link.silence+tick, link.deafness+tick })
	if leader, _ := l.log.Leader(); leader != 0 && (leader == l.opts.Self.RaftID || !l.links.isSilent(leader)) {
		w.leaderless, w.complainAt = 0, 0
	} else if w.leaderless += tick; w.leaderless >= firstComplaint+w.complainAt {
		w.complainAt += nextComplaint
		l.opts.Logger.Warn().Str("missing_voters", l.missingVoters()).
			Msg("there is no controller, because a majority of the voters is out of reach; topics and leaders cannot change")
	}
}

func (l *loop) missingVoters() string {
	var missing []string
	for _, member := range l.machine.image.Members() {
		if link := l.links.look(member.RaftID); member.Voter && member.RaftID != l.opts.Self.RaftID && !link.reachable {
			missing = append(missing, fmt.Sprintf("%d@%s", member.NodeID, link.member.Address))
		}
	}
	return strings.Join(missing, ",")
}

// takeOffice gives every broker time for one more heartbeat: it may be this node that was cut off.
func (l *loop) takeOffice() {
	settings := l.opts.Cluster
	l.links.each(func(link *link) {
		link.silence, link.deafness = min(link.silence, settings.SessionTimeout-2*settings.Heartbeat), 0
	})
	if len(l.machine.image.Members()) > 1 {
		l.opts.Logger.Info().Msg("this node is now the controller")
	}
}

// chores returns what the leader must do unasked.
func (l *loop) chores() (chores []command.Command) {
	if !l.watch.due || !l.log.Leading() {
		return nil
	}
	l.watch.due = false
	for _, broker := range l.machine.image.Brokers() {
		if !broker.Fenced && l.isGone(broker) {
			l.opts.Logger.Warn().Int32("broker", broker.ID).Msg("fencing a broker that has gone silent or is out of reach")
			chores = append(chores, command.Command{Fence: &command.Fence{Broker: broker.ID, Epoch: broker.Epoch}})
		}
	}
	if interval := l.opts.Cluster.RebalanceInterval; interval > 0 && l.watch.sinceRebalance >= interval {
		l.watch.sinceRebalance = 0
		chores = append(chores, command.Command{Rebalance: true})
	}
	return chores
}

func (l *loop) isGone(broker *metadata.Broker) bool {
	member := l.machine.image.Member(broker.ID)
	return member == nil || member.RaftID != broker.Disk || !member.Broker || l.links.isSilent(broker.Disk) || l.links.isDeaf(broker.Disk)
}
