package history

// checkTransforms holds that each record before the transforming group's position has one output, and no other has any.
func (c *checker) checkTransforms() {
	outputs := map[string][]string{}
	for _, send := range c.Sends {
		if send.Input != "" && c.kept[send.Value] {
			outputs[send.Input] = append(outputs[send.Input], send.Value)
		}
	}
	done := map[Partition]int64{}
	for _, position := range c.FinalPositions {
		if position.Group == c.TransformingGroup {
			done[position.Partition] = position.Offset
		}
	}
	for _, input := range c.Final {
		switch made, passed := outputs[input.Value], input.Offset < done[input.Partition]; {
		case len(made) > 1:
			c.report(Duplicate, "%s was transformed into each of %q", input, made)
		case passed && len(made) == 0:
			c.report(LostWrite, "%s was never transformed, but the group is at %d", input, done[input.Partition])
		case !passed && len(made) == 1:
			c.report(TornTransaction, "%s was transformed into %q, but the group is at %d", input, made[0], done[input.Partition])
		}
	}
}
