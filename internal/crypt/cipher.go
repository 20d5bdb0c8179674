package crypt

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
)

const (
	keySize   = 32
	saltSize  = 24
	nonceSize = 12
	tagSize   = 16
)

// secret is a key. It never encrypts anything itself: each message gets a key of
// its own from a random salt, so GCM's limit of 2³² random nonces does not apply,
// and replicas need not count their writes.
type secret [keySize]byte

func newSecret() *secret {
	key := new(secret)
	rand.Read(key[:])
	return key
}

func (k *secret) derive(salt []byte) cipher.AEAD {
	mac := hmac.New(sha256.New, k[:])
	mac.Write(salt)
	block, _ := aes.NewCipher(mac.Sum(nil)) // these fail only on sizes, which are fixed
	aead, _ := cipher.NewGCM(block)
	return aead
}

// seal returns the salt, the encrypted text and the tag.
func (k *secret) seal(text, context []byte) []byte {
	salt := make([]byte, saltSize, saltSize+len(text)+tagSize)
	rand.Read(salt)
	return k.derive(salt).Seal(salt, make([]byte, nonceSize), text, context)
}

var errForged = errors.New("it was altered, or copied from another place; delete it")

func (k *secret) open(sealed, context []byte) ([]byte, error) {
	if len(sealed) < saltSize {
		return nil, errForged
	}
	text, err := k.derive(sealed[:saltSize]).Open(nil, make([]byte, nonceSize), sealed[saltSize:], context)
	if err != nil {
		return nil, errForged
	}
	return text, nil
}

// place is what a body is bound to. The version is no part of it, since that is not
// known before the commit, and changes in a restore or a migration.
func place(key store.Key, h *store.Header) []byte {
	return record.AppendHeader(append(record.Key(key), 0), h)
}

// slot is what a wrapped data key is bound to.
func slot(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte("data key "), id) }
