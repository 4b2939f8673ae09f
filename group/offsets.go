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

// Fetch is a request to read offsets.
type Fetch struct {
	Group       string
	MemberID    *string // nil, with a negative epoch, unless the client is a member of the consumer protocol
	MemberEpoch int32
	Stable      bool // an offset that an open transaction may replace gets UNSTABLE_OFFSET_COMMIT
}

// FetchOffsets fills in those of the wanted offsets that the group has committed.
func (c *Coordinator) FetchOffsets(ctx context.Context, f Fetch, wanted []Offset) error {
	return coordinator.Do(ctx, c.runtime, f.Group, func(m *state.Machine, _ *coordinator.Step) error {
		err := m.AcceptFetch(f.Group, f.MemberID, f.MemberEpoch)
		if err == nil {
			m.Fetch(f.Group, wanted, f.Stable)
		}
		return err
	})
}

// AllOffsets returns every offset of a group, in the order of topic and partition.
func (c *Coordinator) AllOffsets(ctx context.Context, f Fetch) ([]Offset, error) {
	return coordinator.Ask(ctx, c.runtime, f.Group, func(m *state.Machine, _ *coordinator.Step) ([]Offset, error) {
		if err := m.AcceptFetch(f.Group, f.MemberID, f.MemberEpoch); err != nil {
			return nil, err
		}
		return m.FetchAll(f.Group, f.Stable), nil
	})
}

// DeleteOffsets deletes a group's offsets in topics that it does not consume.
func (c *Coordinator) DeleteOffsets(ctx context.Context, group string, offsets []Offset) error {
	if group == "" {
		return kerr.InvalidGroupID
	}
	return coordinator.Do(ctx, c.runtime, group,
		func(m *state.Machine, step *coordinator.Step) error { return m.DeleteOffsets(step, group, offsets) })
}
