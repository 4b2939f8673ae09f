package clients

import (
	"context"
	"errors"
	"fmt"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// member is what either protocol's description of a group says about a member.
type member struct {
	id, clientID string
	partitions   int // How many of the topic's it holds.
}

// awaitMembers waits until n members hold equal shares of the partitions.
func (s *story) awaitMembers(n int) {
	s.t.Helper()
	// Each request refuses a group of the other protocol, so a client cannot fall back unnoticed.
	describe := s.describeClassicGroup
	if s.client.ConsumerProtocol {
		describe = s.describeConsumerGroup
	}
	ctx := harness.Context(s.t)
	harness.Eventually(s.t, func() error {
		state, members, err := describe(ctx)
		if err != nil {
			return err
		}
		if state != "Stable" || len(members) != n {
			return fmt.Errorf("the group is %s with %d members, want Stable with %d", state, len(members), n)
		}
		for _, m := range members {
			s.expect("client id", m.clientID, MemberName)
			if m.partitions != partitions/n {
				return fmt.Errorf("%s holds %d partitions, want %d", m.id, m.partitions, partitions/n)
			}
		}
		return nil
	})
}

func (s *story) describeClassicGroup(ctx context.Context) (state string, members []member, err error) {
	groups, err := s.admin.DescribeGroups(ctx, group)
	for _, described := range groups[group].Members {
		m := member{id: described.MemberID, clientID: described.ClientID}
		if share, ok := described.Assigned.AsConsumer(); ok && len(share.Topics) == 1 {
			m.partitions = len(share.Topics[0].Partitions)
		}
		members = append(members, m)
	}
	return groups[group].State, members, errors.Join(err, groups.Error())
}

func (s *story) describeConsumerGroup(ctx context.Context) (state string, members []member, err error) {
	groups, err := s.admin.DescribeConsumerGroups(ctx, group)
	for _, described := range groups[group].Members {
		members = append(members, member{described.MemberID, described.ClientID, len(described.Assignment[topic])})
	}
	return groups[group].State, members, errors.Join(err, groups.Error())
}
