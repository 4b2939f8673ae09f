package api

// ApiVersions v0-5. v3 names the client's software and adds feature levels, v4
// allows features whose lowest level is 0, and v5 says whom the client meant to reach.

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// feature is one of Kafka's feature flags. Each is fixed at its highest level.
type feature struct {
	name            string
	lowest, highest int16
}

func features() []feature {
	return []feature{
		{"metadata.version", 7, 33}, // Kafka 4.4
		{"transaction.version", 0, 2},
		{"group.version", 0, 1},
		{"eligible.leader.replicas.version", 0, 1},
	}
}

func (h *Handler) apiVersions(c *call, req *kmsg.ApiVersionsRequest) kmsg.Response {
	resp := kmsg.NewPtrApiVersionsResponse()
	if err := h.checkAPIVersions(c, req); err != nil {
		resp.ErrorCode = protocol.ErrorCode(err)
		return resp
	}
	for _, served := range Served() {
		resp.ApiKeys = append(resp.ApiKeys, served.advertise())
	}
	resp.FinalizedFeaturesEpoch = int64(c.image.Index)
	for _, f := range features() {
		if f.lowest > 0 || req.Version >= 4 {
			resp.SupportedFeatures = append(resp.SupportedFeatures,
				kmsg.ApiVersionsResponseSupportedFeature{Name: f.name, MinVersion: f.lowest, MaxVersion: f.highest})
		}
		resp.FinalizedFeatures = append(resp.FinalizedFeatures,
			kmsg.ApiVersionsResponseFinalizedFeature{Name: f.name, MinVersionLevel: f.highest, MaxVersionLevel: f.highest})
	}
	return resp
}

func (h *Handler) checkAPIVersions(c *call, req *kmsg.ApiVersionsRequest) error {
	switch {
	case req.Version >= 3 && !(isSoftwareWord(req.ClientSoftwareName) && isSoftwareWord(req.ClientSoftwareVersion)):
		return kerr.InvalidRequest
	case (req.ClusterID == nil) != (req.NodeID == -1):
		return kerr.InvalidRequest
	case req.ClusterID != nil && (*req.ClusterID != c.image.ClusterID || req.NodeID != h.NodeID):
		return kerr.RebootstrapRequired
	}
	return nil
}

// isSoftwareWord reports whether s is letters and digits, with dashes and dots only inside.
func isSoftwareWord(s string) bool {
	return s != "" && strings.Trim(s, "-.") == s && !strings.ContainsFunc(s, func(c rune) bool {
		return !('a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.')
	})
}

// unsupportedAPIVersions tells a client that is newer than we are, in the layout of v0, which version to try.
func unsupportedAPIVersions(r route) kmsg.Response {
	resp := kmsg.NewPtrApiVersionsResponse()
	resp.ErrorCode = kerr.UnsupportedVersion.Code
	resp.ApiKeys = append(resp.ApiKeys, r.advertise())
	return resp
}

func (v Versions) advertise() kmsg.ApiVersionsResponseApiKey {
	return kmsg.ApiVersionsResponseApiKey{ApiKey: v.Key.Int16(), MinVersion: v.Min, MaxVersion: v.Max}
}
