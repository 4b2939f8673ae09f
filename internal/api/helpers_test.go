package api_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/kieseltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// client is a connection to a broker that has the topic "t" with two partitions.
type client struct {
	*wiretest.Conn
	t    *testing.T
	addr string
}

func start(t *testing.T, opts ...kieseltest.Option) client {
	t.Helper()
	return dial(t, kieseltest.Start(t, append(opts, kieseltest.Topic("t", 2))...).Addrs()[0])
}

func dial(t *testing.T, addr string) client { return client{wiretest.Dial(t, addr), t, addr} }

func (c client) produce(topic string, records []byte) kmsg.ProduceResponseTopicPartition {
	c.t.Helper()
	return c.produceAll(12, wiretest.Produce(topic, records))[0]
}

func (c client) produceAll(version int16, req *kmsg.ProduceRequest) []kmsg.ProduceResponseTopicPartition {
	c.t.Helper()
	return wiretest.Do[*kmsg.ProduceResponse](c.Conn, version, req).Topics[0].Partitions
}

func (c client) fetch(topic string, offset int64) kmsg.FetchResponseTopicPartition {
	c.t.Helper()
	return c.fetchAll(12, wiretest.Fetch(topic, offset)).Topics[0].Partitions[0]
}

func (c client) fetchAll(version int16, req *kmsg.FetchRequest) *kmsg.FetchResponse {
	c.t.Helper()
	return wiretest.Do[*kmsg.FetchResponse](c.Conn, version, req)
}

func (c client) listOffset(version int16, topic string, timestamp int64) kmsg.ListOffsetsResponseTopicPartition {
	c.t.Helper()
	return wiretest.Do[*kmsg.ListOffsetsResponse](c.Conn, version, wiretest.ListOffsets(topic, timestamp)).Topics[0].Partitions[0]
}

func (c client) metadata(version int16, req *kmsg.MetadataRequest) *kmsg.MetadataResponse {
	c.t.Helper()
	return wiretest.Do[*kmsg.MetadataResponse](c.Conn, version, req)
}

func (c client) topic(name string) kmsg.MetadataResponseTopic {
	c.t.Helper()
	return c.metadata(12, wiretest.Metadata(name)).Topics[0]
}

func (c client) tryCreate(req *kmsg.CreateTopicsRequest) kmsg.CreateTopicsResponseTopic {
	c.t.Helper()
	return wiretest.Do[*kmsg.CreateTopicsResponse](c.Conn, 7, req).Topics[0]
}

func (c client) create(name string, configs ...string) {
	c.t.Helper()
	expectCode(c.t, "creating "+name, c.tryCreate(wiretest.CreateTopic(name, 1, configs...)).ErrorCode, nil)
}

func (c client) deleteRecords(topic string, offset int64) kmsg.DeleteRecordsResponseTopicPartition {
	c.t.Helper()
	return wiretest.Do[*kmsg.DeleteRecordsResponse](c.Conn, 2, wiretest.DeleteRecords(topic, offset)).Topics[0].Partitions[0]
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.Comparer(func(_, _ kmsg.Tags) bool { return true })); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectCode(t *testing.T, what string, got int16, want *kerr.Error) {
	t.Helper()
	if code := kerr.TypedErrorForCode(got); code != want {
		t.Errorf("%s: got %v, want %v", what, code, want)
	}
}
