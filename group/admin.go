package group

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/state"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// List returns the groups that this broker coordinates, in the order of their ids.
func (c *Coordinator) List(ctx context.Context) ([]kmsg.ListGroupsResponseGroup, error) {
	var all []kmsg.ListGroupsResponseGroup
	err := c.runtime.Each(ctx, func(m *state.Machine, _ *coordinator.Step) { all = append(all, m.List()...) })
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b kmsg.ListGroupsResponseGroup) int { return cmp.Compare(a.Group, b.Group) })
	return all, nil
}

// Describe returns the state and the members of a classic group.
func (c *Coordinator) Describe(ctx context.Context, group string) (kmsg.DescribeGroupsResponseGroup, error) {
	return coordinator.Ask(ctx, c.runtime, group,
		func(m *state.Machine, _ *coordinator.Step) (kmsg.DescribeGroupsResponseGroup, error) {
			return m.Describe(group)
		})
}

// Delete deletes a group that has no members, with its offsets.
func (c *Coordinator) Delete(ctx context.Context, group string) error {
	return coordinator.Do(ctx, c.runtime, group,
		func(m *state.Machine, step *coordinator.Step) error { return m.Delete(step, group) })
}
