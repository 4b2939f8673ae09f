package consumer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/protocol"
)

// The member epochs that are requests.
const (
	joinEpoch  = 0
	leaveEpoch = -1
	awayEpoch  = -2 // a static member stops, and its partitions wait for its return
)

// sameTimeout is to the rebalance timeout what null is to the other fields.
const sameTimeout = -1

// Heartbeat is a request, and who sent it. A field that is null has not changed since the last.
type Heartbeat struct {
	*kmsg.ConsumerGroupHeartbeatRequest
	ClientID, ClientHost string
}

// Joins reports whether the sender is new to the group, or starts afresh.
func (h Heartbeat) Joins() bool { return h.MemberEpoch == joinEpoch }

// Check refuses a request that no group could accept.
func (h Heartbeat) Check(assignors []string) error {
	if fault := h.fault(); fault != "" {
		return protocol.Errorf(kerr.InvalidRequest, "%s", fault)
	}
	if h.ServerAssignor != nil && !slices.Contains(assignors, *h.ServerAssignor) {
		return protocol.Errorf(kerr.UnsupportedAssignor,
			"there is no assignor %.100q, only %s", *h.ServerAssignor, strings.Join(assignors, " and "))
	}
	if h.SubscribedTopicRegex != nil {
		if _, err := regexp.Compile(*h.SubscribedTopicRegex); err != nil {
			return protocol.Errorf(kerr.InvalidRegularExpression, "the subscription is not in RE2 syntax: %.200v", err)
		}
	}
	return nil
}

func (h Heartbeat) fault() string {
	blank := func(s *string) bool { return s != nil && strings.TrimSpace(*s) == "" }
	long := func(s *string) bool { return s != nil && len(*s) > record.MaxStringBytes }
	switch {
	case blank(&h.MemberID) && (h.Version >= 1 || !h.Joins()):
		return "the member id is empty"
	case slices.ContainsFunc([]*string{&h.Group, h.InstanceID, h.RackID}, blank):
		return "the group id, the instance id or the rack is empty"
	case slices.ContainsFunc([]*string{&h.Group, &h.MemberID, h.InstanceID, h.RackID, h.SubscribedTopicRegex}, long),
		slices.ContainsFunc(h.SubscribedTopicNames, func(name string) bool { return long(&name) }):
		return "an id, a name or the regular expression is longer than 32767 bytes"
	case h.MemberEpoch < awayEpoch:
		return "the member epoch is below -2"
	case h.MemberEpoch == awayEpoch && h.InstanceID == nil:
		return "only a member with an instance id can leave for a while"
	case !h.Joins():
		return ""
	case h.RebalanceTimeoutMillis == sameTimeout:
		return "a member that joins must give a rebalance timeout"
	case h.Topics == nil || len(h.Topics) > 0:
		return "a member that joins must give an empty list of the partitions that it owns"
	case h.SubscribedTopicNames == nil && h.SubscribedTopicRegex == nil:
		return "a member that joins must give topics or a regular expression"
	}
	return ""
}

// isFull reports whether the request leaves nothing out, as a client's does when it may have missed a reply.
func (h Heartbeat) isFull() bool {
	return h.RebalanceTimeoutMillis != sameTimeout && h.Topics != nil &&
		(h.SubscribedTopicNames != nil || h.SubscribedTopicRegex != nil)
}

// update returns a subscription with the request's changes.
func (h Heartbeat) update(s record.Subscription) record.Subscription {
	s.ClientID, s.ClientHost = h.ClientID, h.ClientHost
	s.InstanceID, s.RackID = cmp.Or(h.InstanceID, s.InstanceID), cmp.Or(h.RackID, s.RackID)
	s.Assignor = cmp.Or(h.ServerAssignor, s.Assignor)
	if h.RebalanceTimeoutMillis != sameTimeout {
		s.RebalanceTimeoutMillis = h.RebalanceTimeoutMillis
	}
	if h.SubscribedTopicNames != nil {
		s.Topics = slices.Compact(slices.Sorted(slices.Values(h.SubscribedTopicNames)))
	}
	if h.SubscribedTopicRegex != nil {
		s.Regex = *h.SubscribedTopicRegex
	}
	return s
}

func sameTopics(a, b record.Subscription) bool {
	return a.Regex == b.Regex && slices.Equal(a.Topics, b.Topics)
}

func sameDetails(a, b record.Subscription) bool {
	return a.ClientID == b.ClientID && a.ClientHost == b.ClientHost && a.RebalanceTimeoutMillis == b.RebalanceTimeoutMillis &&
		sameText(a.InstanceID, b.InstanceID) && sameText(a.RackID, b.RackID) && sameText(a.Assignor, b.Assignor)
}

func sameText(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }
