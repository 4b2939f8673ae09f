package state_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/group/internal/state"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

const groupID = "g"

// world stands in for the runtime and the clients around one machine, and prints what they see.
type world struct {
	t   testing.TB
	out io.Writer

	settings config.Groups
	image    *metadata.Image
	now      time.Time
	skew     time.Duration

	machine *state.Machine
	timers  *coordinator.Timers
	log     []protocol.Record
	waiting []func() (answered bool)
	clients map[string]*client
}

// client is what a member has been told so far.
type client struct {
	id         string
	instance   *string
	generation int32
	ids        int // how many it has asked for

	// In the consumer protocol.
	topics          []string
	assigned, owned []protocol.PartitionID
}

func newWorld(t testing.TB, out io.Writer) *world {
	w := &world{
		t: t, out: out, image: new(metadata.Image), now: time.Unix(1e9, 0), clients: map[string]*client{},
		settings: config.Groups{MaxSize: 100, OffsetMetadataMaxBytes: 8, OffsetsRetention: 168 * time.Hour},
	}
	w.settings.Consumer = config.View{}.Broker().Groups.Consumer
	w.growTopic("orders", 1)
	w.growTopic("audit", 1)
	w.load()
	return w
}

func topicID(name string) (id protocol.ID) {
	copy(id[:], name)
	return id
}

func (w *world) changeMetadata(records ...metadata.Record) {
	change, err := w.image.Replay(w.image.Index+1, records)
	w.must(err)
	w.image = change.New
}

// load replaces the machine with one that knows only the log.
func (w *world) load() {
	w.machine, w.timers, w.waiting = w.replayed(w.log), new(coordinator.Timers), nil
	w.step(w.machine.Loaded)
}

func (w *world) step(do func(*coordinator.Step)) {
	step := &coordinator.Step{Now: w.now, Calendar: w.now.Add(w.skew), Timers: w.timers}
	do(step)
	for _, r := range slices.Concat(step.Writes...) {
		w.printRecord(r)
		w.log = append(w.log, r)
		w.must(w.machine.Replay(r))
	}
	w.waiting = slices.DeleteFunc(w.waiting, func(answered func() bool) bool { return answered() })
}

// wait lets time pass, and fires each timer at its moment.
func (w *world) wait(d time.Duration) {
	until := w.now.Add(d)
	for due, ok := w.timers.Next(); ok && !due.After(until); due, ok = w.timers.Next() {
		w.now = due
		w.step(w.timers.Pop(due))
	}
	w.now = until
}

// replyTo returns a reply that is passed to receive after the step that answers it.
func replyTo[T any](w *world, receive func(T)) *coordinator.Reply[T] {
	reply := new(coordinator.Reply[T])
	w.waiting = append(w.waiting, func() bool {
		value, sent := reply.Sent()
		if sent {
			receive(value)
		}
		return sent
	})
	return reply
}

func (w *world) printRecord(stored protocol.Record) {
	decoded, err := record.Decode(stored)
	w.must(err)
	switch r := decoded.(type) {
	case record.Offset:
		if r.Value == nil {
			w.printf("log: offset in %s deleted", r.Topic)
		} else {
			w.printf("log: offset in %s is %d", r.Topic, r.Value.Offset)
		}
	case record.Consumer:
		if r.Value == nil && r.Kind == record.SubscriptionKind {
			w.printf("log: member %s removed", r.Member)
		} else if r.Value == nil && r.Kind == record.GroupEpochKind {
			w.printf("log: consumer group deleted")
		}
	case record.Classic:
		if r.Value == nil {
			w.printf("log: group deleted")
			return
		}
		var members []string
		for _, m := range r.Value.Members {
			members = append(members, m.MemberID+"="+string(m.Assignment))
		}
		w.printf("log: generation %d %v", r.Value.Generation, members)
	}
}

func (w *world) printf(format string, args ...any) {
	fmt.Fprintln(w.out, "  "+strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func outcome(err error) string { return codeName(protocol.ErrorCode(err)) }

func codeName(code int16) string {
	if code == 0 {
		return "ok"
	}
	return kerr.TypedErrorForCode(code).Message
}
