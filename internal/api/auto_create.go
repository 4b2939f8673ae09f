package api

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// Kafka answers "not yet" and lets the client back off and ask again. Waiting a
// moment for the topic saves that pause; without a quorum the answer is Kafka's.
const autoCreateWait = time.Second

// createMissing creates those of the topics that do not exist, and renews the call's image.
func (h *Handler) createMissing(c *call, names ...string) {
	var request command.Request
	for _, name := range names {
		if c.image.Topic(name) == nil && metadata.CheckTopicName(name) == nil {
			request.Commands = append(request.Commands, command.Command{CreateTopic: h.defaultTopic(c, name)})
		}
	}
	if len(request.Commands) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, autoCreateWait)
	defer cancel()
	for i, result := range h.Controller.Do(ctx, request) {
		if err := result.Err(); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) && ctx.Err() == nil {
			h.Logger.Warn().Err(err).Str("topic", request.Commands[i].CreateTopic.Name).Msg("cannot create a topic that a client asked for")
		}
	}
	c.image = h.Metadata.Image()
}

func (h *Handler) defaultTopic(c *call, name string) *command.CreateTopic {
	switch settings := h.Metadata.Settings(); name {
	case metadata.OffsetsTopic:
		return h.internalTopic(c, name, settings.OffsetsTopic)
	case metadata.TransactionsTopic:
		topic := h.internalTopic(c, name, settings.Transactions.Topic)
		minInsync := settings.Transactions.MinInsyncReplicas
		if settings.Transactions.FitMinInsync {
			minInsync = min(minInsync, max(1, int(topic.Replicas)-1))
		}
		topic.Config["min.insync.replicas"] = new(strconv.Itoa(minInsync))
		topic.Config["compression.type"], topic.Config["unclean.leader.election.enable"] = new("uncompressed"), new("false")
		return topic
	}
	return &command.CreateTopic{Name: name, Partitions: command.Default, Replicas: command.Default}
}

func (h *Handler) internalTopic(c *call, name string, settings config.InternalTopic) *command.CreateTopic {
	replicas := settings.Replicas
	if settings.FitReplicas {
		replicas = int16(min(int(replicas), c.image.ExpectedBrokers(len(h.Metadata.Settings().Cluster.Voters))))
	}
	return &command.CreateTopic{Name: name, Partitions: settings.Partitions, Replicas: replicas, Config: map[string]*string{
		"cleanup.policy":   new("compact"),
		"compression.type": new("producer"),
		"segment.bytes":    new(strconv.FormatInt(settings.SegmentBytes, 10)),
	}}
}
