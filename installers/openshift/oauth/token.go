package oauth

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// newSecret returns a token or a code.
func newSecret() string {
	for {
		var random [32]byte
		rand.Read(random[:])
		// With its prefix cut off, it must not look like a flag.
		if text := base64.RawURLEncoding.EncodeToString(random[:]); text[0] != '-' {
			return TokenPrefix + text
		}
	}
}

// nameOf returns the name of the object that stands for a token or a code.
func nameOf(secret string) string {
	return TokenPrefix + digest(strings.TrimPrefix(secret, TokenPrefix))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// sameSecret takes a time that tells nothing, not even of the lengths.
func sameSecret(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(digest(a)), []byte(digest(b))) == 1
}

func seconds(count int32) time.Duration { return time.Duration(count) * time.Second }

// inForce reports whether a token or a code that lasts for expiresIn counts at now.
func inForce(meta *metav1.ObjectMeta, expiresIn int32, now time.Time) bool {
	// A clock that has fallen back to 1970 must not make a day's token last for decades.
	const skew = 5 * time.Minute
	age := now.Sub(meta.CreationTimestamp.Time)
	return meta.DeletionTimestamp == nil && (expiresIn == 0 || age > -skew && age < seconds(expiresIn))
}

// isPKCE reports whether text has the form of a verifier, which a challenge has too.
func isPKCE(text string) bool {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._~-"
	return len(text) >= 43 && len(text) <= 128 && strings.Trim(text, alphabet) == ""
}

// verifiedBy refuses a verifier where there was no challenge, which may have been stripped.
func (code *authorizeToken) verifiedBy(verifier string) bool {
	switch {
	case code.CodeChallenge == "":
		return verifier == ""
	case code.CodeChallengeMethod == "S256":
		return isPKCE(verifier) && sameSecret(digest(verifier), code.CodeChallenge)
	}
	return sameSecret(verifier, code.CodeChallenge)
}
