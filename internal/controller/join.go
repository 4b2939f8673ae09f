package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/internal/peer"
)

const probeTimeout = time.Second

// status is a node's answer to one that is looking for its cluster. The zero value stands for no answer.
type status struct {
	RaftID        uint64 `json:",string"`
	ClusterID     string // empty while it has no metadata
	LeaderAddress string
}

func (c *Controller) status() status {
	standing := c.standing.Load()
	s := status{RaftID: c.opts.Self.RaftID, ClusterID: standing.clusterID, LeaderAddress: c.leaderAddress(standing)}
	if standing.leader == s.RaftID {
		s.LeaderAddress = c.opts.Self.Address
	}
	return s
}

// probe returns the status of each voter, and own for the one with this node's id.
func probe(ctx context.Context, dialer peer.Dialer, voters []config.Voter, node int32, own status) []status {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	statuses := make([]status, len(voters))
	var probes sync.WaitGroup
	for i, voter := range voters {
		if voter.NodeID == node {
			statuses[i] = own
			continue
		}
		probes.Go(func() { statuses[i], _ = peer.Call[status](ctx, dialer, voter.Address, statusService, struct{}{}) })
	}
	probes.Wait()
	return statuses
}

// RunningCluster returns the id of the cluster that the other voters are running, or "" if none is known to.
func RunningCluster(ctx context.Context, dialer peer.Dialer, voters []config.Voter, node int32) string {
	return leading(probe(ctx, dialer, voters, node, status{})).ClusterID
}

// leading returns the first status that names a leader.
func leading(statuses []status) status {
	if i := slices.IndexFunc(statuses, func(s status) bool { return s.LeaderAddress != "" }); i >= 0 {
		return statuses[i]
	}
	return status{}
}

// Join returns once the node is a member of its cluster, which it founds if that falls to it.
func (c *Controller) Join(ctx context.Context) error {
	began := time.Now()
	complainAt := began.Add(firstComplaint)
	var duplicateSince time.Time
	var lastIndex uint64
	for backoff := (pace.Backoff{Max: maxRetryPause}); ; {
		standing := c.standing.Load()
		address, statuses := c.leaderAddress(standing), []status(nil)
		if standing.leader == 0 || address == "" && standing.leader != c.opts.Self.RaftID {
			statuses = probe(ctx, c.opts.Dialer, c.opts.Cluster.Voters, c.opts.Self.NodeID, c.status())
			address = leading(statuses).LeaderAddress
		}
		if standing.clusterID == "" && standing.leader == 0 && c.mustFound(statuses) {
			c.inLoop(ctx, (*loop).found)
		}
		join := command.Join{ClusterID: cmp.Or(standing.clusterID, c.opts.ClusterID), Member: c.opts.Self}
		v := c.submitTo(ctx, standing, address, command.Request{Commands: []command.Command{{Join: &join}}})
		if len(v.Results) == 1 {
			switch err := v.Results[0].Err(); {
			case v.Results[0].Joined && c.ClusterID() != "":
				c.links.joinedAt.Store(v.Index)
				return nil
			case errors.Is(err, kerr.DuplicateBrokerRegistration):
				// A node that has just died with its disk takes a session to fall silent.
				if duplicateSince = cmp.Or(duplicateSince, time.Now()); time.Since(duplicateSince) > 3*c.opts.Cluster.SessionTimeout {
					return fmt.Errorf("%w; stop it, or choose another node.id", err)
				}
			case err != nil:
				return fmt.Errorf("%w; choose another --data-dir, or correct the voters", err)
			}
		}
		if standing.clusterID == "" && time.Now().After(complainAt) {
			complainAt = complainAt.Add(nextComplaint)
			c.complain(statuses)
		}
		if v.Index > lastIndex {
			lastIndex = v.Index
			backoff.Reset() // Things are moving, and the next step may be due.
		} else if !backoff.Wait(ctx, standing.replaced) {
			return ctx.Err()
		}
	}
}

// mustFound reports whether this node is the first voter, and all say that they are empty.
// One that does not answer might hold a cluster, whose records a second one would disown.
func (c *Controller) mustFound(statuses []status) bool {
	if slices.ContainsFunc(statuses, func(s status) bool { return s.RaftID == 0 || s.ClusterID != "" }) {
		return false
	}
	return c.opts.Self.Voter && (len(statuses) == 0 || statuses[0].RaftID == c.opts.Self.RaftID)
}

func (c *Controller) complain(statuses []status) {
	if leading(statuses).LeaderAddress != "" {
		c.opts.Logger.Warn().Str("address", c.opts.Self.Address).
			Msg("this node is empty, and waits for the controller to reach it; a voter needs this address in controller.quorum.voters of the others")
		return
	}
	var missing []string
	for i, s := range statuses {
		if voter := c.opts.Cluster.Voters[i]; s.RaftID == 0 {
			missing = append(missing, strings.TrimPrefix(fmt.Sprintf("%d@%s", voter.NodeID, voter.Address), "-1@"))
		}
	}
	c.opts.Logger.Warn().Str("missing_voters", strings.Join(missing, ",")).
		Msg("this node is empty, and waits: a new cluster needs every voter, and an old one a majority of those that kept their data")
}
