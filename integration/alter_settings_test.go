package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// A record from the past, without a key, is sent before and straight after each change.
func TestAlteredSettingsTakeEffectAtOnce(t *testing.T) {
	const unchanged = "codec 0, timestamp type 0"
	for _, tc := range []struct{ topicKey, brokerKey, value, want string }{
		{"compression.type", "compression.type", "zstd", "codec 4, timestamp type 0"},
		{"message.timestamp.type", "log.message.timestamp.type", "LogAppendTime", "codec 0, timestamp type 1"},
		{"max.message.bytes", "message.max.bytes", "100", kerr.MessageTooLarge.Message},
		{"message.timestamp.before.max.ms", "log.message.timestamp.before.max.ms", "1000", kerr.InvalidTimestamp.Message},
		{"cleanup.policy", "log.cleanup.policy", "compact", kerr.InvalidRecord.Message},
	} {
		for scope, key := range map[string]string{"topic": tc.topicKey, "broker": tc.brokerKey, "all brokers": tc.brokerKey} {
			t.Run(key+" of "+scope, func(t *testing.T) {
				addr := harness.StartKiesel(t, "--memory", "--topic", "orders").Addr
				expect(t, "before the change", sendAndRead(t, addr), unchanged)
				alterSetting(t, addr, scope, kadm.AlterConfig{Name: key, Value: &tc.value})
				expect(t, "after the change", sendAndRead(t, addr), tc.want)
				alterSetting(t, addr, scope, kadm.AlterConfig{Name: key, Op: kadm.DeleteConfig})
				expect(t, "after its deletion", sendAndRead(t, addr), unchanged)
			})
		}
	}
}

func TestAlteredSettingsOutlastARestartAndWinOverTheStartingOnes(t *testing.T) {
	broker := harness.StartKiesel(t, "--topic", "orders", "--set", "compression.type=gzip")
	alterSetting(t, broker.Addr, "all brokers", kadm.AlterConfig{Name: "compression.type", Value: new("lz4")})
	alterSetting(t, broker.Addr, "topic", kadm.AlterConfig{Name: "message.timestamp.type", Value: new("LogAppendTime")})
	broker.Stop()
	broker.Restart()
	expect(t, "stored", sendAndRead(t, broker.Addr), "codec 3, timestamp type 1")
}

func TestShortenedRetentionDeletesWhatIsStored(t *testing.T) {
	addr := harness.StartKiesel(t, "--topic", "orders", "--set", "log.retention.check.interval.ms=10").Addr
	harness.Produce(t, addr, "orders", 0, "a", "b")
	alterSetting(t, addr, "topic", kadm.AlterConfig{Name: "retention.ms", Value: new("1")})

	admin := harness.Admin(t, addr)
	harness.Eventually(t, func() error {
		starts, err := admin.ListStartOffsets(harness.Context(t), "orders")
		if start := starts["orders"][0].Offset; err == nil && start != 2 {
			return fmt.Errorf("the log starts at %d", start)
		}
		return err
	})
}

func alterSetting(t *testing.T, addr, scope string, change kadm.AlterConfig) {
	t.Helper()
	admin, ctx, changes := harness.Admin(t, addr), harness.Context(t), []kadm.AlterConfig{change}
	var results kadm.AlterConfigsResponses
	var err error
	switch scope {
	case "topic":
		results, err = admin.AlterTopicConfigs(ctx, changes, "orders")
	case "broker":
		results, err = admin.AlterBrokerConfigs(ctx, changes, 1)
	default:
		results, err = admin.AlterBrokerConfigs(ctx, changes)
	}
	if err != nil || results[0].Err != nil {
		t.Fatalf("altering %s: %v, error %v", change.Name, results, err)
	}
}

// sendAndRead produces a record to orders, and returns how it was stored or why it was refused.
func sendAndRead(t *testing.T, addr string) string {
	t.Helper()
	producer := harness.Client(t, addr, kgo.ProducerBatchCompression(kgo.NoCompression()))
	record := &kgo.Record{Topic: "orders", Value: []byte(strings.Repeat("x", 500)), Timestamp: time.Now().Add(-time.Hour)}
	if err := producer.ProduceSync(harness.Context(t), record).FirstErr(); err != nil {
		refusal, ok := errors.AsType[*kerr.Error](err)
		if !ok {
			t.Fatal(err)
		}
		return refusal.Message
	}
	stored := harness.ReadTopic(t, addr, "orders")[0][record.Offset].Attrs
	return fmt.Sprintf("codec %d, timestamp type %d", stored.CompressionType(), stored.TimestampType())
}
