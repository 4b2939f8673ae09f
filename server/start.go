package server

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/kiesel-mq/kiesel/group"
	"github.com/kiesel-mq/kiesel/internal/api"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/controller"
	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/internal/txn"
	"github.com/kiesel-mq/kiesel/log"
)

// start brings up the parts from the bottom. The ports and the folder are checked before the first write.
func (s *Server) start(ctx context.Context) error {
	s.feed, s.parts.Metadata = metadata.NewFeed(), metadata.NewCurrent(s.parts.NodeID, s.plan.static.Values)
	if err := s.bind(); err != nil {
		return err
	}
	if err := s.openFolder(ctx); err != nil {
		return err
	}
	ctx, cancel := s.untilFailure(ctx)
	defer cancel()
	steps := []func(context.Context) error{s.openStore, s.join}
	if s.plan.broker.Cluster.IsBroker {
		steps = append(steps, s.register, s.createTopics)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for _, warning := range s.plan.static.Warnings {
		s.plan.Logger.Warn().Msg(warning)
	}
	s.handler = api.NewHandler(s.parts)
	close(s.ready)
	return nil
}

func (s *Server) untilFailure(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-s.parts.Folder.Failed():
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (s *Server) dialer() peer.Dialer { return peer.Dialer{Network: s.plan.Host.Network} }

func (s *Server) openFolder(ctx context.Context) error {
	folder, err := disk.Open(disk.Options{FS: s.plan.Host.FS, Dir: s.plan.DataDir, Fsync: s.plan.Fsync, Logger: s.plan.Logger})
	if err != nil {
		return err
	}
	s.parts.Folder, s.undo = folder, append(s.undo, folder.Close)
	identity, known := folder.Identity()
	if known {
		err = s.checkIdentity(ctx, identity)
	} else {
		err = folder.SetIdentity(disk.Identity{NodeID: s.parts.NodeID, RaftID: 1 + rand.Uint64N(math.MaxInt64)})
	}
	if err != nil {
		return err
	}
	return folder.Begin()
}

func (s *Server) checkIdentity(ctx context.Context, identity disk.Identity) error {
	dir, node := s.parts.Folder.Dir(), s.parts.NodeID
	differs := func(cluster string) bool {
		return cluster != "" && identity.ClusterID != "" && cluster != identity.ClusterID
	}
	if identity.NodeID != node {
		return fmt.Errorf("the data folder %s belongs to node %d, and this is node %d; set node.id=%d or choose another --data-dir",
			dir, identity.NodeID, node, identity.NodeID)
	}
	if wanted := s.plan.broker.ClusterID; differs(wanted) {
		return fmt.Errorf("the data folder %s belongs to the cluster %s, not to %s; change CLUSTER_ID or choose another --data-dir",
			dir, identity.ClusterID, wanted)
	}
	if running := controller.RunningCluster(ctx, s.dialer(), s.plan.broker.Cluster.Voters, node); differs(running) {
		return fmt.Errorf("the data folder %s belongs to the cluster %s, and the voters run the cluster %s; choose another --data-dir",
			dir, identity.ClusterID, running)
	}
	return nil
}

func (s *Server) openStore(context.Context) error {
	store, err := log.Open(log.Options{Folder: s.parts.Folder, Calendar: s.plan.Host.Calendar, Logger: s.plan.Logger})
	if err != nil {
		return err
	}
	s.store = store
	s.undo = append(s.undo, func() error {
		last := s.parts.Folder.LastStop()
		switch err := store.Close(); {
		case err != nil:
			return err
		case s.epoch != 0:
			return s.parts.Folder.MarkClean(s.epoch)
		case last.Clean:
			return s.parts.Folder.MarkClean(last.BrokerEpoch) // This run never came to write a record.
		}
		return nil
	})
	return nil
}

// join starts this node's controller, and waits until it is a member of its cluster.
func (s *Server) join(ctx context.Context) error {
	folder, cluster := s.parts.Folder, s.plan.broker.Cluster
	journal, stored, err := folder.OpenJournal()
	if err != nil {
		return err
	}
	identity, _ := folder.Identity()
	if len(stored) == 0 && identity.ClusterID != "" {
		return fmt.Errorf("the metadata journal in %s is empty, so the folder is %w: %s", folder.Dir(), disk.ErrDamaged, disk.DamageRemedy)
	}
	c, err := controller.Start(controller.Options{
		Self: metadata.Member{
			NodeID: s.parts.NodeID, RaftID: identity.RaftID, Address: s.memberAddress(), Voter: cluster.IsVoter, Broker: cluster.IsBroker,
		},
		ClusterID: cmp.Or(identity.ClusterID, s.plan.broker.ClusterID), Cluster: cluster, Static: s.plan.static.Values,
		Dialer: s.dialer(), Journal: journal, Stored: stored,
		Feed: s.feed, Shown: s.parts.Metadata, Fail: folder.Fail, Logger: s.plan.Logger,
	})
	if err != nil {
		return err
	}
	s.parts.Controller = c
	s.onStop(c.Close)
	s.offer(c.Services())
	if err := c.Join(ctx); err != nil || identity.ClusterID != "" {
		return err
	}
	identity.ClusterID = c.ClusterID()
	return folder.SetIdentity(identity)
}

// followMetadata acts on each change before clients see it, so that whatever they are told works.
func (s *Server) followMetadata() {
	parts, calendar := &s.parts, s.plan.Host.Calendar
	parts.Replicas = replica.New(replica.Options{
		NodeID: parts.NodeID, BrokerEpoch: s.epoch, Store: s.store, Metadata: parts.Metadata, Calendar: calendar,
		Controller: parts.Controller, Dialer: s.dialer(), Fail: parts.Folder.Fail, Logger: parts.Logger,
	})
	s.onStop(parts.Replicas.Close)
	s.offer(map[string]peer.Service{replica.CopyService: parts.Replicas.ServeFollower})
	parts.Groups = group.New(group.Options{
		NodeID: parts.NodeID, Replicas: parts.Replicas, Calendar: calendar, Logger: parts.Logger,
		Settings: func() *config.Groups { return &parts.Metadata.Settings().Groups },
	})
	s.onStop(parts.Groups.Close)
	parts.Transactions = txn.New(txn.Options{
		NodeID: parts.NodeID, Replicas: parts.Replicas, Groups: parts.Groups, Metadata: parts.Metadata,
		NextProducerID: parts.Controller.NextProducerID, Dialer: s.dialer(), Calendar: calendar, Logger: parts.Logger,
	})
	s.onStop(parts.Transactions.Close)
	s.offer(parts.Transactions.Services())
	s.background("following the metadata", func(ctx context.Context) error {
		for {
			change, ok := s.feed.Next(ctx, uint64(s.epoch))
			if !ok {
				return nil
			}
			if err := parts.Replicas.Apply(change); err != nil {
				return err
			}
			parts.Groups.Apply(change)
			parts.Transactions.Apply(change)
			parts.Metadata.Show(change)
		}
	})
}
