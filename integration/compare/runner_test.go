package compare

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The comparison is worth only as much as it notices.
func TestDifferencesAreNoticed(t *testing.T) {
	type member = kmsg.LeaveGroupResponseMember
	const a, b = "a-00000000-0000-0000-0000-000000000000", "b-11111111-1111-1111-1111-111111111111"
	shown := func(members ...member) value {
		p := &player{t: t, prefix: namePrefix, placeholders: placeholders{}}
		masked := p.placeholders.mask(p.show("", reflect.ValueOf(members)), true)
		parsed, err := parseValue(masked.String())
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	for name, c := range map[string]struct {
		kafka, kiesel value
		want          []string
	}{
		"other ids":      {shown(member{MemberID: a}), shown(member{MemberID: b}), nil},
		"null and empty": {shown(member{}), shown(member{InstanceID: new("")}), []string{`[0].InstanceID: - -> ""`}},
		"a missing item": {shown(member{ErrorCode: 25}), shown(), []string{"[0]: {ErrorCode:UNKNOWN_MEMBER_ID} -> -"}},
		"an id that changed": {
			shown(member{MemberID: a}, member{MemberID: a}), shown(member{MemberID: a}, member{MemberID: b}),
			[]string{"[1].MemberID: <member1> -> <member2>"},
		},
		"order": {
			shown(member{InstanceID: new("x")}, member{}), shown(member{}, member{InstanceID: new("x")}),
			[]string{"[0].InstanceID: x -> -", "[1].InstanceID: - -> x"},
		},
	} {
		if wrong := cmp.Diff(c.want, diff("", c.kafka, c.kiesel)); wrong != "" {
			t.Errorf("%s (-want +got):\n%s", name, wrong)
		}
	}
}

func TestAnIndexInAPatternSpansNoPath(t *testing.T) {
	pattern := compilePattern("Topics[*].Error(Code|Message): - -> *")
	for line, want := range map[string]bool{
		"Topics[12].ErrorCode: - -> INVALID_REQUEST":              true,
		"Topics[0].Partitions[0].ErrorCode: - -> INVALID_REQUEST": false,
	} {
		if got := pattern.MatchString(line); got != want {
			t.Errorf("%s: matched is %v", line, got)
		}
	}
}

func TestARecordingOfOtherStepsIsRefused(t *testing.T) {
	const recording = "== beats\nHeartbeat Group:a\n\tv0-4 {}\n"
	for text, fits := range map[string]bool{
		"== Heartbeat: beats\nHeartbeat Group:a":            true,
		"== Heartbeat: beats\nHeartbeat Group:b":            false,
		"== Heartbeat: beats\nHeartbeat Group:a\nHeartbeat": false,
		"== Heartbeat: renamed\nHeartbeat Group:a":          false,
		"": false,
	} {
		var s script
		if err := s.read(text); err != nil {
			t.Fatal(err)
		}
		if _, err := parseRecording(recording, s.scenarios); (err == nil) != fits {
			t.Errorf("%q: error %v", text, err)
		}
	}
}

func TestABadScenarioIsReportedWithItsLine(t *testing.T) {
	for line, want := range map[string]string{
		"Hartbeat":             `no request is called "Hartbeat"`,
		"Heartbeat Group:{":    "a bracket is not closed",
		"Heartbeat Group a":    "a colon must follow Group",
		"Heartbeat &nothing":   "no macro is called nothing",
		"topic $t":             "topic NAME PARTITIONS",
		"== Heartbeat: beats ": "two scenarios",
	} {
		s := script{file: "bad"}
		err := s.read("== Heartbeat: beats\n" + line)
		if err == nil || !strings.HasPrefix(err.Error(), "bad.txt:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %s", line, err, want)
		}
	}
}
