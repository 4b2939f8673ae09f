package compare

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/harness"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

// closed is the reply of a broker that hangs up.
const closed = "closed"

// player plays one run against one broker, and does not know which.
type player struct {
	t    testing.TB
	addr string
	run  run
	step step

	prefix string // what $ stands for
	origin int64  // what t stands for

	conns        map[string]*connection
	captures     map[string]kmsg.Response
	topicIDs     map[string][16]byte
	placeholders placeholders
}

type connection struct {
	*wiretest.Conn
	sent    int32
	waiting []sentRequest
}

type sentRequest struct {
	kmsg.Request
	correlationID int32
}

// play returns the reply to each step that is recorded, by the step's index.
func play(t testing.TB, addr string, r run) map[int]value {
	p := &player{
		t: t, addr: addr, run: r,
		prefix: namePrefix + rand.Text()[:10] + "-", origin: time.Now().Add(-originAge).UnixMilli(),
		conns: map[string]*connection{}, captures: map[string]kmsg.Response{},
		topicIDs: map[string][16]byte{}, placeholders: placeholders{},
	}
	replies := map[int]value{}
	for i, s := range r.steps {
		if s.versions.has(r.version) {
			if reply := p.perform(s); s.recorded() {
				replies[i] = reply
			}
		} else if _, known := p.captures[s.capture]; !known {
			p.captures[s.capture] = nil // Its fields are null in this run.
		}
	}
	return replies
}

func (p *player) perform(s step) (reply value) {
	p.step = s
	switch s.verb {
	case "topic":
		p.createTopic(s.words[0], s.words[1], s.words[2:])
	case "group":
		p.setUp("until FindCoordinator CoordinatorKeys:%s", s.words[0])
		p.setUp("until OffsetFetch Groups:{Group:%s}", s.words[0])
		p.setUp("until ListGroups") // It fails while any partition is loading.
	case "send":
		p.send()
	case "receive":
		reply = p.receive()
	case "until":
		harness.Eventually(p.t, func() error {
			p.send()
			got := p.placeholders.mask(p.receive(), false)
			if len(s.goal.items) == 0 && got.failed() || !got.matches(s.goal) {
				return fmt.Errorf("%s: the reply is still %s", s.source, got)
			}
			return nil
		})
	default:
		p.send()
		if reply = p.receive(); s.verb == "do" && reply.failed() {
			p.check(fmt.Errorf("the reply is %s", reply))
		}
	}
	return p.placeholders.mask(reply, true)
}

// createTopic returns once the broker leads every partition, which Kafka does a while after it replies.
func (p *player) createTopic(name, partitions string, settings []string) {
	var configs, indexes string
	for _, setting := range settings {
		key, text, _ := strings.Cut(setting, "=")
		configs += fmt.Sprintf("{Name:%s Value:%q}", key, text)
	}
	for i := range number(partitions) {
		indexes += fmt.Sprintf("{Partition:%d Timestamp:-1}", i)
	}
	p.setUp("do CreateTopics Topics:{Topic:%s NumPartitions:%s ReplicationFactor:1 Configs:[%s]}", name, partitions, configs)
	p.setUp("until ListOffsets Topics:{Topic:%s Partitions:[%s]}", name, indexes)
}

// setUp performs a step of the runner's own, at the newest version even if the request is a subject.
func (p *player) setUp(format string, args ...any) {
	s, err := parseStep(fmt.Sprintf(format, args...))
	p.check(err)
	s.source, s.conn, s.version = p.step.source, p.step.conn, p.run.newest(s.key)
	p.perform(s)
}

func (p *player) send() {
	request := p.step.key.Request()
	p.fill(reflect.ValueOf(request).Elem(), p.step.fields)
	request.SetVersion(p.run.versionOf(p.step))
	c := p.conns[p.step.conn]
	if c == nil {
		c = &connection{Conn: wiretest.Dial(p.t, p.addr)}
		p.conns[p.step.conn] = c
	}
	c.sent++
	if produce, ok := request.(*kmsg.ProduceRequest); !ok || produce.Acks != 0 {
		c.waiting = append(c.waiting, sentRequest{request, c.sent})
	}
	// If the broker has hung up, the next read says so.
	_, _ = c.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("compare")).AppendRequest(nil, request, c.sent))
}

func (p *player) receive() value {
	c := p.conns[p.step.conn]
	if c == nil || len(c.waiting) == 0 {
		p.check(errors.New("no request on this connection awaits a reply"))
		return value{}
	}
	request := c.waiting[0]
	c.waiting = c.waiting[1:]
	frame, err := c.Frame()
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		delete(p.conns, p.step.conn)
		return atom(closed)
	}
	p.check(err)
	response, err := decode(request, frame)
	p.check(err)
	p.captures[p.step.capture] = response
	return p.show("", reflect.ValueOf(response))
}

func decode(request sentRequest, frame []byte) (kmsg.Response, error) {
	r, response := kbin.Reader{Src: frame}, request.ResponseKind()
	if id := r.Int32(); id != request.correlationID {
		return nil, fmt.Errorf("the reply is to request %d, not %d", id, request.correlationID)
	}
	if request.Key() != kmsg.ApiVersions.Int16() && response.IsFlexible() {
		kmsg.SkipTags(&r)
	} else if request.GetVersion() > request.MaxVersion() {
		response.SetVersion(0) // Only ApiVersions answers a version that it does not know.
	}
	if err := response.ReadFrom(r.Src); err != nil {
		return nil, err
	}
	// kmsg forgives trailing bytes and some illegal nulls, and other clients do not.
	if again := response.AppendTo(nil); !bytes.Equal(again, r.Src) {
		return nil, fmt.Errorf("the reply is %x, and what it says is encoded as %x", r.Src, again)
	}
	return response, nil
}

func (p *player) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%s: %v", p.step.source, err)
	}
}
