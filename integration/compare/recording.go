package compare

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

const recordingNotice = "# Recorded from Apache Kafka by `make record`. Do not edit.\n"

// formatRecording lists each recorded step with its replies. Neighbouring versions with the same reply share a line.
func formatRecording(scenarios []*scenario, of map[*scenario]transcript) string {
	var b strings.Builder
	b.WriteString(recordingNotice)
	for _, s := range scenarios {
		fmt.Fprintf(&b, "\n== %s\n", s.name)
		for i, step := range s.steps {
			if step.recorded() {
				fmt.Fprintf(&b, "%s\n%s", step.source, of[s].formatStep(i))
			}
		}
	}
	return b.String()
}

func (t transcript) formatStep(index int) (text string) {
	var spans []span
	var replies []string
	for _, version := range slices.Sorted(maps.Keys(t)) {
		reply, played := t[version][index]
		if last := len(spans) - 1; played && last >= 0 && spans[last].max == version-1 && replies[last] == reply.String() {
			spans[last].max = version
		} else if played {
			spans, replies = append(spans, span{version, version}), append(replies, reply.String())
		}
	}
	for i := range spans {
		text += fmt.Sprintf("\t%s %s\n", spans[i], replies[i])
	}
	return text
}

var errStale = errors.New("it is not of these scenarios")

// parseRecording is the reverse of formatRecording, and fails if the scenarios have changed since.
func parseRecording(text string, scenarios []*scenario) (map[*scenario]transcript, error) {
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	take := func(prefix string, whole bool) (rest string, ok bool) {
		if len(lines) > 0 {
			rest, ok = strings.CutPrefix(lines[0], prefix)
		}
		if ok = ok && (rest == "") == whole; ok {
			lines = lines[1:]
		}
		return rest, ok
	}
	of := map[*scenario]transcript{}
	for _, s := range scenarios {
		if _, ok := take("== "+s.name, true); !ok {
			return nil, fmt.Errorf("%w: expected %q", errStale, s.name)
		}
		of[s] = transcript{}
		for i, step := range s.steps {
			if !step.recorded() {
				continue
			}
			if _, ok := take(step.source, true); !ok {
				return nil, fmt.Errorf("%w: expected %q", errStale, step.source)
			}
			for line, ok := take("\t", false); ok; line, ok = take("\t", false) {
				if err := of[s].parseReplies(i, line); err != nil {
					return nil, err
				}
			}
		}
	}
	if len(lines) > 0 {
		return nil, fmt.Errorf("%w: unexpected %q", errStale, lines[0])
	}
	return of, nil
}

func (t transcript) parseReplies(index int, line string) error {
	versions, text, _ := strings.Cut(line, " ")
	reply, err := parseValue(text)
	for s := parseSpan(versions); s.min <= s.max; s.min++ {
		if t[s.min] == nil {
			t[s.min] = map[int]value{}
		}
		t[s.min][index] = reply
	}
	return err
}

// formatOracles records which versions each release serves, from which the runs follow.
func formatOracles(oracles []oracle) string {
	text := recordingNotice
	for _, o := range oracles {
		text += fmt.Sprintf("\n== %s\n", o.release)
		for _, key := range slices.Sorted(maps.Keys(o.versions)) {
			text += fmt.Sprintf("%d %s %s\n", key, o.versions[key], key.Name())
		}
	}
	return text
}

func parseOracles(text string) (oracles []oracle) {
	for _, section := range strings.Split(text, "\n== ")[1:] {
		release, table, _ := strings.Cut(section, "\n")
		o := oracle{harness.Kafka(release), versionTable{}}
		for line := range strings.Lines(table) {
			if words := strings.Fields(line); len(words) > 1 {
				o.versions[kmsg.Key(number(words[0]))] = parseSpan(words[1])
			}
		}
		oracles = append(oracles, o)
	}
	return oracles
}
