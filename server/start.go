package server

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/group"
	"github.com/kiesel-mq/kiesel/internal/api"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/controller"
	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// start brings up the parts from the bottom. The ports and the folder are checked before the first write.
func (s *Server) start(ctx context.Context) error {
	feed := metadata.NewFeed()
	s.parts.Metadata = metadata.NewCurrent(s.parts.NodeID, s.plan.static.Values)
	for _, step := range []func() error{
		s.bind,
		s.openFolder,
		s.openStore,
		func() error { return s.startController(feed) },
		func() error { return s.join(ctx, feed) },
		func() error { return s.createTopics(ctx) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	for _, warning := range s.plan.static.Warnings {
		s.plan.Logger.Warn().Msg(warning)
	}
	s.handler = api.NewHandler(s.parts)
	for _, l := range s.listeners {
		s.background("the listener "+l.Name, func(ctx context.Context) error { return s.accept(ctx, l) })
	}
	return nil
}

func (s *Server) openFolder() error {
	folder, err := disk.Open(disk.Options{FS: s.plan.Host.FS, Dir: s.plan.DataDir, Fsync: s.plan.Fsync, Logger: s.plan.Logger})
	if err != nil {
		return err
	}
	s.parts.Folder, s.undo = folder, append(s.undo, folder.Close)
	identity, known := folder.Identity()
	switch wanted := s.plan.broker.ClusterID; {
	case !known:
		if err := folder.SetIdentity(disk.Identity{NodeID: s.parts.NodeID, RaftID: 1 + rand.Uint64N(math.MaxInt64)}); err != nil {
			return err
		}
	case identity.NodeID != s.parts.NodeID:
		return fmt.Errorf("the data folder %s belongs to node %d, and this is node %d; set node.id=%d or choose another --data-dir",
			folder.Dir(), identity.NodeID, s.parts.NodeID, identity.NodeID)
	case wanted != "" && identity.ClusterID != "" && wanted != identity.ClusterID:
		return fmt.Errorf("the data folder %s belongs to the cluster %s, not to %s; change CLUSTER_ID or choose another --data-dir",
			folder.Dir(), identity.ClusterID, wanted)
	}
	return folder.Begin()
}

func (s *Server) openStore() error {
	store, err := log.Open(log.Options{Folder: s.parts.Folder, Calendar: s.plan.Host.Calendar, Logger: s.plan.Logger})
	if err != nil {
		return err
	}
	s.store = store
	s.undo = append(s.undo, func() error {
		if err := store.Close(); err != nil || s.epoch == 0 {
			return err
		}
		return s.parts.Folder.MarkClean(s.epoch)
	})
	return nil
}

func (s *Server) startController(feed *metadata.Feed) error {
	folder := s.parts.Folder
	journal, stored, err := folder.OpenJournal()
	if err != nil {
		return err
	}
	identity, _ := folder.Identity()
	if len(stored) == 0 && identity.ClusterID != "" {
		return fmt.Errorf("the metadata journal in %s is empty, so the folder is %w; restore it from a backup", folder.Dir(), disk.ErrDamaged)
	}
	s.parts.Controller, err = controller.Start(controller.Options{
		NodeID: s.parts.NodeID, RaftID: identity.RaftID, ClusterID: cmp.Or(s.plan.broker.ClusterID, protocol.NewID().String()),
		Static: s.plan.static.Values, Journal: journal, Stored: stored,
		Feed: feed, Shown: s.parts.Metadata, Fail: folder.Fail, Logger: s.plan.Logger,
	})
	if err == nil {
		s.onStop(s.parts.Controller.Close)
	}
	return err
}

// join registers this run with the controller, catches up with the metadata, and takes up its partitions.
func (s *Server) join(ctx context.Context, feed *metadata.Feed) (err error) {
	ctx, cancel := s.untilFailure(ctx)
	defer cancel()
	if s.epoch, err = s.parts.Controller.Register(ctx, s.registration()); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	s.followMetadata(feed)
	if err := s.parts.Metadata.AwaitIndex(ctx, uint64(s.epoch)); err != nil {
		return err
	}
	image := s.parts.Metadata.Image()
	if identity, _ := s.parts.Folder.Identity(); identity.ClusterID == "" {
		identity.ClusterID = image.ClusterID
		if err := s.parts.Folder.SetIdentity(identity); err != nil {
			return err
		}
	}
	heartbeat := command.Heartbeat{Broker: s.parts.NodeID, Epoch: s.epoch, Index: image.Index}
	return s.parts.Controller.One(ctx, command.Command{Heartbeat: &heartbeat}).Err()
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

func (s *Server) registration() command.Register {
	register := command.Register{Broker: metadata.Broker{ID: s.parts.NodeID, Incarnation: protocol.NewID(), Rack: s.plan.broker.Rack}}
	for _, l := range s.listeners {
		register.Broker.Endpoints = append(register.Broker.Endpoints, l.endpoint())
	}
	if last := s.parts.Folder.LastStop(); last.Clean {
		register.CleanEpoch = last.BrokerEpoch
	}
	return register
}

// followMetadata acts on each change before clients see it, so that whatever they are told works.
func (s *Server) followMetadata(feed *metadata.Feed) {
	parts, calendar := &s.parts, s.plan.Host.Calendar
	parts.Replicas = replica.New(replica.Options{
		NodeID: parts.NodeID, Store: s.store, Metadata: parts.Metadata, Calendar: calendar,
		Fail: parts.Folder.Fail, Logger: parts.Logger,
	})
	s.onStop(parts.Replicas.Close)
	parts.Groups = group.New(group.Options{
		NodeID: parts.NodeID, Replicas: parts.Replicas, Calendar: calendar, Logger: parts.Logger,
		Settings: func() *config.Groups { return &parts.Metadata.Settings().Groups },
	})
	s.onStop(parts.Groups.Close)
	s.background("following the metadata", func(ctx context.Context) error {
		for {
			change, ok := feed.Next(ctx, uint64(s.epoch))
			if !ok {
				return nil
			}
			if err := parts.Replicas.Apply(change); err != nil {
				return err
			}
			parts.Groups.Apply(change)
			parts.Metadata.Show(change)
		}
	})
}

func (s *Server) createTopics(ctx context.Context) error {
	ctx, cancel := s.untilFailure(ctx)
	defer cancel()
	var request command.Request
	for _, topic := range s.plan.Topics {
		request.Commands = append(request.Commands, command.Command{CreateTopic: &command.CreateTopic{
			Name:       topic.Name,
			Partitions: int32(cmp.Or(topic.Partitions, command.Default)),
			Replicas:   int16(cmp.Or(topic.Replicas, command.Default)),
		}})
	}
	// A rehearsal first, so that one bad topic leaves none of the others behind.
	for _, request.ValidateOnly = range []bool{true, false} {
		for i, result := range s.parts.Controller.Do(ctx, request) {
			if result.Code != 0 && result.Code != kerr.TopicAlreadyExists.Code {
				return fmt.Errorf("cannot create the topic %q: %w", s.plan.Topics[i].Name, result.Err())
			}
		}
	}
	return nil
}
