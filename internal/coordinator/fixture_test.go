package coordinator

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

const commitTimeout = 5 * time.Second

// fakeLog is a partition whose commits, reads and failures a test controls.
type fakeLog struct {
	mu      sync.Mutex
	batches []protocol.Batch
	end     int64
	loads   int
	failure error         // of every append
	lagging chan struct{} // no record is committed until it is closed
	slow    chan struct{} // reads wait until it is closed
}

func (l *fakeLog) with(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *fakeLog) Bounds() (start, end int64, err error) {
	l.with(func() { l.loads++; end = l.end })
	return 0, end, nil
}

func (l *fakeLog) Read(offset int64, _ int) (batches []protocol.Batch, err error) {
	if l.slow != nil {
		<-l.slow
	}
	l.with(func() {
		i := slices.IndexFunc(l.batches, func(b protocol.Batch) bool { return b.LastOffset() >= offset })
		batches = l.batches[i : i+1]
	})
	return batches, nil
}

func (l *fakeLog) Append(batch protocol.Batch) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure != nil {
		return 0, l.failure
	}
	batch.Place(l.end, 0)
	l.batches, l.end = append(l.batches, batch), batch.LastOffset()+1
	return l.end, nil
}

func (l *fakeLog) AppendInTransaction(batch protocol.Batch, _ log.Guard, _ bool) (int64, error) {
	return l.Append(batch)
}

func (l *fakeLog) AwaitCommit(ctx context.Context, end int64) error {
	if l.lagging == nil || end == 0 {
		return nil
	}
	select {
	case <-l.lagging:
		return nil
	case <-ctx.Done():
		return kerr.RequestTimedOut
	}
}

func (l *fakeLog) fail(err error) { l.with(func() { l.failure = err }) }

func (l *fakeLog) loadCount() (n int) {
	l.with(func() { n = l.loads })
	return n
}

// list is a machine whose state is the values of its records.
type list struct{ values []string }

func (l *list) Loaded(*Step) {}

func (l *list) Replay(r protocol.Record) error {
	if string(r.Value) == "garbage" {
		return errors.New("it does not parse")
	}
	l.values = append(l.values, string(r.Value))
	return nil
}

func entry(value string) protocol.Record { return protocol.Record{Value: []byte(value)} }

// fixture is broker 1's runtime for a topic of one partition.
type fixture struct {
	*Runtime[*list]
	t     *testing.T
	log   *fakeLog
	image *metadata.Image
	epoch int32
}

// run gives a test a fixture on a fake clock, with the values already in its log.
func run(t *testing.T, test func(*testing.T, *fixture), stored ...string) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, log: new(fakeLog), image: new(metadata.Image)}
		for _, value := range stored {
			_, _ = f.log.Append(protocol.NewBatch(protocol.CodecNone, entry(value)))
		}
		f.Runtime = New(Options[*list]{
			NodeID: 1, Topic: "state", Calendar: new(clock.Calendar), Logger: zerolog.Nop(),
			Open:          func(protocol.PartitionID, int32) Log { return f.log },
			NewMachine:    func() *list { return new(list) },
			CommitTimeout: func() time.Duration { return commitTimeout },
		})
		defer f.Close()
		test(t, f)
	})
}

func (f *fixture) apply(records ...metadata.Record) {
	f.t.Helper()
	change, err := f.image.Replay(f.image.Index+1, records)
	if err != nil {
		f.t.Fatal(err)
	}
	f.image = change.New
	f.Apply(change)
}

// elect makes a broker the leader, in a new epoch.
func (f *fixture) elect(leader int32) {
	topic := &metadata.Topic{ID: protocol.ID{1}, Name: "state"}
	f.epoch++
	f.apply(metadata.Record{Topic: topic},
		metadata.PartitionChange(topic.PartitionID(0), &metadata.Partition{Leader: leader, LeaderEpoch: f.epoch}))
}

func (f *fixture) do(do func(*list, *Step)) error {
	return Do(f.t.Context(), f.Runtime, "key", func(l *list, step *Step) error {
		do(l, step)
		return nil
	})
}

func (f *fixture) add(value string) error {
	return f.do(func(_ *list, step *Step) { step.Write(entry(value)) })
}

func (f *fixture) read() error { return f.do(func(*list, *Step) {}) }

// park sends a request that the machine never answers.
func (f *fixture) park() <-chan error {
	return start(func() error {
		_, err := Await(f.t.Context(), f.Runtime, "key", func(*list, *Step, *Reply[int]) {})
		return err
	})
}

func (f *fixture) wantValues(want ...string) {
	f.t.Helper()
	var got []string
	if err := f.do(func(l *list, _ *Step) { got = slices.Clone(l.values) }); err != nil || !slices.Equal(got, want) {
		f.t.Fatalf("the machine holds %q (error %v), want %q", got, err, want)
	}
}

// start runs a request until it has ended or has to wait.
func start(request func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- request() }()
	synctest.Wait()
	return done
}

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func wantWaiting(t *testing.T, request <-chan error) {
	t.Helper()
	if synctest.Wait(); len(request) > 0 {
		t.Fatalf("the request has already ended, with error %v", <-request)
	}
}
