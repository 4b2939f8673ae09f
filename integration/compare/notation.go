package compare

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// value is a request or a reply in the notation that scenarios and recordings
// share: an atom, a list [a b], or an object {Name:a Other:b}.
type value struct {
	shape shape
	text  string // of an atom, as written
	name  string // of a field of an object
	items []value

	maskAs string // the kind of placeholder that must replace text
}

type shape int

const (
	atomShape shape = iota
	listShape
	objectShape
)

// absent stands for a field that has its default, or an item that a list lacks.
const absent = "-"

var (
	token    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[^\s{}\[\]:"]+|\S`)
	bareWord = regexp.MustCompile(`^[\w$./][\w$./,-]*$`)
)

func atom(text string) value { return value{text: text} }

func stringAtom(s string) value {
	if s == "null" || !bareWord.MatchString(s) {
		s = strconv.Quote(s)
	}
	return atom(s)
}

func (v *value) add(name string, item value) {
	item.name = name
	v.items = append(v.items, item)
}

func (v value) field(name string) value {
	if i := slices.IndexFunc(v.items, func(f value) bool { return f.name == name }); i >= 0 {
		return v.items[i]
	}
	return atom(absent)
}

func (v value) has(name string) bool { return v.field(name).text != absent }

// list lets a single item stand for a list of one.
func (v value) list() []value {
	if v.shape == listShape {
		return v.items
	}
	return []value{v}
}

func (v value) String() string {
	if v.shape == atomShape {
		return v.text
	}
	parts := make([]string, len(v.items))
	for i, item := range v.items {
		if parts[i] = item.String(); v.shape == objectShape {
			parts[i] = item.name + ":" + parts[i]
		}
	}
	if v.shape == listShape {
		return "[" + strings.Join(parts, " ") + "]"
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// matches reports whether v has all that the pattern names. A list needs one matching item.
func (v value) matches(pattern value) bool {
	switch {
	case pattern.shape == listShape:
		return !slices.ContainsFunc(pattern.items, func(p value) bool { return !v.matches(p) })
	case v.shape == listShape:
		return slices.ContainsFunc(v.items, func(item value) bool { return item.matches(pattern) })
	case pattern.shape == objectShape:
		return v.shape == objectShape &&
			!slices.ContainsFunc(pattern.items, func(p value) bool { return !v.field(p.name).matches(p) })
	}
	return v.text == pattern.text
}

// failed reports whether a reply has an error code anywhere, or never came.
func (v value) failed() bool {
	return v.name == "ErrorCode" || v.text == closed || slices.ContainsFunc(v.items, value.failed)
}

func parseValue(text string) (value, error) {
	p := parser{tokens: token.FindAllString(text, -1)}
	v := p.value()
	if p.err == nil && len(p.tokens) > 0 {
		p.err = fmt.Errorf("unexpected %s", p.tokens[0])
	}
	return v, p.err
}

type parser struct {
	tokens []string
	err    error
}

func (p *parser) next() (t string) {
	if len(p.tokens) == 0 {
		p.err = cmp.Or(p.err, errors.New("a bracket is not closed"))
		return ""
	}
	t, p.tokens = p.tokens[0], p.tokens[1:]
	return t
}

func (p *parser) take(t string) bool {
	found := len(p.tokens) > 0 && p.tokens[0] == t
	if found {
		p.next()
	}
	return found
}

func (p *parser) value() value {
	switch t := p.next(); t {
	case "[":
		list := value{shape: listShape}
		for p.err == nil && !p.take("]") {
			list.add("", p.value())
		}
		return list
	case "{":
		object := value{shape: objectShape}
		for p.err == nil && !p.take("}") {
			name := p.next()
			if !p.take(":") {
				p.err = cmp.Or(p.err, fmt.Errorf("a colon must follow %s", name))
			}
			object.add(name, p.value())
		}
		return object
	case "]", "}", ":", `"`:
		p.err = cmp.Or(p.err, fmt.Errorf("unexpected %s", t))
		return value{}
	default:
		return atom(t)
	}
}
