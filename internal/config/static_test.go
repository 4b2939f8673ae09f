package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestMergeSortsSettingsByTheirEffect(t *testing.T) {
	got, err := Merge([]Given{
		{Name: "num.partitions", Value: "overridden, so never checked"},
		{Name: "num.partitions", Value: " 3 "},
		{Name: "num.io.threads", Value: "4"},
		{Name: "num.network.threads", Value: "many"},
		{Name: "zookeeper.anything", Value: "x"},
		{Name: "KAFKA_HEAP_OPTS"},
		{Name: "host", Tentative: true},
		{Name: "num.partition", Origin: "a variable", Tentative: true},
		{Name: "wholly.unheard.of", Origin: "a file"},
	})
	check(t, err)
	expect(t, "merged", got, Static{
		Values:   pairs("num.partitions=3 num.io.threads=4"),
		NoEffect: []string{"KAFKA_HEAP_OPTS", "num.io.threads", "num.network.threads", "zookeeper.anything"},
		Warnings: []string{
			`ignoring the unknown setting "num.partition", set in a variable (did you mean num.partitions?)`,
			`ignoring the unknown setting "wholly.unheard.of", set in a file`,
		},
	})
}

func TestBadValueNamesItsOrigin(t *testing.T) {
	_, err := Merge([]Given{{Name: "num.partitions", Value: "0", Origin: "a file"}})
	expect(t, "error", fmt.Sprint(err), `num.partitions cannot be "0", as set in a file: it must be at least 1`)
}

func TestOnlyNearNamesAreHinted(t *testing.T) {
	for name, want := range map[string]string{
		"retension.ms": "retention.ms", "cleanup_policy": "cleanup.policy", "segment.btyes": "segment.bytes",
		"": "", "colour": "", strings.Repeat("x", 1000): "",
	} {
		expect(t, name, TopicSettings().Nearest(name), want)
	}
}
