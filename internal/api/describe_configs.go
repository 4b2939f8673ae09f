package api

// DescribeConfigs v0-4. v1 adds sources and synonyms, and v3 types and documentation.

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/protocol"
)

type configResource struct {
	kind kmsg.ConfigResourceType
	name string
}

func (h *Handler) describeConfigs(c *call, req *kmsg.DescribeConfigsRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeConfigsResponse()
	key := func(r kmsg.DescribeConfigsRequestResource) configResource {
		return configResource{r.ResourceType, r.ResourceName}
	}
	for _, asked := range distinct(req.Resources, key) {
		entries, err := h.configsOf(c, asked.ResourceType, asked.ResourceName)
		resource := kmsg.DescribeConfigsResponseResource{
			ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
			ErrorCode: protocol.ErrorCode(err), ErrorMessage: cmp.Or(protocol.ErrorMessage(err), new("")),
		}
		for _, entry := range entries {
			if len(asked.ConfigNames) == 0 || slices.Contains(asked.ConfigNames, entry.Name) {
				resource.Configs = append(resource.Configs, describeConfig(entry, req))
			}
		}
		resp.Resources = append(resp.Resources, resource)
	}
	return resp
}

func (h *Handler) configsOf(c *call, kind kmsg.ConfigResourceType, name string) ([]config.Entry, error) {
	view := h.Metadata.View(c.image)
	switch {
	case kind == kmsg.ConfigResourceTypeTopic:
		if topic := c.image.Topic(name); topic != nil {
			return view.DescribeTopic(topic.Config), nil
		}
		return nil, missingTopic(name)
	case kind == kmsg.ConfigResourceTypeGroupConfig:
		if name == "" {
			return nil, protocol.Errorf(kerr.InvalidRequest, "groups have no default resource: name one")
		}
		return view.DescribeGroup(c.image.GroupConfig(name)), nil
	case kind != kmsg.ConfigResourceTypeBroker:
		return nil, protocol.Errorf(kerr.InvalidRequest, "resources of type %d have no configs here", kind)
	case name == "":
		return view.DescribeCluster(), nil
	case name != strconv.Itoa(int(h.NodeID)):
		return nil, protocol.Errorf(kerr.InvalidRequest, "this is broker %d, and it cannot describe broker %q", h.NodeID, name)
	}
	return view.DescribeBroker(), nil
}

func describeConfig(entry config.Entry, req *kmsg.DescribeConfigsRequest) kmsg.DescribeConfigsResponseResourceConfig {
	show := func(value *string) *string {
		if entry.Sensitive() {
			return nil
		}
		return value
	}
	described := kmsg.DescribeConfigsResponseResourceConfig{
		Name: entry.Name, Value: show(entry.Value), ReadOnly: !entry.Dynamic, IsSensitive: entry.Sensitive(),
		Source: entry.Source, IsDefault: entry.Source == kmsg.ConfigSourceDefaultConfig, ConfigType: entry.Type,
	}
	if req.IncludeSynonyms {
		for _, s := range entry.Synonyms {
			described.ConfigSynonyms = append(described.ConfigSynonyms,
				kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{Name: s.Name, Value: show(&s.Value), Source: s.Source})
		}
	}
	if req.IncludeDocumentation {
		described.Documentation = new(entry.Documentation())
	}
	return described
}
