package metadata

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func TestReaderOfMergedChangesKeepsUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		feed, image, mirror := NewFeed(), new(Image), map[string]*Topic{}
		for range 15 {
			change := drawChange(t, image)
			if rapid.IntRange(0, 9).Draw(t, "restored") == 9 {
				change = Change{Old: change.Old, New: change.New}
			}
			image = change.New
			feed.Publish(change)
			if rapid.IntRange(0, 2).Draw(t, "read") > 0 {
				continue
			}
			merged, _ := feed.Next(t.Context(), 0)
			for before, after := range merged.Topics() {
				if before != nil {
					expect(t, "the state before", before, mirror[before.Name])
					delete(mirror, before.Name)
				}
				if after != nil {
					expect(t, "holder of the name", mirror[after.Name], nil)
					mirror[after.Name] = after
				}
			}
			want := map[string]*Topic{}
			for topic := range image.Topics() {
				want[topic.Name] = topic
			}
			expect(t, "topics", mirror, want)
		}
	})
}

func TestFeedHoldsChangesBackUntilTheIndex(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed, first := NewFeed(), replay(t, new(Image), create("a", 1))
		second := replay(t, first.New, create("b", 2))
		feed.Publish(first)
		time.AfterFunc(time.Second, func() { feed.Publish(second) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		change, _ := feed.Next(ctx, 2)
		expect(t, "indexes", []uint64{change.Old.Index, change.New.Index}, []uint64{0, 2})
		_, ok := feed.Next(ctx, 2)
		expect(t, "a further change", ok, false)
	})
}

func TestCurrentFollowsOnlyItsOwnSettings(t *testing.T) {
	current := NewCurrent(1, map[string]string{"fetch.max.bytes": "5000"})
	for _, c := range []struct {
		node  int32
		value string
		want  int
	}{{2, "6000", 5000}, {AllBrokers, "7000", 7000}, {1, "8000", 8000}, {AllBrokers, "9000", 8000}} {
		current.Show(replay(t, current.Image(), Record{BrokerConfig: &BrokerConfig{c.node, map[string]string{"fetch.max.bytes": c.value}}}))
		expect(t, "fetch.max.bytes", current.Settings().FetchMaxBytes, c.want)
	}
}

func TestAwaitEndsWhenTheIndexShows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		current, start := NewCurrent(1, nil), time.Now()
		for _, after := range []time.Duration{time.Second, 2 * time.Second} {
			time.AfterFunc(after, func() { current.Show(replay(t, current.Image())) })
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		check(t, current.AwaitIndex(ctx, 2))
		expect(t, "waited", time.Since(start), 2*time.Second)
		expectError(t, current.AwaitIndex(ctx, 3), context.DeadlineExceeded)
	})
}
