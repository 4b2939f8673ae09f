package config

import (
	"strings"
	"testing"
)

func TestListenersAreResolved(t *testing.T) {
	for static, want := range map[string][]Listener{
		"":                                 {{Name: "PLAINTEXT", Address: "127.0.0.1:9092", ForBrokers: true}},
		"advertised.listeners=A://kafka:1": {{Name: "A", Address: ":1", AdvertisedHost: "kafka", AdvertisedPort: 1, ForBrokers: true}},
		"listeners=a://[::1]:1 advertised.listeners=A://0.0.0.0:2":        {{Name: "A", Address: "[::1]:1", AdvertisedPort: 2, ForBrokers: true}},
		"listeners=SSL://:1 listener.security.protocol.map=ssl:plaintext": {{Name: "SSL", Address: ":1", ForBrokers: true}},
		"listeners=A://:1,C://:2 controller.listener.names=c": {
			{Name: "A", Address: ":1", ForBrokers: true}, {Name: "C", Address: ":2", ForControllers: true},
		},
	} {
		got, err := View{Static: pairs(static)}.Listeners()
		check(t, err)
		expect(t, static, got, want)
	}
}

func TestListenersThatDisagreeAreExplained(t *testing.T) {
	for static, want := range map[string]string{
		"listeners=A://:1,a://:2":                               "twice",
		"listeners=SASL_SSL://:1":                               "uses SASL_SSL",
		"listeners=A://:1 listener.security.protocol.map=A:SSL": "uses SSL",
		"listeners=A://:1 advertised.listeners=B://kafka:1":     "not in listeners",
		"listeners=C://:1 controller.listener.names=C":          "none for clients",
	} {
		if _, err := (View{Static: pairs(static)}).Listeners(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", static, err, want)
		}
	}
}

func TestListenerNeedsNameAndPort(t *testing.T) {
	for _, value := range []string{"localhost:9092", "A://localhost", "://:1", "A://:65536", "A://:1,B"} {
		if BrokerSettings()["listeners"].Check(value) == nil {
			t.Errorf("%q was accepted", value)
		}
	}
}
