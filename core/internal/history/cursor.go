package history

import (
	"context"
	"encoding/json"

	"github.com/outrigger-project/outrigger/store"
)

// cursor says how far saves have come. Each has it as a condition, so no two
// servers save the same versions.
type cursor struct {
	// Position is the last change that the segments account for.
	Position store.Version `json:"position"`
	// Size is at least the cost of all segments.
	Size int `json:"size"`

	version store.Version // of its record
}

func cursorKey() store.Key { return store.Key{Collection: "server:history", ID: "cursor"} }

// cursorAt returns the cursor as of a version, or the latest at zero.
func (k *Keeper) cursorAt(ctx context.Context, at store.Version) (cursor, error) {
	record, err := k.recordAt(ctx, cursorKey(), at)
	if record == nil {
		return cursor{}, err
	}
	c := cursor{version: record.Version}
	if json.Unmarshal(record.Body, &c) != nil {
		// Readers pass over what is then saved twice, and the size has the segments counted.
		c.Position, c.Size = 0, k.cfg.Size+1
	}
	return c, nil
}

func (c cursor) put() store.Op {
	body, _ := json.Marshal(c) // two numbers cannot fail
	return store.Op{Action: store.Put, Key: cursorKey(), If: c.version, Value: store.Value{Body: body}}
}
