package state_test

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/classic"
	"github.com/kiesel-mq/kiesel/group/internal/state"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// run does one command: a verb, its subjects, and options as key=value.
//
// A client's name is also its first member id. It remembers its id, instance and generation
// from one command to the next. Sessions last 10s, and a rebalance may take 30s.
func (w *world) run(words []string) {
	var subjects []string
	opts := map[string]string{}
	for _, word := range words[1:] {
		if key, value, ok := strings.Cut(word, "="); ok {
			opts[key] = value
		} else {
			subjects = append(subjects, word)
		}
	}
	if len(subjects) == 0 {
		subjects = []string{""}
	}
	if words[0] == "form" {
		w.form(subjects, opts)
		return
	}
	for _, subject := range subjects {
		w.do(words[0], subject, opts)
	}
}

func (w *world) do(verb, subject string, opts map[string]string) {
	switch verb {
	case "join":
		w.join(subject, opts)
	case "sync":
		w.sync(subject, opts)
	case "heartbeat":
		c, req := w.client(subject, opts), kmsg.NewPtrHeartbeatRequest()
		req.Group, req.MemberID, req.InstanceID, req.Generation = groupID, c.id, c.instance, c.generation
		w.ask(subject, func(step *coordinator.Step) error { return w.machine.Heartbeat(step, req) })
	case "leave":
		c := w.client(subject, opts)
		leavers := []kmsg.LeaveGroupRequestMember{{MemberID: c.id, InstanceID: c.instance}}
		w.ask(subject, func(step *coordinator.Step) error { return w.machine.Leave(step, groupID, leavers)[0] })
	case "enter", "beat", "ack", "retry":
		w.consumerHeartbeat(verb, subject, opts)
	case "describe":
		w.describeConsumers()
	case "topic":
		w.growTopic(subject, w.number(opts["partitions"], 1))
	case "configure":
		w.changeMetadata(metadata.Record{GroupConfig: &metadata.GroupConfig{Group: groupID, Config: opts}})
	case "commit":
		w.commit(subject, opts)
	case "delete-offset":
		doomed := []state.Offset{{Topic: subject}}
		w.ask(subject, func(step *coordinator.Step) error {
			err := w.machine.DeleteOffsets(step, groupID, doomed)
			return cmp.Or(err, doomed[0].Err)
		})
	case "delete-group":
		w.ask(groupID, func(step *coordinator.Step) error { return w.machine.Delete(step, groupID) })
	case "delete-topic": // The machine finds out when it is next loaded.
		w.changeMetadata(metadata.Record{DeleteTopic: new(topicID(subject))})
	case "show":
		w.show()
	case "wait":
		w.wait(w.duration(subject))
	case "age": // Only the calendar moves.
		w.skew += w.duration(subject)
		w.step(w.machine.Expire)
	case "restart":
		w.load()
	case "set":
		w.settings.MaxSize = w.number(opts["max-size"], w.settings.MaxSize)
		w.settings.InitialRebalanceDelay = w.duration(cmp.Or(opts["initial-delay"], "0"))
	default:
		w.t.Fatalf("unknown command %q", verb)
	}
}

// form makes a stable first generation, led by the first member, without printing how.
func (w *world) form(names []string, opts map[string]string) {
	out, delay := w.out, w.settings.InitialRebalanceDelay
	w.out, w.settings.InitialRebalanceDelay = new(strings.Builder), time.Second
	assignments := map[string]string{}
	for _, name := range names {
		if opts["static"] != "" {
			opts["instance"] = name
		}
		w.join(name, opts)
		assignments[name] = "work-" + name
	}
	w.wait(2 * time.Second)
	for _, name := range names {
		w.sync(name, assignments)
	}
	w.out, w.settings.InitialRebalanceDelay = out, delay
}

// client returns a copy of what a client knows, with any options laid over it.
func (w *world) client(name string, opts map[string]string) client {
	if w.clients[name] == nil {
		w.clients[name] = &client{generation: -1}
	}
	if instance, ok := opts["instance"]; ok {
		w.clients[name].instance = &instance
	}
	c := *w.clients[name]
	c.id, c.generation = cmp.Or(opts["id"], c.id), int32(w.number(opts["generation"], int(c.generation)))
	return c
}

