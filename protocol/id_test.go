package protocol

import "testing"

func TestIDsRoundTripAndNeverLookLikeFlags(t *testing.T) {
	for range 500 {
		id := NewID()
		var parsed ID
		check(t, parsed.UnmarshalText([]byte(id.String())))
		expect(t, "id", parsed, id)
		expect(t, "begins with a dash", id.String()[0] == '-', false)
	}
}

func TestOnlyKafkasFormIsAnID(t *testing.T) {
	for _, text := range []string{"", "AAAA", "AAAAAAAAAAAAAAAAAAAAAQ==", "123e4567-e89b-12d3-a456-426614174000"} {
		if new(ID).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was taken for an id", text)
		}
	}
}
