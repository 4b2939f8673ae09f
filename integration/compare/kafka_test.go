//go:build compat

package compare

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/harness"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

// With -record this test writes the recordings instead of checking them.
func TestKafkaAnswersAsRecorded(t *testing.T) {
	scripts := readScripts(t, *only)
	var oracles []oracle
	common := map[harness.Kafka]string{}
	for _, release := range releases() {
		common[release] = release.Start(t, commonSettings()...).Addr
		oracles = append(oracles, askVersions(t, release, common[release]))
	}

	var actual transcripts
	var brokers sync.WaitGroup
	for _, release := range releases() {
		runs := slices.DeleteFunc(allRuns(scripts, oracles), func(r run) bool { return r.oracle.release != release })
		for settings, runs := range bySettings(runs) {
			brokers.Go(func() {
				t.Run(string(release), func(t *testing.T) {
					addr := common[release]
					if settings != "" {
						addr = release.Start(t, append(commonSettings(), strings.Fields(settings)...)...).Addr
					}
					actual.playAll(t, addr, runs)
				})
			})
		}
	}
	brokers.Wait()

	if *record {
		writeRecordings(t, scripts, oracles, &actual)
		return
	}
	if diff := cmp.Diff(readFile(t, oraclesPath), formatOracles(oracles)); diff != "" {
		t.Errorf("%s (-recorded +live):\n%s", oraclesPath, diff)
	}
	for _, script := range scripts {
		if found := compareWithRecording(t, script, &actual); len(found) > 0 {
			t.Errorf("Kafka answers otherwise than it did (recorded -> live):%s", report(found))
		}
	}
}

// writeRecordings leaves out a file unless all its runs came to their end.
func writeRecordings(t *testing.T, scripts []*script, oracles []oracle, actual *transcripts) {
	harness.WriteFile(t, oraclesPath, formatOracles(oracles))
	for i, script := range scripts {
		if !actual.hasAll(allRuns(scripts[i:i+1], oracles)) {
			t.Errorf("%s was not recorded, because not all its runs finished", script.file)
			continue
		}
		harness.WriteFile(t, recordingPath(script.file), formatRecording(script.scenarios, actual.of))
	}
}

func askVersions(t *testing.T, release harness.Kafka, addr string) oracle {
	o := oracle{release, versionTable{}}
	reply := wiretest.Do[*kmsg.ApiVersionsResponse](wiretest.Dial(t, addr), 0, kmsg.NewPtrApiVersionsRequest())
	for _, served := range reply.ApiKeys {
		o.versions[kmsg.Key(served.ApiKey)] = span{served.MinVersion, served.MaxVersion}
	}
	if release == harness.Kafka4 {
		// It advertises Produce v0-2 for librdkafka's sake, and refuses them.
		o.versions[kmsg.Produce] = span{3, o.versions[kmsg.Produce].max}
	}
	return o
}
