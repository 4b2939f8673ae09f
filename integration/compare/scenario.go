package compare

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// scenario is a script that runs once for each version of its subjects.
type scenario struct {
	file, name string
	subjects   []kmsg.Key
	versions   span
	settings   []string // KEY=VALUE, for a broker other than the common one
	alone      bool     // it changes or shows what the whole broker shares
	steps      []step
}

func (s *scenario) String() string { return s.file + "/" + s.name }

// step is one line of a scenario.
type step struct {
	source   string // as written, which names its replies in the recording
	versions span
	conn     string
	verb     string // empty to send a request and record the reply
	capture  string

	words   []string // of topic and group
	key     kmsg.Key
	version int16 // negative leaves it to the run
	fields  value
	goal    value // of until
}

func (s step) recorded() bool { return s.verb == "" || s.verb == "receive" }

// span is a range of versions, written v3, v0-2 or v7+.
type span struct{ min, max int16 }

func (s span) has(version int16) bool { return s.min <= version && version <= s.max }

func (s span) String() string {
	if s.min == s.max {
		return fmt.Sprintf("v%d", s.min)
	}
	return fmt.Sprintf("v%d-%d", s.min, s.max)
}

// parseSpan takes text that matches spanSyntax. Nothing stands for every version.
func parseSpan(text string) span {
	first, last, _ := strings.Cut(strings.Trim(text, "v+"), "-")
	if text == "" || strings.HasSuffix(text, "+") {
		return span{number(first), math.MaxInt16}
	}
	return span{number(first), number(cmp.Or(last, first))}
}

func number(digits string) int16 {
	n, _ := strconv.ParseInt(digits, 10, 16)
	return int16(n)
}

const spanSyntax = `v\d+(?:-\d+|\+)?`

var (
	headerLine = regexp.MustCompile(`^== ([\w ]+?)(?: (` + spanSyntax + `))?: ([^:]+)$`)
	stepLine   = regexp.MustCompile(`^(?:(` + spanSyntax + `) )?(?:(\w+): )?` +
		`(?:(do|until|send|receive|topic|group)\b)? ?(.*?)(?: => (.*?))?(?: ?-> (\w+))?$`)
	macroLine = regexp.MustCompile(`^let (\w+) = (.*)$`)
	macroUse  = regexp.MustCompile(`&(\w+)(?:\(((?:[^()]|\([^()]*\))*)\))?`) // An argument may hold a macro with its own.
)

// script is a file of scenarios being read.
type script struct {
	file      string
	macros    map[string]string
	scenarios []*scenario
}

func (s *script) read(text string) error {
	for i, line := range strings.Split(text, "\n") {
		if err := s.readLine(strings.TrimSpace(line)); err != nil {
			return fmt.Errorf("%s.txt:%d: %w", s.file, i+1, err)
		}
	}
	return nil
}

func (s *script) readLine(line string) (err error) {
	if line == "" || line[0] == '#' {
		return nil
	}
	if m := macroLine.FindStringSubmatch(line); m != nil {
		s.macros[m[1]], err = s.expand(m[2])
		return err
	}
	if m := headerLine.FindStringSubmatch(line); m != nil {
		return s.begin(strings.Fields(m[1]), parseSpan(m[2]), m[3])
	}
	if len(s.scenarios) == 0 {
		return errors.New("a scenario begins with `== Request: name`")
	}
	current := s.scenarios[len(s.scenarios)-1]
	expanded, err := s.expand(line)
	if err != nil {
		return err
	}
	if settings, ok := strings.CutPrefix(expanded, "with "); ok {
		current.settings = append(current.settings, strings.Fields(settings)...)
	} else if expanded == "alone" {
		current.alone = true
	} else {
		for text := range strings.SplitSeq(expanded, " ; ") {
			step, err := parseStep(text)
			if err != nil {
				return err
			}
			step.source = line
			current.steps = append(current.steps, step)
		}
	}
	return nil
}

func (s *script) begin(subjects []string, versions span, name string) error {
	if slices.ContainsFunc(s.scenarios, func(other *scenario) bool { return other.name == name }) {
		return fmt.Errorf("two scenarios are called %q", name)
	}
	next := &scenario{file: s.file, name: name, versions: versions}
	for _, subject := range subjects {
		key, err := keyNamed(subject)
		if err != nil {
			return err
		}
		next.subjects = append(next.subjects, key)
	}
	s.scenarios = append(s.scenarios, next)
	return nil
}

// expand replaces &name(argument) by the macro's text, with the argument in place of each %.
func (s *script) expand(line string) (_ string, err error) {
	line = macroUse.ReplaceAllStringFunc(line, func(use string) string {
		m := macroUse.FindStringSubmatch(use)
		text, known := s.macros[m[1]]
		argument, argumentErr := s.expand(m[2])
		if err = cmp.Or(err, argumentErr); !known {
			err = fmt.Errorf("no macro is called %s", m[1])
		}
		return strings.ReplaceAll(text, "%", argument)
	})
	return line, err
}

func parseStep(text string) (s step, err error) {
	m := stepLine.FindStringSubmatch(text)
	s = step{versions: parseSpan(m[1]), conn: m[2], verb: m[3], capture: m[6], version: -1}
	if s.verb == "topic" || s.verb == "group" || s.verb == "receive" {
		s.words = strings.Fields(m[4])
		if s.verb == "topic" && len(s.words) < 2 || s.verb == "group" && len(s.words) != 1 {
			return s, errors.New("write `topic NAME PARTITIONS [KEY=VALUE...]` or `group NAME`")
		}
		return s, nil
	}
	name, fields, _ := strings.Cut(m[4], " ")
	name, version, pinned := strings.Cut(name, "/")
	if pinned {
		s.version = number(version)
	}
	var errs [3]error
	s.key, errs[0] = keyNamed(name)
	s.fields, errs[1] = parseValue("{" + fields + "}")
	s.goal, errs[2] = parseValue("{" + m[5] + "}")
	return s, errors.Join(errs[:]...)
}

func keyNamed(name string) (kmsg.Key, error) {
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		if key.Name() == name {
			return key, nil
		}
	}
	return 0, fmt.Errorf("no request is called %q", name)
}
