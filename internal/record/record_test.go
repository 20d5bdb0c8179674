package record

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/outrigger-project/outrigger/store"
)

func sample() (*store.Record, []byte, []byte) {
	rec := &store.Record{Key: store.Key{Collection: "c", ID: "n/a"}, Version: 130, Value: store.Value{Body: []byte("{}"), Header: store.Header{
		Schema: "v1", Fingerprint: 7, Splice: 1,
		Labels:  store.Pack(map[string]string{"l": "1"}),
		Fields:  store.Pack(map[string]string{"f": "2"}),
		Byline:  []byte("b"),
		Indexes: []store.IndexEntry{{Index: "i", Value: "v"}},
	}}}
	key := Key(rec.Key)
	return rec, key, Encode(key, &rec.Value).Stamp(rec.Version)
}

// seal gives any bytes a good checksum, to reach the parser behind it.
func seal(key, data []byte) []byte {
	return binary.BigEndian.AppendUint32(slices.Clone(data), Checksum(Checksum(0, key), data))
}

func TestRecord_FormatIsFrozen(t *testing.T) {
	const want = "01" + "00" + "0000000000000007" + "01" + "027631" + "04016c0131" + "0401660132" + "0162" + "0401690176" + "ec648ae2" +
		"7b7d" + "0000000000000082" + "7b9f01f1"
	rec, key, data := sample()
	if got := hex.EncodeToString(data); got != want {
		t.Errorf("encoded as\n%s, want\n%s", got, want)
	}
	var view View
	if err := view.Parse(key, data); err != nil {
		t.Fatal(err)
	}
	got := view.Copy(ParseKey(key))
	if clear(data); !reflect.DeepEqual(got, rec) {
		t.Errorf("decoded as %+v, want %+v", got, rec)
	}
}

func TestView_NoticesAnyDamage(t *testing.T) {
	_, key, data := sample()
	var view View
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 0x10
		for _, bad := range [][]byte{flipped, data[:i]} {
			if err := view.Parse(key, bad); !errors.Is(err, ErrDamaged) {
				t.Errorf("Parse(%x) = %v, want ErrDamaged", bad, err)
			}
		}
	}
	if err := view.Parse([]byte("c\x00n/b"), data); !errors.Is(err, ErrDamaged) {
		t.Errorf("Parse under another key = %v, want ErrDamaged", err)
	}
}

func TestView_TellsALaterReleaseFromDamage(t *testing.T) {
	_, key, data := sample()
	data[0]++
	if err := new(View).Parse(key, seal(key, data[:len(data)-checksumSize])); !errors.Is(err, errUnsupported) {
		t.Errorf("another format: Parse = %v, want errUnsupported", err)
	}
}

func FuzzView_Parse(f *testing.F) {
	rec, key, data := sample()
	header := data[:len(data)-trailerSize-len(rec.Body)-checksumSize]
	for i := range len(header) + 1 {
		f.Add(header[:i], rec.Body)
	}
	f.Fuzz(func(t *testing.T, header, body []byte) {
		var view View
		if view.Parse(key, seal(key, slices.Concat(seal(key, header), body, make([]byte, 8)))) != nil {
			return
		}
		first := view.Copy(rec.Key)
		first.Labels.Get("l")
		if !bytes.HasPrefix(view.Body, first.Body[:first.Splice]) {
			t.Fatal("the copy has another body")
		}
		if err := view.Parse(key, Encode(key, &first.Value).Stamp(first.Version)); err != nil {
			t.Fatal(err)
		}
		if second := view.Copy(rec.Key); !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v", first, second)
		}
	})
}
