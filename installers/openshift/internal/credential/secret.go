package credential

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	// Prefix starts every token and code, and the name of its record.
	Prefix = "sha256~"
	// Group is a group of everyone who shows a token.
	Group = "system:authenticated:oauth"
)

// NewSecret returns a token or a code.
func NewSecret() string {
	for {
		var random [32]byte
		rand.Read(random[:])
		// With its prefix cut off, it must not look like a flag.
		if text := base64.RawURLEncoding.EncodeToString(random[:]); text[0] != '-' {
			return Prefix + text
		}
	}
}

// NameOf returns the name of the object that stands for a token or a code.
func NameOf(secret string) string {
	return Prefix + Digest(strings.TrimPrefix(secret, Prefix))
}

// Digest returns the SHA-256 of text, in base64url.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// sameSecret takes a time that tells nothing, not even of the lengths.
func sameSecret(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(Digest(a)), []byte(Digest(b))) == 1
}

// Seconds returns a lifetime, as the kinds hold it, as a duration.
func Seconds(count int32) time.Duration { return time.Duration(count) * time.Second }

// InForce reports whether a token or a code that lasts for expiresIn counts at now.
func InForce(meta *metav1.ObjectMeta, expiresIn int32, now time.Time) bool {
	// A clock that has fallen back to 1970 must not make a day's token last for decades.
	const skew = 5 * time.Minute
	age := now.Sub(meta.CreationTimestamp.Time)
	return meta.DeletionTimestamp == nil && (expiresIn == 0 || age > -skew && age < Seconds(expiresIn))
}

// isPKCE reports whether text has the form of a verifier, which a challenge has too.
func isPKCE(text string) bool {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._~-"
	return len(text) >= 43 && len(text) <= 128 && strings.Trim(text, alphabet) == ""
}

// VerifiedBy refuses a verifier where there was no challenge, which may have been stripped.
func (code *AuthorizeToken) VerifiedBy(verifier string) bool {
	switch {
	case code.CodeChallenge == "":
		return verifier == ""
	case code.CodeChallengeMethod == "S256":
		return isPKCE(verifier) && sameSecret(Digest(verifier), code.CodeChallenge)
	}
	return sameSecret(verifier, code.CodeChallenge)
}

// ValidateChallenge returns what is wrong with a PKCE challenge. To have none is not.
func ValidateChallenge(challenge, method string) *field.Error {
	switch {
	case challenge == "" && method == "":
	case !isPKCE(challenge):
		return field.Invalid(field.NewPath("codeChallenge"), field.OmitValueType{}, "must be 43 to 128 letters, digits and ._~-")
	case method != "plain" && method != "S256":
		return field.NotSupported(field.NewPath("codeChallengeMethod"), method, []string{"plain", "S256"})
	}
	return nil
}

// HasSecret reports whether secret is one of those that c may prove itself with.
func (c *Client) HasSecret(secret string) bool {
	return sameSecret(secret, c.Secret) || slices.ContainsFunc(c.AdditionalSecrets, func(other string) bool { return sameSecret(secret, other) })
}
