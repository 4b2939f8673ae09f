package compare

import (
	"slices"
	"strings"
	"testing"

	"github.com/kiesel-mq/kiesel/internal/api"
	"github.com/kiesel-mq/kiesel/kieseltest"
)

func TestKieselAnswersAsRecorded(t *testing.T) {
	scripts := readScripts(t, *only)
	runs := allRuns(scripts, parseOracles(readFile(t, oraclesPath)))
	var actual transcripts
	for settings, runs := range bySettings(runs) {
		var options []kieseltest.Option
		for _, setting := range append(commonSettings(), strings.Fields(settings)...) {
			name, text, _ := strings.Cut(setting, "=")
			options = append(options, kieseltest.Set(name, text))
		}
		// A test of its own, so that the broker's log shows only if a run breaks off.
		t.Run("broker", func(t *testing.T) { actual.playAll(t, kieseltest.Start(t, options...).Addrs()[0], runs) })
	}

	var found []mismatch
	for _, script := range scripts {
		found = append(found, compareWithRecording(t, script, &actual)...)
	}
	complete := *only == "" && !t.Failed() && actual.hasAll(runs)
	unexplained := slices.Clone(found)
	for _, d := range differences() {
		for _, pattern := range d.patterns {
			compiled := compilePattern(pattern)
			matches := func(m mismatch) bool { return compiled.MatchString(m.line) }
			if complete && !slices.ContainsFunc(found, matches) {
				t.Errorf("differences.go lists a difference that there no longer is: %s", pattern)
			}
			unexplained = slices.DeleteFunc(unexplained, matches)
		}
	}
	if len(unexplained) > 0 {
		t.Errorf("Kiesel answers otherwise than Kafka (Kafka -> Kiesel):%s", report(unexplained))
	}
}

func TestEveryAdvertisedVersionHasAScenario(t *testing.T) {
	runs := allRuns(readScripts(t, ""), parseOracles(readFile(t, oraclesPath)))
	for _, served := range api.Served() {
		for version := served.Min; version <= served.Max; version++ {
			if !slices.ContainsFunc(runs, func(r run) bool { return r.compares(served.Key, version) }) {
				t.Errorf("no scenario compares %s v%d with Kafka", served.Key.Name(), version)
			}
		}
	}
}

func TestEveryScenarioRunsAndHasARecording(t *testing.T) {
	oracles := parseOracles(readFile(t, oraclesPath))
	for _, script := range readScripts(t, "") {
		for _, s := range script.scenarios {
			if len(s.runs(oracles)) == 0 || !slices.ContainsFunc(s.steps, step.recorded) {
				t.Errorf("%s compares nothing", s)
			}
		}
	}
	if scenarios, recordings := namesIn(t, "scenarios"), namesIn(t, "recordings"); !slices.Equal(scenarios, recordings) {
		t.Errorf("the scenarios are %v, and the recordings %v", scenarios, recordings)
	}
}