// join speaks version 3, which needs no id first, unless the options name another or an instance.
func (w *world) join(name string, opts map[string]string) {
	c, req := w.client(name, opts), kmsg.NewPtrJoinGroupRequest()
	req.Version = int16(w.number(opts["version"], 3))
	if c.instance != nil {
		req.Version = int16(w.number(opts["version"], 9))
	}
	req.Group, req.MemberID, req.InstanceID = groupID, c.id, c.instance
	req.SessionTimeoutMillis = int32(w.duration(cmp.Or(opts["session"], "10s")).Milliseconds())
	req.RebalanceTimeoutMillis = int32(w.duration(cmp.Or(opts["rebalance"], "30s")).Milliseconds())
	req.ProtocolType = cmp.Or(opts["type"], "consumer")
	subscription := kmsg.NewConsumerMemberMetadata()
	subscription.Topics = strings.Split(cmp.Or(opts["topics"], "orders"), ",")
	for protocol := range strings.SplitSeq(cmp.Or(opts["protocols"], "range"), ",") {
		req.Protocols = append(req.Protocols, kmsg.JoinGroupRequestProtocol{Name: protocol, Metadata: subscription.AppendTo(nil)})
	}
	newID := name + strings.Repeat("'", w.clients[name].ids)
	if c.id == "" {
		w.clients[name].ids++
	}
	reply := replyTo(w, func(resp *kmsg.JoinGroupResponse) {
		w.clients[name].id = resp.MemberID
		if resp.ErrorCode != 0 {
			w.printf("%s: %s", name, codeName(resp.ErrorCode))
			return
		}
		w.clients[name].generation = resp.Generation
		var extra string
		for _, m := range resp.Members {
			extra = cmp.Or(extra, ", members") + " " + m.MemberID
		}
		if resp.SkipAssignment {
			extra += ", skip assignment"
		}
		w.printf("%s: generation %d, %s, leader %s%s", name, resp.Generation, *resp.Protocol, resp.LeaderID, extra)
	})
	w.step(func(step *coordinator.Step) {
		w.machine.Join(step, classic.Join{JoinGroupRequest: req, NewID: newID}, reply)
	})
}

// sync takes each option for the assignment of the member that it names.
func (w *world) sync(name string, opts map[string]string) {
	c, req := w.client(name, opts), kmsg.NewPtrSyncGroupRequest()
	req.Group, req.MemberID, req.InstanceID, req.Generation = groupID, c.id, c.instance, c.generation
	if protocol, ok := opts["protocol"]; ok {
		req.Protocol = &protocol
	}
	for id, work := range opts {
		req.GroupAssignment = append(req.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: id, MemberAssignment: []byte(work)})
	}
	reply := replyTo(w, func(resp *kmsg.SyncGroupResponse) {
		if resp.ErrorCode != 0 {
			w.printf("%s: %s", name, codeName(resp.ErrorCode))
		} else {
			w.printf("%s: assigned %q", name, resp.MemberAssignment)
		}
	})
	w.step(func(step *coordinator.Step) { w.machine.Sync(step, req, reply) })
}

func (w *world) commit(name string, opts map[string]string) {
	c, topic := w.client(name, opts), cmp.Or(opts["topic"], "orders")
	commit := state.Commit{
		Group: groupID, MemberID: c.id, InstanceID: c.instance, Generation: c.generation,
		RetentionMillis: w.duration(cmp.Or(opts["retention"], "-1ms")).Milliseconds(),
		Offsets: []state.Offset{{
			Topic: topic, TopicID: topicID(topic), Offset: int64(w.number(opts["offset"], 1)), Metadata: opts["metadata"],
		}},
	}
	commit.ClassicOnly = w.number(opts["version"], 9) < 9
	if opts["transaction"] != "" {
		commit.Transaction = new(state.Transaction)
	}
	w.ask(name, func(step *coordinator.Step) error {
		err := w.machine.Commit(step, commit)
		return cmp.Or(err, commit.Offsets[0].Err)
	})
}

func (w *world) ask(name string, do func(*coordinator.Step) error) {
	var err error
	w.step(func(step *coordinator.Step) { err = do(step) })
	w.printf("%s: %s", name, outcome(err))
}

func (w *world) show() {
	described, err := w.machine.Describe(groupID)
	line := cmp.Or(described.State, outcome(err))
	for _, m := range described.Members {
		line += " " + m.MemberID + "=" + string(m.MemberAssignment)
	}
	for _, o := range w.machine.FetchAll(groupID, false) {
		line += ", " + o.Topic + " at " + strconv.FormatInt(o.Offset, 10)
	}
	w.printf("%s", line)
}

func (w *world) number(text string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(text, strconv.Itoa(otherwise)))
	w.must(err)
	return n
}

func (w *world) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	w.must(err)
	return d
}
