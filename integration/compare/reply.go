package compare

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// show writes a part of a reply in the notation. Fields that have kmsg's default are left
// out, which tells null from empty: a nullable field is null by default.
func (p *player) show(name string, v reflect.Value) value {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return atom("null")
		}
		return p.show(name, v.Elem())
	case reflect.Struct:
		return p.showStruct(v, newDefault(v.Type()))
	case reflect.Array:
		if id := v.Interface().([16]byte); string(id[:]) != unknownID {
			return value{text: fmt.Sprintf("%x", id), maskAs: "id"}
		}
		return atom(unknownID)
	case reflect.Slice:
		if data, ok := v.Interface().([]byte); ok && name == "RecordBatches" {
			return p.showRecords(data)
		} else if ok {
			return p.showString(name, string(data))
		}
		return p.showList(v)
	case reflect.String:
		return p.showString(name, v.String())
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return p.showNumber(name, v)
	case reflect.Uint16:
		return p.showNumber(name, reflect.ValueOf(int64(v.Uint())))
	}
	return atom(fmt.Sprint(v))
}

func (p *player) showStruct(v, defaults reflect.Value) value {
	shown := value{shape: objectShape}
	for i := range v.NumField() {
		name, field := v.Type().Field(i).Name, v.Field(i)
		if tags, ok := field.Interface().(kmsg.Tags); ok {
			tags.Each(func(key uint32, data []byte) { shown.add(fmt.Sprint("Tag", key), stringAtom(string(data))) })
		} else if name == "ApiKey" || name != "Version" && !reflect.DeepEqual(field.Interface(), defaults.Field(i).Interface()) {
			shown.add(name, p.show(name, field))
		}
	}
	if shown.has("Topic") && shown.field("TopicID").maskAs != "" {
		p.topicIDs[reflect.Indirect(v.FieldByName("Topic")).String()] = v.FieldByName("TopicID").Interface().([16]byte)
	}
	return shown
}

func (p *player) showList(v reflect.Value) value {
	shown := value{shape: listShape}
	for i := range v.Len() {
		if !p.isForeign(v.Index(i)) {
			shown.add("", p.show("", v.Index(i)))
		}
	}
	if slices.Contains(unordered(), v.Type().Elem().Name()) {
		slices.SortStableFunc(shown.items, func(a, b value) int { return strings.Compare(p.sortKey(a), p.sortKey(b)) })
	}
	return shown
}

func (p *player) showString(name, s string) value {
	switch kind := maskedString(name); {
	case s == "" || kind == "":
	case kind == "text":
		return atom("<text>")
	case kind != "member" || memberID.MatchString(s):
		return value{text: s, maskAs: kind}
	}
	if len(s) > 100 && strings.Count(s, s[:1]) == len(s) {
		return atom(fmt.Sprintf("%s*%d", s[:1], len(s)))
	}
	return stringAtom(strings.ReplaceAll(s, p.prefix, "$"))
}

func (p *player) showNumber(name string, v reflect.Value) value {
	n := v.Int()
	digits := strconv.FormatInt(n, 10)
	if enum, ok := v.Interface().(fmt.Stringer); ok && enum.String() != "UNKNOWN" {
		return atom(enum.String())
	}
	switch {
	case name == "ApiKey" && kmsg.RequestForKey(int16(n)) != nil:
		return atom(kmsg.NameForKey(int16(n)))
	case strings.HasSuffix(name, "ErrorCode") && kerr.TypedErrorForCode(int16(n)).Code == int16(n):
		return atom(kerr.TypedErrorForCode(int16(n)).Message)
	case strings.Contains(name, "Time") && n >= p.origin && n < p.origin+scriptedMillis:
		return atom(fmt.Sprint("t+", n-p.origin))
	case strings.Contains(name, "Time") && n >= p.origin+originAge.Milliseconds():
		if isMoment(name) {
			return atom("<time>")
		}
		return value{text: digits, maskAs: "time"}
	case n < 0:
		return atom(digits)
	case isMeasure(p.step.key, name):
		return atom("<number>")
	}
	return value{text: digits, maskAs: maskedNumber(name)}
}
