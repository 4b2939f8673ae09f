package compare

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// unknownID is sent for a topic whose id no reply has shown.
const unknownID = "no-such-topic-id"

var repetition = regexp.MustCompile(`^(.+)\*(\d+)$`)

// fill sets a part of a request from the notation. What v does not name keeps kmsg's default.
func (p *player) fill(target reflect.Value, v value) {
	p.t.Helper()
	if strings.HasPrefix(v.text, "@") {
		v = p.recall(v.text)
	}
	if v.text == "null" {
		target.SetZero()
		return
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(newDefault(target.Type().Elem()).Addr())
		p.fill(target.Elem(), v)
	case reflect.Struct:
		p.fillStruct(target, v)
	case reflect.Array:
		reflect.Copy(target, reflect.ValueOf(p.topicID(p.text(v))))
	case reflect.Slice:
		if target.Type() == reflect.TypeFor[[]byte]() {
			target.SetBytes(p.bytes(v))
			return
		}
		target.Set(reflect.MakeSlice(target.Type(), 0, 0))
		for _, item := range v.list() {
			element := newDefault(target.Type().Elem())
			p.fill(element, item)
			target.Set(reflect.Append(target, element))
		}
	case reflect.String:
		target.SetString(p.text(v))
	case reflect.Bool:
		set, err := strconv.ParseBool(v.text)
		p.check(err)
		target.SetBool(set)
	default:
		p.fillNumber(target, v)
	}
}

func (p *player) fillStruct(target reflect.Value, v value) {
	if v.shape != objectShape {
		p.check(fmt.Errorf("%s needs {fields}, not %s", target.Type(), v))
	}
	for _, f := range v.items {
		field := target.FieldByName(f.name)
		if !field.IsValid() {
			p.check(fmt.Errorf("%s has no field %s", target.Type(), f.name))
		}
		p.fill(field, f)
	}
	// Where ids replace names from some version on, one line serves all versions.
	id := target.FieldByName("TopicID")
	if id.IsValid() && !v.has("TopicID") && target.FieldByName("Topic").Kind() == reflect.String {
		p.fill(id, v.field("Topic"))
	}
}

func (p *player) fillNumber(target reflect.Value, v value) {
	digits, relative := strings.CutPrefix(v.text, "t+")
	n, err := strconv.ParseInt(digits, 10, 64)
	if enum, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok && err != nil {
		p.check(enum.UnmarshalText([]byte(v.text)))
		return
	}
	if p.check(err); relative {
		n += p.origin
	}
	target.SetInt(n)
}

func (p *player) text(v value) string {
	if v.shape != atomShape {
		p.check(fmt.Errorf("%s is no string", v))
	}
	if unquoted, err := strconv.Unquote(v.text); err == nil {
		return unquoted
	}
	if m := repetition.FindStringSubmatch(v.text); m != nil {
		return strings.Repeat(m[1], int(number(m[2])))
	}
	return strings.ReplaceAll(v.text, "$", p.prefix)
}

// bytes returns a string, the records of a Produce, or a consumer's subscription.
func (p *player) bytes(v value) (data []byte) {
	switch {
	case v.name == "Records":
		data = []byte{}
		for _, item := range v.list() {
			data = append(data, p.batch(item)...)
		}
		return data
	case v.shape == atomShape:
		return []byte(p.text(v))
	}
	subscription := kmsg.NewConsumerMemberMetadata()
	p.fill(reflect.ValueOf(&subscription).Elem(), v)
	return subscription.AppendTo(nil)
}

func (p *player) topicID(name string) []byte {
	if id, known := p.topicIDs[name]; known {
		return id[:]
	}
	return []byte(unknownID)
}

// recall returns a field of an earlier reply, such as @joined.Members.0.MemberID.
func (p *player) recall(reference string) value {
	path := strings.Split(reference[1:], ".")
	reply, known := p.captures[path[0]]
	if !known {
		p.check(fmt.Errorf("no earlier step ends in -> %s", path[0]))
	}
	if reply == nil {
		return atom("null") // The step is not for this version.
	}
	at := reflect.ValueOf(reply).Elem()
	for _, name := range path[1:] {
		if at.Kind() == reflect.Slice && int(number(name)) < at.Len() {
			at = at.Index(int(number(name)))
		} else if at.Kind() == reflect.Struct && at.FieldByName(name).IsValid() {
			at = reflect.Indirect(at.FieldByName(name))
		} else {
			p.check(fmt.Errorf("the reply has no %s", reference))
		}
	}
	if at.Kind() == reflect.String {
		return atom(strconv.Quote(at.String()))
	}
	return atom(fmt.Sprint(at))
}

func newDefault(t reflect.Type) reflect.Value {
	v := reflect.New(t)
	if d, ok := v.Interface().(interface{ Default() }); ok {
		d.Default()
	}
	return v.Elem()
}
