package controller

import "github.com/kiesel-mq/kiesel/internal/metadata"

// machine turns the quorum's entries into images, and publishes each.
type machine struct {
	image   *metadata.Image
	feed    *metadata.Feed
	changed func(before, after *metadata.Image)
}

func (m *machine) Apply(index uint64, data []byte) error {
	change, err := replay(m.image, index, data)
	if err == nil {
		m.publish(change)
	}
	return err
}

func (m *machine) Restore(index uint64, snapshot []byte) error {
	change, err := replay(new(metadata.Image), index, snapshot)
	if err == nil {
		m.publish(metadata.Change{Old: m.image, New: change.New})
	}
	return err
}

func (m *machine) publish(change metadata.Change) {
	m.image = change.New
	m.changed(change.Old, change.New)
	m.feed.Publish(change)
}

func (m *machine) Snapshot() []byte { return metadata.Encode(m.image.Snapshot()) }

func replay(image *metadata.Image, index uint64, data []byte) (metadata.Change, error) {
	if len(data) == 0 {
		return image.Replay(index, nil)
	}
	records, err := metadata.Decode(data)
	if err != nil {
		return metadata.Change{}, err
	}
	return image.Replay(index, records)
}
