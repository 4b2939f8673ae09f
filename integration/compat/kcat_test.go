//go:build compat

package compat

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

func TestKcatProducesAndConsumesInAGroup(t *testing.T) {
	addr := harness.StartBroker(t).Addr
	harness.CreateTopic(t, addr, "letters", 3)
	consumeInGroup := func() []string {
		t.Helper()
		// -e exits at the end of every partition, so a record too many shows as well.
		got := kcat(t, addr, "", "-G", "cats", "-X", "auto.offset.reset=earliest", "-e", "-f", `%k:%s\n`, "letters")
		return slices.Sorted(slices.Values(got))
	}

	kcat(t, addr, strings.Join(typedLetters, "\n")+"\n", "-P", "-t", "letters", "-K", ":")
	expect(t, "first run", consumeInGroup(), slices.Sorted(slices.Values(typedLetters)))

	kcat(t, addr, "red:g\n", "-P", "-t", "letters", "-K", ":")
	expect(t, "run that resumes from the commit", consumeInGroup(), []string{"red:g"})
}

// librdkafka sends plain batches, and says nothing, when the broker's version
// ranges lack the old versions by which it recognises a codec.
func TestKcatCompresses(t *testing.T) {
	addr := harness.StartBroker(t).Addr
	value := strings.Repeat("compressible ", 100)
	for name, codec := range map[string]kgo.CompressionCodecType{
		"gzip": kgo.CodecGzip, "snappy": kgo.CodecSnappy, "lz4": kgo.CodecLz4, "zstd": kgo.CodecZstd,
	} {
		t.Run(name, func(t *testing.T) {
			harness.CreateTopic(t, addr, name, 1)
			kcat(t, addr, value+"\n", "-P", "-t", name, "-z", name)
			expect(t, "values", kcat(t, addr, "", "-C", "-t", name, "-e"), []string{value})
			stored := harness.ReadTopic(t, addr, name)[0][0]
			expect(t, "stored codec", kgo.CompressionCodecType(stored.Attrs.CompressionType()), codec)
		})
	}
}

func kcat(t *testing.T, addr, stdin string, args ...string) []string {
	t.Helper()
	// An empty -F file keeps the developer's own kcat.conf out.
	cmd := exec.Command("kcat", append([]string{"-F", harness.Properties(t), "-b", addr}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return harness.Run(t, cmd).Stdout.Lines()
}
