package command

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// cluster commits whatever is decided, by way of its stored form.
type cluster struct {
	*metadata.Image
	t      tester
	static map[string]string
	last   Outcome
}

// newCluster has a running broker in each of the racks, with ids from 1.
func newCluster(t tester, racks ...string) *cluster {
	c := &cluster{Image: new(metadata.Image), t: t}
	for i, rack := range racks {
		c.must(Command{Register: &Register{Broker: metadata.Broker{ID: int32(i + 1), Incarnation: protocol.NewID(), Rack: rack}}})
		c.catchUp(int32(i + 1))
	}
	return c
}

func (c *cluster) decide(request Request) []Result {
	c.last = Decide(Context{NodeID: 1, Static: c.static, NewID: protocol.NewID}, c.Image, request)
	records, err := metadata.Decode(metadata.Encode(c.last.Records))
	check(c.t, err)
	change, err := c.Replay(c.Index+1, records)
	check(c.t, err)
	c.Image = change.New
	return c.last.Results
}

func (c *cluster) must(command Command) Result {
	c.t.Helper()
	result := c.decide(Request{Commands: []Command{command}})[0]
	check(c.t, result.Err())
	return result
}

func (c *cluster) refuses(command Command, want error) {
	c.t.Helper()
	expectError(c.t, c.decide(Request{Commands: []Command{command}})[0].Err(), want)
	expect(c.t, "records of a refused command", c.last.Records, nil)
}

// restart registers a new run of a broker, which is fenced until it catches up.
func (c *cluster) restart(id int32, clean bool) {
	register := Register{Broker: metadata.Broker{ID: id, Incarnation: protocol.NewID()}}
	if clean {
		register.CleanEpoch = c.Broker(id).Epoch
	}
	c.must(Command{Register: &register})
}

func (c *cluster) catchUp(id int32) {
	c.must(Command{Heartbeat: &Heartbeat{Broker: id, Epoch: c.Broker(id).Epoch, Index: c.Index}})
}

func create(name string, partitions int32, replicas int16) Command {
	return Command{CreateTopic: &CreateTopic{Name: name, Partitions: partitions, Replicas: replicas}}
}

func assign(name string, assignment ...Assignment) Command {
	return Command{CreateTopic: &CreateTopic{Name: name, Partitions: Default, Replicas: Default, Assignment: assignment}}
}

func TestEachCommandSeesTheEarlierOnes(t *testing.T) {
	for _, validateOnly := range []bool{false, true} {
		c := newCluster(t, "")
		var codes []int16
		for _, result := range c.decide(Request{ValidateOnly: validateOnly, Commands: []Command{
			create("t", 1, 1), create("t", 1, 1), {}, {GrowTopic: &GrowTopic{Name: "t", Partitions: 2}},
		}}) {
			codes = append(codes, result.Code)
		}
		expect(t, "codes", codes, []int16{0, kerr.TopicAlreadyExists.Code, kerr.UnsupportedVersion.Code, 0})
		expect(t, "committed", c.Topic("t").Partition(1) != nil, !validateOnly)
	}
}
