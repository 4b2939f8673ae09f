package config

import (
	"fmt"
	"testing"
)

func summary(e Entry) string {
	text := fmt.Sprintf("%s %s", *e.Value, e.Source)
	for _, s := range e.Synonyms {
		text += fmt.Sprintf(" %s=%s", s.Name, s.Value)
	}
	return text
}

func TestCoarserUnitsAreSynonymsOnlyBehindTheFinest(t *testing.T) {
	for static, want := range map[string]string{
		"":                      "604800000 DEFAULT_CONFIG",
		"log.retention.hours=1": "3600000 DEFAULT_CONFIG",
		"log.retention.hours=1 log.retention.ms=5": "5 STATIC_BROKER_CONFIG log.retention.ms=5 log.retention.hours=1 log.retention.hours=168",
	} {
		expect(t, static, summary(named(View{Static: pairs(static)}.DescribeTopic(nil), "retention.ms")), want)
	}
}

func TestClusterIsDescribedWithoutOtherLayers(t *testing.T) {
	view := View{Node: pairs("message.max.bytes=1"), Cluster: pairs("message.max.bytes=2"), Static: pairs("min.insync.replicas=3")}
	var got []string
	for _, entry := range view.DescribeCluster() {
		got = append(got, summary(entry))
	}
	expect(t, "entries", got, []string{
		"2 DYNAMIC_DEFAULT_BROKER_CONFIG message.max.bytes=2", "3 DYNAMIC_DEFAULT_BROKER_CONFIG min.insync.replicas=3",
	})
	expect(t, "the view's own layer", view.Cluster, pairs("message.max.bytes=2"))
}

func TestBothNamesOfTheNodeIDAreDescribed(t *testing.T) {
	for _, static := range []string{"node.id=7", "broker.id=7"} {
		for _, name := range []string{"node.id", "broker.id"} {
			expect(t, name+" with "+static, *named(View{Static: pairs(static)}.DescribeBroker(), name).Value, "7")
		}
	}
}
