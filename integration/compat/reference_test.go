//go:build compat

package compat

import (
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// Apache Kafka is the reference that tests are checked against, so the way to start it must keep working.
func TestApacheKafkaServesAsReference(t *testing.T) {
	for _, kafka := range []harness.Kafka{harness.Kafka4, harness.Kafka3} {
		t.Run(string(kafka), func(t *testing.T) {
			broker := kafka.Start(t)
			harness.CreateTopic(t, broker.Addr, "numbers", 1)
			harness.Produce(t, broker.Addr, "numbers", 0, "1", "2")
			expect(t, "values", harness.Values(harness.ReadTopic(t, broker.Addr, "numbers")[0]), []string{"1", "2"})
			broker.Stop()
		})
	}
}
