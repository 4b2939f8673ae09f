package api

// AlterConfigs v0-2 replaces all of a resource's overrides.
// IncrementalAlterConfigs v0-1 edits them one by one.

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) alterConfigs(c *call, req *kmsg.AlterConfigsRequest) kmsg.Response {
	alterations := make([]alteration, len(req.Resources))
	for i, r := range req.Resources {
		alterations[i].AlterConfig = command.AlterConfig{Kind: r.ResourceType, Name: r.ResourceName, Replace: true}
		for _, setting := range r.Configs {
			alterations[i].add(setting.Name, kmsg.IncrementalAlterConfigOpSet, setting.Value)
		}
	}
	resp := kmsg.NewPtrAlterConfigsResponse()
	for i, result := range h.alter(c, alterations, req.ValidateOnly) {
		resp.Resources = append(resp.Resources, kmsg.AlterConfigsResponseResource{
			ResourceType: alterations[i].Kind, ResourceName: alterations[i].Name,
			ErrorCode: result.Code, ErrorMessage: protocol.ErrorMessage(result.Err()),
		})
	}
	return resp
}

func (h *Handler) incrementalAlterConfigs(c *call, req *kmsg.IncrementalAlterConfigsRequest) kmsg.Response {
	alterations := make([]alteration, len(req.Resources))
	for i, r := range req.Resources {
		alterations[i].AlterConfig = command.AlterConfig{Kind: r.ResourceType, Name: r.ResourceName}
		for _, setting := range r.Configs {
			alterations[i].add(setting.Name, setting.Op, setting.Value)
		}
	}
	resp := kmsg.NewPtrIncrementalAlterConfigsResponse()
	for i, result := range h.alter(c, alterations, req.ValidateOnly) {
		resp.Resources = append(resp.Resources, kmsg.IncrementalAlterConfigsResponseResource{
			ResourceType: alterations[i].Kind, ResourceName: alterations[i].Name,
			ErrorCode: result.Code, ErrorMessage: protocol.ErrorMessage(result.Err()),
		})
	}
	return resp
}

// alteration is what either request asks of one resource.
type alteration struct {
	command.AlterConfig
	refusal error
}

func (a *alteration) add(name string, op kmsg.IncrementalAlterConfigOp, value *string) {
	edit := command.ConfigEdit{Name: name, Op: op}
	if value != nil {
		edit.Value = *value
	} else if op != kmsg.IncrementalAlterConfigOpDelete {
		a.refusal = protocol.Errorf(kerr.InvalidRequest, "%s cannot be null", name)
	}
	a.Edits = append(a.Edits, edit)
}

func (h *Handler) alter(c *call, alterations []alteration, validateOnly bool) []command.Result {
	twice := repeated(alterations, func(a alteration) configResource { return configResource{a.Kind, a.Name} })
	var cs commands
	for _, a := range alterations {
		if twice[configResource{a.Kind, a.Name}] {
			a.refusal = protocol.Errorf(kerr.InvalidRequest, "the request names this resource twice")
		} else if len(repeated(a.Edits, func(e command.ConfigEdit) string { return e.Name })) > 0 {
			a.refusal = protocol.Errorf(kerr.InvalidRequest, "the request names a config twice")
		}
		cs.add(command.Command{AlterConfig: &a.AlterConfig}, a.refusal)
	}
	return h.run(c, cs, 0, validateOnly)
}
