package server

import (
	"context"
	"slices"
	"time"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// How long the topics wait for a cluster's other brokers to start, so as to be spread over them.
const brokersWait = 10 * time.Second

func (s *Server) createTopics(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, brokersWait)
	defer cancel()
	_, _ = s.parts.Metadata.Await(waiting, func(image *metadata.Image) bool {
		running := slices.DeleteFunc(image.Brokers(), func(b *metadata.Broker) bool { return b.Fenced })
		return len(running) >= image.ExpectedBrokers(len(s.plan.broker.Cluster.Voters)) ||
			!slices.ContainsFunc(s.plan.topics, func(t command.CreateTopic) bool { return image.Topic(t.Name) == nil })
	})
	return s.parts.Controller.EnsureTopics(ctx, s.plan.topics)
}
