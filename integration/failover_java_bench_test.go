//go:build compat

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// BenchmarkJavaFailover is [BenchmarkFailover] for Kafka's own producer with its default settings.
func BenchmarkJavaFailover(b *testing.B) {
	source := harness.CheckoutPath(b, "integration/testdata/tools/LineWriter.java")
	measureFailovers(b, func(b *testing.B, addrs []string, partition int32) (write, stop func()) {
		cmd := harness.Kafka4.Command(b, source, strings.Join(addrs, ","), loadTopic, fmt.Sprint(partition))
		values, err := cmd.StdinPipe()
		if err != nil {
			b.Fatal(err)
		}
		p, written := harness.Start(b, cmd), 0
		return func() {
			written++
			if _, err := fmt.Fprintln(values, "x"); err != nil {
				b.Fatal(err)
			}
			p.Stdout.Await("an offset", func(lines []string) bool { return len(lines) >= written })
		}, p.Kill
	})
}
