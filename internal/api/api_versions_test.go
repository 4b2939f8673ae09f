package api_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kiesel-mq/kiesel/internal/api"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

func hello() *kmsg.ApiVersionsRequest {
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "wire-test", "1.0"
	return req
}

func TestAPIVersionsFromTheFutureIsToldOurRange(t *testing.T) {
	c, req := start(t), hello()
	c.Send(99, req)
	req.SetVersion(0)
	resp := wiretest.Receive[*kmsg.ApiVersionsResponse](c.Conn, req)
	expectCode(t, "error", resp.ErrorCode, kerr.UnsupportedVersion)
	expect(t, "keys", resp.ApiKeys, []kmsg.ApiVersionsResponseApiKey{{ApiKey: 18, MaxVersion: 5}})
	expectCode(t, "the retry on the same connection", wiretest.Do[*kmsg.ApiVersionsResponse](c.Conn, 5, req).ErrorCode, nil)
}

func TestAPIVersionsChecksTheSoftwareName(t *testing.T) {
	c := start(t)
	for _, name := range []string{"", "-dash", "dot.", "two words", "ünï"} {
		req := hello()
		req.ClientSoftwareName = name
		expectCode(t, name, wiretest.Do[*kmsg.ApiVersionsResponse](c.Conn, 3, req).ErrorCode, kerr.InvalidRequest)
	}
}

// Clients enable features by probing old versions, or assume all versions of the release that they guess.
func TestServedVersionsHaveNoHoleInAnyKafkaRelease(t *testing.T) {
	advertised := wiretest.Do[*kmsg.ApiVersionsResponse](start(t).Conn, 3, hello()).ApiKeys
	expect(t, "advertised requests", len(advertised), len(api.Served()))
	for _, key := range advertised {
		newest, _ := kversion.Stable().LookupMaxKeyVersion(key.ApiKey)
		if key.MinVersion != 0 || key.MaxVersion < newest || key.MaxVersion > kmsg.RequestForKey(key.ApiKey).MaxVersion() {
			t.Errorf("%s is served from v%d to v%d, and Kafka has v0 to v%d", kmsg.NameForKey(key.ApiKey), key.MinVersion, key.MaxVersion, newest)
		}
	}
}

func TestEveryServedVersionAnswersAnEmptyRequest(t *testing.T) {
	c := start(t)
	for _, served := range api.Served() {
		for version := served.Min; version <= served.Max; version++ {
			req := served.Key.Request()
			if produce, ok := req.(*kmsg.ProduceRequest); ok {
				produce.Acks = 1
			}
			expect(t, "key of the reply", wiretest.Do[kmsg.Response](c.Conn, version, req).Key(), served.Key.Int16())
		}
	}
}

func TestFeaturesFromLevelZeroAreHiddenFromOldClients(t *testing.T) {
	c := start(t)
	for version, want := range map[int16]bool{3: false, 4: true} {
		resp := wiretest.Do[*kmsg.ApiVersionsResponse](c.Conn, version, hello())
		got := slices.ContainsFunc(resp.SupportedFeatures, func(f kmsg.ApiVersionsResponseSupportedFeature) bool { return f.MinVersion == 0 })
		expect(t, "a feature from level 0 is listed", got, want)
		expect(t, "the finalized levels count", resp.FinalizedFeaturesEpoch >= 0, true)
	}
}
