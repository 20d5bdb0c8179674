// Package token holds the two values that a client carries from one reply of a
// site to its next request. Both are JSON in unpadded base64url.
package token

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Version is a combined resourceVersion: each member's own, by its name. An empty
// one says that nothing has been seen of that member yet.
type Version map[string]string

// ParseVersion reads what Version.String wrote. Its error is a 400.
func ParseVersion(text string) (Version, error) {
	v, err := parseVersion(text)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("invalid resourceVersion: %v; pass one from an earlier reply unchanged, or none", err))
	}
	return v, nil
}

func parseVersion(text string) (Version, error) {
	var entries map[string]*string
	if !decode(text, &entries) || entries == nil {
		return nil, errors.New("it is not a JSON object of strings in unpadded base64url")
	}
	v := make(Version, len(entries))
	for member, version := range entries {
		if member == "" || version == nil {
			return nil, errors.New("each entry needs a member's name and a version")
		}
		v[member] = *version
	}
	return v, nil
}

func (v Version) String() string {
	if v == nil {
		v = Version{}
	}
	return encode(v)
}

// Continue says where a paged list goes on.
type Continue struct {
	// Version is the snapshot that every page is read from.
	Version Version
	// Member comes next, and Inner is its own token, if it has been begun.
	Member, Inner string
}

type wireContinue struct {
	Version string `json:"rv"`
	Member  string `json:"cluster"`
	Inner   string `json:"continue,omitempty"`
}

// ParseContinue reads what Continue.String wrote. Its error is a 400.
func ParseContinue(text string) (Continue, error) {
	var wire wireContinue
	if decode(text, &wire) {
		version, _ := parseVersion(wire.Version) // a bad one holds no member
		if _, ok := version[wire.Member]; ok {
			return Continue{Version: version, Member: wire.Member, Inner: wire.Inner}, nil
		}
	}
	return Continue{}, apierrors.NewBadRequest("invalid continue token: pass the one from the last page unchanged, or list again without it")
}

func (c Continue) String() string {
	return encode(wireContinue{Version: c.Version.String(), Member: c.Member, Inner: c.Inner})
}

func encode[T Version | wireContinue](value T) string {
	text, _ := json.Marshal(value) // it holds only strings
	return base64.RawURLEncoding.EncodeToString(text)
}

func decode[T any](text string, into *T) bool {
	data, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(into) != nil {
		return false
	}
	_, err = decoder.Token()
	return errors.Is(err, io.EOF)
}
