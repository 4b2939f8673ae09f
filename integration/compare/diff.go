package compare

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mismatch is one field in which a reply departs from the recording.
type mismatch struct {
	version int16
	step    string
	line    string // file/scenario: Request.Path.To[0].Field: recorded -> actual
}

func (s *scenario) mismatches(recorded, actual transcript) (found []mismatch) {
	for _, version := range slices.Sorted(maps.Keys(actual)) {
		for _, i := range slices.Sorted(maps.Keys(actual[version])) {
			want, ok := recorded[version][i]
			if !ok {
				want = atom("(not recorded)")
			}
			for _, line := range diff(s.requestOf(i), want, actual[version][i]) {
				found = append(found, mismatch{version, s.steps[i].source, s.String() + ": " + line})
			}
		}
	}
	return found
}

func (s *scenario) requestOf(index int) string {
	if step := s.steps[index]; step.verb != "receive" {
		return step.key.Name()
	}
	return "receive"
}

func diff(path string, want, got value) (lines []string) {
	if want.shape != got.shape || want.shape == atomShape {
		if want.String() != got.String() {
			lines = append(lines, fmt.Sprintf("%s: %s -> %s", path, want, got))
		}
		return lines
	}
	want, got = labelled(want), labelled(got)
	seen := map[string]bool{}
	for _, item := range slices.Concat(want.items, got.items) {
		if !seen[item.name] {
			seen[item.name] = true
			lines = append(lines, diff(path+item.name, want.field(item.name), got.field(item.name))...)
		}
	}
	return lines
}

// labelled names each item by its part of a path. Tables go by name, so that one missing row is one difference.
func labelled(v value) (out value) {
	key := map[string]string{"Configs": "Name", "SupportedFeatures": "Name", "FinalizedFeatures": "Name", "ApiKeys": "ApiKey"}
	for i, item := range v.items {
		label := "[" + strconv.Itoa(i) + "]"
		if v.shape == objectShape {
			label = "." + item.name
		} else if field := key[strings.TrimPrefix(v.name, ".")]; field != "" && !out.has("["+item.field(field).text+"]") {
			label = "[" + item.field(field).text + "]"
		}
		out.add(label, item)
	}
	return out
}

// report gives each mismatch once, with its step and the versions that have it.
func report(mismatches []mismatch) string {
	var order []mismatch
	versions := map[mismatch][]int16{}
	for _, m := range mismatches {
		key := mismatch{step: m.step, line: m.line}
		if versions[key] == nil {
			order = append(order, key)
		}
		versions[key] = append(versions[key], m.version)
	}
	var b strings.Builder
	for i, m := range order {
		if i == 0 || order[i-1].step != m.step {
			fmt.Fprintf(&b, "\n%s", m.step)
		}
		fmt.Fprintf(&b, "\n    v%v %s", versions[m], m.line)
	}
	return b.String()
}

// compilePattern makes [*] match one index or name, any other * any text, and (a|b) either word.
func compilePattern(pattern string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\[\*\]`, `\[[^\]]+\]`, `\*`, `.*`, `\(`, `(`, `\|`, `|`, `\)`, `)`)
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
}
