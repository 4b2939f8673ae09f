package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// format numbers the layout of the folder and of everything in it.
const format = 1

// Identity says whose data a folder holds.
type Identity struct {
	ClusterID string `json:"cluster_id"` // empty until the node has joined a cluster
	NodeID    int32  `json:"node_id"`
	RaftID    uint64 `json:"raft_id,string"` // as text, since many JSON tools round large numbers
}

// Identity returns the folder's identity, or false if it has none yet.
func (f *Folder) Identity() (Identity, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.identity == nil {
		return Identity{}, false
	}
	return *f.identity, true
}

// SetIdentity durably replaces the folder's identity.
func (f *Folder) SetIdentity(id Identity) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.writeJSON(identityFile, struct {
		Format int `json:"format"`
		Identity
	}{format, id})
	if err == nil {
		f.identity = &id
	}
	return err
}

// readIdentity returns nil for a folder that has no identity.
func (f *Folder) readIdentity() (*Identity, error) {
	// The format comes first, since a newer one may give the other fields new types.
	var header struct {
		Format int `json:"format"`
	}
	switch found, err := f.readJSON(identityFile, &header); {
	case err != nil || !found:
		return nil, err
	case header.Format > format:
		return nil, fmt.Errorf("data folder %s has the newer format %d, and this Kiesel reads format %d: "+
			"upgrade Kiesel, or choose another folder with --data-dir", f.dir, header.Format, format)
	case header.Format < 1:
		return nil, f.damaged(f.path(identityFile), errors.New("it names no format"))
	}
	var id Identity
	if _, err := f.readJSON(identityFile, &id); err != nil {
		return nil, err
	}
	return &id, nil
}

func (f *Folder) readJSON(name string, value any) (found bool, err error) {
	content, err := readFile(f.fs, f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, f.unreadable(err)
	}
	if err := json.Unmarshal(content, value); err != nil {
		return false, f.damaged(f.path(name), err)
	}
	return true, nil
}

// writeJSON does not wait for room: it runs as a broker starts or stops, where an
// error serves better than a wait. The caller holds mu.
func (f *Folder) writeJSON(name string, value any) error {
	if err := f.usable(); err != nil {
		return err
	}
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := replaceFile(f.fs, f.path(name), append(content, '\n')); err != nil {
		f.Fail(f.unwritable(err))
	}
	return f.Err()
}
