package config

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestPropertiesAreReadAsPeopleSaveThem(t *testing.T) {
	const text = "a=1\n# comment\n! comment\n\n  b : zürich\nc x,\\\n    y\nd=${HOME}\ne=C:\\\\data\nf=\na=\\u0032"
	want := []Given{}
	for _, pair := range [][2]string{{"a", "2"}, {"b", "zürich"}, {"c", "x,y"}, {"d", "${HOME}"}, {"e", `C:\data`}, {"f", ""}} {
		want = append(want, Given{Name: pair[0], Value: pair[1], Origin: "file"})
	}
	for name, charset := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with BOM": unicode.UTF8BOM, "Latin-1": charmap.ISO8859_1,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for endName, end := range map[string]string{"LF": "\n", "CRLF": "\r\n", "CR": "\r"} {
			t.Run(name+" "+endName, func(t *testing.T) {
				content, err := charset.NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", end)))
				check(t, err)
				got, err := FromProperties(content, "file")
				check(t, err)
				expect(t, "settings", got, want)
			})
		}
	}
}

func TestUnreadablePropertiesNameTheFile(t *testing.T) {
	for _, content := range []string{"a\x00=\x001\x00", `log.dir=C:\users`} {
		if _, err := FromProperties([]byte(content), "server.properties"); err == nil || !strings.Contains(err.Error(), "server.properties") {
			t.Errorf("%q: got %v, want an error that names the file", content, err)
		}
	}
}

func TestVariablesAreReadAsKafkasImagesDo(t *testing.T) {
	var got []string
	for _, given := range FromEnvironment([]string{
		"KAFKA_CFG_NUM_PARTITIONS=3", "KAFKA_NUM_PARTITIONS=2", "KAFKA_A_B__C___D=x=y", "CLUSTER_ID=id",
		"KAFKA_BROKER_RACK=", "KAFKA_PORT=tcp://kafka:9092", "KAFKA_PORT_9092_TCP=x", "KAFKA_SERVICE_HOST=x", "HOME=/root",
	}) {
		got = append(got, given.Name+" "+given.Value)
	}
	expect(t, "settings, the strongest last", got, []string{"cluster.id id", "a.b_c-d x=y", "num.partitions 2", "num.partitions 3"})
}
