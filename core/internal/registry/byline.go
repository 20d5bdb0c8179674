package registry

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/clip"
	"github.com/outrigger-project/outrigger/internal/identity"
)

// Signature says who did something, and when. It is zero if that is not known.
type Signature struct {
	Author string
	Time   time.Time
}

// Byline is what a record's header says of its object's content.
type Byline struct {
	// Object is a digest of the UID, which tells a new object from the one whose
	// name it takes. It is zero if that is not known.
	Object uint32
	// Revision counts the changes of the content, from 1.
	Revision uint64
	Changed  Signature
	// Deleted is set once the object's deletion has been asked for.
	Deleted Signature
}

// ParseByline reads a header's byline. A record without one is a first revision.
func ParseByline(data []byte) Byline {
	const digestSize = 4
	if len(data) > digestSize {
		if revision, n := binary.Uvarint(data[digestSize:]); n > 0 {
			changed, rest := cutSignature(data[digestSize+n:])
			deleted, _ := cutSignature(rest)
			return Byline{Object: binary.BigEndian.Uint32(data), Revision: revision, Changed: changed, Deleted: deleted}
		}
	}
	return Byline{Revision: 1}
}

// Bytes is the inverse of ParseByline.
func (b Byline) Bytes() []byte {
	data := b.Changed.appendTo(binary.AppendUvarint(binary.BigEndian.AppendUint32(make([]byte, 0, 48), b.Object), b.Revision))
	if b.Deleted.Author != "" {
		data = b.Deleted.appendTo(data)
	}
	return data
}

// Continues reports whether b is of the same object as earlier.
func (b Byline) Continues(earlier Byline) bool {
	return earlier.Object == 0 || b.Object == earlier.Object
}

func digest(uid string) uint32 { return max(crc32.ChecksumIEEE([]byte(uid)), 1) }

func (s Signature) appendTo(data []byte) []byte {
	data = binary.AppendVarint(data, s.Time.Unix())
	return append(binary.AppendUvarint(data, uint64(len(s.Author))), s.Author...)
}

func cutSignature(data []byte) (s Signature, rest []byte) {
	seconds, n := binary.Varint(data)
	if n <= 0 {
		return s, nil
	}
	size, m := binary.Uvarint(data[n:])
	if m <= 0 || size > uint64(len(data)-n-m) {
		return s, nil
	}
	data = data[n+m:]
	return Signature{Author: string(data[:size]), Time: time.Unix(seconds, 0).UTC()}, data[size:]
}

// maxAuthor bounds what a user's name adds to a record.
const maxAuthor = 256

type authorKey struct{}

// SignedBy has the writes under the returned context name author, whoever has asked for them.
func SignedBy(ctx context.Context, author string) context.Context {
	return context.WithValue(ctx, authorKey{}, author)
}

func (r *Registry) signature(ctx context.Context) Signature {
	author := identity.Server
	if given, ok := ctx.Value(authorKey{}).(string); ok {
		author = given
	} else if user := request.UserFrom(ctx); user != nil && user.Name != "" {
		author = user.Name
	}
	if len(author) > maxAuthor {
		author = clip.Text(author, maxAuthor)
	}
	return Signature{Author: author, Time: r.now()}
}
