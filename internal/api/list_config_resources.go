package api

// ListConfigResources v0-1. v0 lists only client metrics subscriptions, and v1 any type of resource.

import (
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (h *Handler) listConfigResources(c *call, req *kmsg.ListConfigResourcesRequest) kmsg.Response {
	resp := kmsg.NewPtrListConfigResourcesResponse()
	kinds := distinct(req.ResourceTypes, itself)
	if len(kinds) == 0 && req.Version >= 1 {
		kinds = []int8{int8(kmsg.ConfigResourceTypeGroupConfig), int8(kmsg.ConfigResourceTypeBroker), int8(kmsg.ConfigResourceTypeTopic)}
	}
	for _, kind := range kinds {
		names, known := c.configResources(kmsg.ConfigResourceType(kind))
		if !known {
			resp.ErrorCode, resp.ConfigResources = kerr.UnsupportedVersion.Code, nil
			break
		}
		for _, name := range names {
			resp.ConfigResources = append(resp.ConfigResources, kmsg.ListConfigResourcesResponseConfigResource{Name: name, Type: kind})
		}
	}
	return resp
}

func (c *call) configResources(kind kmsg.ConfigResourceType) (names []string, known bool) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		for topic := range c.image.Topics() {
			names = append(names, topic.Name)
		}
	case kmsg.ConfigResourceTypeBroker:
		for _, broker := range c.image.Brokers() {
			if c.image.IsLive(broker.ID) {
				names = append(names, strconv.Itoa(int(broker.ID)))
			}
		}
	case kmsg.ConfigResourceTypeGroupConfig:
		names = c.image.ConfiguredGroups()
	case kmsg.ConfigResourceTypeBrokerLogger, kmsg.ConfigResourceTypeClientMetrics:
		// Kafka has these types, but nothing of them can be configured here.
	default:
		return nil, false
	}
	return names, true
}
