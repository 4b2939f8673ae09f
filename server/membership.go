package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/protocol"
)

// How long a stopping node waits for others to take over. Without a quorum nobody can.
const handOverWait = 2 * time.Second

// register begins this run of the broker, and returns once it has caught up and taken up its partitions.
func (s *Server) register(ctx context.Context) (err error) {
	if s.epoch, err = s.parts.Controller.Register(ctx, s.registration()); err != nil {
		return err
	}
	s.followMetadata()
	s.stopReporting = s.background("reporting to the controller", s.report)
	_, err = s.parts.Metadata.Await(ctx, func(image *metadata.Image) bool { return image.IsLive(s.parts.NodeID) })
	return err
}

func (s *Server) registration() command.Register {
	identity, _ := s.parts.Folder.Identity()
	register := command.Register{Broker: metadata.Broker{
		ID: s.parts.NodeID, Incarnation: protocol.NewID(), Disk: identity.RaftID,
		Rack: s.plan.broker.Rack, MinInsync: s.plan.broker.MinInsyncReplicas,
	}}
	for _, l := range s.listeners {
		if !l.ForControllers {
			register.Broker.Endpoints = append(register.Broker.Endpoints, l.endpoint())
		}
	}
	if last := s.parts.Folder.LastStop(); last.Clean {
		register.CleanEpoch = last.BrokerEpoch
	}
	return register
}

// report speaks up whenever the metadata shows this broker fenced, or an election waiting for it.
func (s *Server) report(ctx context.Context) error {
	for backoff := (pace.Backoff{Max: time.Second}); ; backoff.Wait(ctx, nil) {
		heartbeat := command.Heartbeat{Broker: s.parts.NodeID, Epoch: s.epoch}
		image, err := s.parts.Metadata.Await(ctx, func(image *metadata.Image) bool {
			heartbeat.LogEnds = s.parts.Replicas.LogEnds()
			return image.Index > 0 && (!image.IsLive(s.parts.NodeID) || len(heartbeat.LogEnds) > 0)
		})
		if err != nil || ctx.Err() != nil {
			return nil
		}
		heartbeat.Index = image.Index
		switch err := s.parts.Controller.One(ctx, command.Command{Heartbeat: &heartbeat}).Err(); {
		case err == nil:
			backoff.Reset()
		case errors.Is(err, kerr.StaleBrokerEpoch):
			return fmt.Errorf("broker %d was unregistered, or another has taken its node.id", s.parts.NodeID)
		}
	}
}

// handOver gives this node's partitions and its place as controller to others, so that nobody waits for its silence.
func (s *Server) handOver() {
	if len(s.parts.Metadata.Image().Members()) == 1 {
		return
	}
	ctx, cancel := s.untilFailure(context.Background())
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, handOverWait)
	defer cancel()
	if s.epoch != 0 {
		s.stopReporting()
		fence := command.Command{Fence: &command.Fence{Broker: s.parts.NodeID, Epoch: s.epoch}}
		for ctx.Err() == nil && s.parts.Controller.One(ctx, fence).Code == kerr.RequestTimedOut.Code {
			s.plan.Logger.Debug().Msg("the controller has not taken this broker's partitions yet")
		}
	}
	s.parts.Controller.HandOver(ctx)
}
