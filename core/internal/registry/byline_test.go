package registry

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/outrigger-project/outrigger/filters/request"
)

func TestByline_FormatIsFrozenAndAnyPartOfItCanBeRead(t *testing.T) {
	b := Byline{Object: 7, Revision: 300, Changed: Signature{"ann", time.Unix(-1, 0).UTC()}, Deleted: Signature{"bo", time.Unix(2, 0).UTC()}}
	data := b.Bytes()
	if got, want := hex.EncodeToString(data), "00000007"+"ac02"+"0103616e6e"+"0402626f"; got != want || ParseByline(data) != b {
		t.Errorf("encoded as %s, want %s; read back as %+v", got, want, ParseByline(data))
	}
	for i := range data {
		if got := ParseByline(data[:i]); got.Revision == 0 || got.Deleted != (Signature{}) {
			t.Errorf("its first %d bytes read as %+v", i, got)
		}
	}
}

func TestSignature_CutsALongNameBetweenCharacters(t *testing.T) {
	ctx := request.NewContext(t.Context(), &request.Info{User: &request.User{Name: strings.Repeat("€", maxAuthor)}})
	if got := New(nil, nil, time.Now).signature(ctx).Author; len(got) != maxAuthor-1 || !utf8.ValidString(got) {
		t.Errorf("the author is %q", got)
	}
}
