package group

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/group/internal/state"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// Offset is a group's position in one partition. Its Err is the outcome of a request for
// that partition alone, and an offset whose Err is already set is passed over.
type Offset = state.Offset

// Commit is a request to commit offsets. A RetentionMillis of -1 leaves the retention to the broker.
type Commit = state.Commit

// CommitOffsets stores offsets, and returns once they are replicated. A negative
// generation commits for a group that has no members, and creates it if need be.
func (c *Coordinator) CommitOffsets(ctx context.Context, commit Commit) error {
	if tooLong(commit.Group) {
		return kerr.InvalidGroupID
	}
	return coordinator.Do(ctx, c.runtime, commit.Group,
		func(m *state.Machine, step *coordinator.Step) error { return m.Commit(step, commit) })
}

// FetchOffsets fills in those of the wanted offsets that the group has committed. With
// stable, one that an open transaction may replace gets UNSTABLE_OFFSET_COMMIT.
func (c *Coordinator) FetchOffsets(ctx context.Context, group string, wanted []Offset, stable bool) error {
	return coordinator.Do(ctx, c.runtime, group, func(m *state.Machine, _ *coordinator.Step) error {
		m.Fetch(group, wanted, stable)
		return nil
	})
}

// AllOffsets returns every offset of a group, in the order of topic and partition.
func (c *Coordinator) AllOffsets(ctx context.Context, group string, stable bool) ([]Offset, error) {
	return coordinator.Ask(ctx, c.runtime, group,
		func(m *state.Machine, _ *coordinator.Step) ([]Offset, error) { return m.FetchAll(group, stable), nil })
}

// DeleteOffsets deletes a group's offsets in topics that it does not consume.
func (c *Coordinator) DeleteOffsets(ctx context.Context, group string, offsets []Offset) error {
	if group == "" {
		return kerr.InvalidGroupID
	}
	return coordinator.Do(ctx, c.runtime, group,
		func(m *state.Machine, step *coordinator.Step) error { return m.DeleteOffsets(step, group, offsets) })
}
