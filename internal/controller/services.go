package controller

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/internal/peer"
)

const (
	raftService   = "raft"
	submitService = "submit"
	statusService = "status"
	quorumService = "quorum"
)

// Services returns what the controller offers to other nodes, by name.
func (c *Controller) Services() map[string]peer.Service {
	return map[string]peer.Service{
		raftService:   c.links.serve,
		submitService: peer.Answer(c.submitHere),
		statusService: peer.Answer(func(context.Context, struct{}) status { return c.status() }),
		quorumService: peer.Answer(func(ctx context.Context, _ struct{}) *Quorum { return c.describeHere(ctx) }),
	}
}

// Quorum is the members as their leader sees them.
type Quorum struct {
	Leader    int32
	Term      uint64
	Committed uint64
	Members   []MemberProgress
}

// MemberProgress is how far a member has come.
type MemberProgress struct {
	metadata.Member
	Matched uint64
	HeardAt time.Time
}

// Describe asks the leader how the quorum stands.
func (c *Controller) Describe(ctx context.Context) (*Quorum, error) {
	for backoff := (pace.Backoff{Max: maxRetryPause}); ; {
		standing := c.standing.Load()
		described := c.describeHere(ctx)
		if address := c.leaderAddress(standing); described == nil && address != "" {
			calling, cancel := c.whileLeads(ctx, standing.leader)
			described, _ = peer.Call[*Quorum](calling, c.opts.Dialer, address, quorumService, struct{}{})
			cancel()
		}
		if described != nil {
			return described, nil
		}
		if !backoff.Wait(ctx, standing.replaced) {
			return nil, kerr.RequestTimedOut
		}
	}
}

// describeHere returns nil unless this node leads.
func (c *Controller) describeHere(ctx context.Context) (described *Quorum) {
	c.inLoop(ctx, func(l *loop) error {
		if !l.log.Leading() {
			return nil
		}
		described = &Quorum{Leader: c.opts.Self.NodeID, Committed: l.machine.image.Index}
		_, described.Term = l.log.Leader()
		matched, now := l.log.Matched(), time.Now()
		for _, member := range l.machine.image.Members() {
			heardAt := now.Add(-c.links.look(member.RaftID).silence)
			described.Members = append(described.Members, MemberProgress{*member, matched[member.RaftID], heardAt})
		}
		return nil
	})
	return described
}

// HandOver has another voter lead, if this node does and one can. It returns when that is done or ctx ends.
func (c *Controller) HandOver(ctx context.Context) {
	for backoff := (pace.Backoff{Max: maxRetryPause}); ; {
		standing, asked := c.standing.Load(), false
		c.inLoop(ctx, func(l *loop) error {
			if heir := l.heir(); heir != 0 && standing.leader == c.opts.Self.RaftID {
				l.log.HandOver(heir)
				asked = true
			}
			return nil
		})
		if !asked || !backoff.Wait(ctx, standing.replaced) {
			return
		}
	}
}

// heir returns the reachable voter that has the most of the log, or 0.
func (l *loop) heir() (heir uint64) {
	matched := l.log.Matched()
	for _, member := range l.machine.image.Members() {
		if member.Voter && l.links.look(member.RaftID).reachable && matched[member.RaftID] > matched[heir] {
			heir = member.RaftID
		}
	}
	return heir
}
