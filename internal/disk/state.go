package disk

// Stop is how a run ended.
type Stop struct {
	Clean       bool  // everything was synced before it ended
	Synced      bool  // it ran with Options.Fsync
	BrokerEpoch int64 // given to MarkClean; meaningless unless Clean
}

// state is the content of stateFile.
type state struct {
	Clean       bool     `json:"clean"`
	Synced      bool     `json:"synced"`
	BrokerEpoch int64    `json:"broker_epoch"`
	WAL         walState `json:"wal"`

	// Identified tells a lost identity from one that was never written.
	Identified bool `json:"identified"`
}

// walState says what a crash can have done to the newest WAL. It is kept apart from
// Clean and Synced because a run can begin and crash without opening the records.
type walState string

const (
	walDeferred walState = "deferred" // it may have holes anywhere
	walSynced   walState = "synced"   // its last write may be torn
	walClosed   walState = "closed"   // it is whole
)

// LastStop returns how the run before this one ended. A new folder is not clean.
func (f *Folder) LastStop() Stop { return f.lastStop }

// Begin durably notes that a run is under way, so that a crash is not taken for a
// clean stop. It must come before the first change to the journal or the records.
func (f *Folder) Begin() error {
	return f.updateState(func(s *state) { s.Clean, s.Synced, s.BrokerEpoch = false, f.fsync, 0 })
}

// MarkClean durably notes that this run lost nothing. It must come after the last
// change to the records, and it refuses a folder that has failed.
func (f *Folder) MarkClean(brokerEpoch int64) error {
	f.mu.Lock()
	records := f.records
	f.mu.Unlock()
	if records != nil {
		if err := records.Sync(); err != nil {
			return err
		}
	}
	return f.updateState(func(s *state) {
		s.Clean, s.Synced, s.BrokerEpoch = true, f.fsync, brokerEpoch
		if records != nil && records.closed.Load() {
			s.WAL = walClosed
		}
	})
}

func (f *Folder) readState() (state, error) {
	s := state{WAL: walDeferred}
	_, err := f.readJSON(stateFile, &s)
	return s, err
}

func (f *Folder) updateState(change func(*state)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := f.state
	next.Identified = f.identity != nil
	change(&next)
	if err := f.writeJSON(stateFile, next); err != nil {
		return err
	}
	f.state = next
	return nil
}

func (f *Folder) walState() walState {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state.WAL
}

func (f *Folder) setWALState(to walState) error {
	if f.walState() == to {
		return nil
	}
	return f.updateState(func(s *state) { s.WAL = to })
}
