package compare

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/harness"
	"github.com/kiesel-mq/kiesel/internal/api"
)

// releases returns the releases of Kafka. The first that serves a version is its oracle.
func releases() []harness.Kafka { return []harness.Kafka{harness.Kafka4, harness.Kafka3} }

// commonSettings go to every broker, on top of the defaults that harness gives Kafka.
func commonSettings() []string {
	return []string{
		"offsets.topic.num.partitions=2",
		"transaction.state.log.num.partitions=2", "transaction.abort.timed.out.transaction.cleanup.interval.ms=100",
	}
}

// versionTable is the versions that a broker serves.
type versionTable map[kmsg.Key]span

func (t versionTable) serves(key kmsg.Key, version int16) bool {
	versions, known := t[key]
	return known && versions.has(version)
}

func kieselVersions() versionTable {
	table := versionTable{}
	for _, served := range api.Served() {
		table[served.Key] = span{served.Min, served.Max}
	}
	return table
}

type oracle struct {
	release  harness.Kafka
	versions versionTable
}

// run is a scenario at one version.
type run struct {
	*scenario
	version int16
	oracle  oracle
	kiesel  versionTable
}

// newest returns the highest version that both brokers serve.
func (r run) newest(key kmsg.Key) int16 { return min(r.oracle.versions[key].max, r.kiesel[key].max) }

func (r run) versionOf(s step) int16 {
	switch {
	case s.version >= 0:
		return s.version
	case slices.Contains(r.subjects, s.key):
		return min(r.version, r.kiesel[s.key].max)
	}
	return r.newest(s.key)
}

// compares reports whether the run has a request as its subject, at that version.
func (r run) compares(key kmsg.Key, version int16) bool {
	return slices.Contains(r.subjects, key) && slices.ContainsFunc(r.steps, func(s step) bool {
		return s.verb == "" && s.key == key && s.versions.has(r.version) && r.versionOf(s) == version
	})
}

// runs returns a run for each version that Kiesel and a release of Kafka serve.
// A subject with fewer versions than another stays at its last.
func (s *scenario) runs(oracles []oracle) (runs []run) {
	kiesel := kieselVersions()
	for version := s.versions.min; s.versions.has(version); version++ {
		if !slices.ContainsFunc(s.subjects, func(key kmsg.Key) bool { return kiesel.serves(key, version) }) {
			break
		}
		for _, o := range oracles {
			lacks := func(key kmsg.Key) bool { return !o.versions.serves(key, min(version, kiesel[key].max)) }
			if !slices.ContainsFunc(s.subjects, lacks) {
				runs = append(runs, run{s, version, o, kiesel})
				break
			}
		}
	}
	return runs
}

// transcript is the replies in one scenario, by version and then by the index of the step.
type transcript map[int16]map[int]value

// transcripts collects them from runs that are played at the same time.
type transcripts struct {
	mu sync.Mutex
	of map[*scenario]transcript
}

func (all *transcripts) add(r run, replies map[int]value) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.of == nil {
		all.of = map[*scenario]transcript{}
	}
	if all.of[r.scenario] == nil {
		all.of[r.scenario] = transcript{}
	}
	all.of[r.scenario][r.version] = replies
}

// hasAll reports whether each of the runs came to its end.
func (all *transcripts) hasAll(runs []run) bool {
	return !slices.ContainsFunc(runs, func(r run) bool { return all.of[r.scenario][r.version] == nil })
}

// playAll plays the runs against one broker, several at a time because most of a run is waiting.
func (all *transcripts) playAll(t *testing.T, addr string, runs []run) {
	one := func(r run) {
		t.Run(fmt.Sprintf("%s/v%d", r.scenario, r.version), func(t *testing.T) { all.add(r, play(t, addr, r)) })
	}
	var players sync.WaitGroup
	places := make(chan struct{}, 16)
	for _, r := range runs {
		if !r.alone {
			places <- struct{}{}
			players.Go(func() { one(r); <-places })
		}
	}
	players.Wait()
	for _, r := range runs {
		if r.alone {
			one(r)
		}
	}
}
