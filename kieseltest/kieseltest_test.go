package kieseltest_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/kiesel-mq/kiesel/kieseltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// roundTrip produces a record to a new cluster, and expects it to be the first that is consumed.
func roundTrip(t testing.TB, value string, brokers int, opts ...kgo.Opt) *kieseltest.Cluster {
	k := kieseltest.Start(t, kieseltest.Brokers(brokers), kieseltest.Topic("orders", 1))
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(k.Addrs()...), kgo.ConsumeTopics("orders"), kgo.ProducerLinger(0))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte(value)}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	if records := client.PollFetches(t.Context()).Records(); len(records) != 1 || string(records[0].Value) != value {
		t.Fatalf("consumed %v, want only %q", records, value)
	}
	return k
}

func TestNoGoroutineOutlivesTheTest(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Run("test", func(t *testing.T) { roundTrip(t, "a", 1, kgo.ConsumerGroup("billing")) })
	goleak.VerifyNone(t, before)
}

func TestParallelTestsShareNothing(t *testing.T) {
	for _, value := range []string{"a", "b", "c", "d"} {
		t.Run(value, func(t *testing.T) {
			t.Parallel()
			roundTrip(t, value, 1)
		})
	}
}

func TestEnvironmentIsIgnored(t *testing.T) {
	t.Setenv("KAFKA_MESSAGE_MAX_BYTES", "1")
	t.Setenv("KIESEL_SET", "message.max.bytes=1")
	roundTrip(t, "a", 1)
}

// iteration holds back the clean-ups of one round of a benchmark, so that they are not timed.
type iteration struct {
	*testing.B
	cleanups []func()
}

func (i *iteration) Cleanup(f func()) { i.cleanups = append([]func(){f}, i.cleanups...) }

func measure(b *testing.B, test func(testing.TB)) {
	for b.Loop() {
		i := &iteration{B: b}
		test(i)
		b.StopTimer()
		for _, cleanup := range i.cleanups {
			cleanup()
		}
		b.StartTimer()
	}
}

func BenchmarkStartToFirstRecord(b *testing.B) {
	for name, opts := range map[string][]kgo.Opt{"assigned": nil, "group": {kgo.ConsumerGroup("billing")}} {
		b.Run(name, func(b *testing.B) { measure(b, func(t testing.TB) { roundTrip(t, "a", 1, opts...) }) })
	}
}

func BenchmarkStartThreeBrokers(b *testing.B) {
	measure(b, func(t testing.TB) { kieseltest.Start(t, kieseltest.Brokers(3), kieseltest.Topic("orders", 6)) })
}

func TestRecordCrossesThreeBrokers(t *testing.T) {
	if addrs := roundTrip(t, "a", 3, kgo.ConsumerGroup("billing")).Addrs(); len(addrs) != 3 {
		t.Errorf("addresses = %v, want three", addrs)
	}
}
