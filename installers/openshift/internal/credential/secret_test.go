package credential

import (
	"regexp"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestToken_HasTheFormThatOCHashes(t *testing.T) {
	if got, want := NameOf("sha256~tok"), "sha256~GnZ0607njffhrEOak8P6jjyUV4TU3sn9jjARc4svHWI"; got != want {
		t.Errorf("NameOf = %s, want %s", got, want)
	}
	form := regexp.MustCompile(`^sha256~\w[\w-]{42}$`)
	for range 1000 {
		if secret := NewSecret(); !form.MatchString(secret) {
			t.Fatalf("NewSecret = %s", secret)
		}
	}
}

func TestToken_IsInForceForItsTimeAlone(t *testing.T) {
	made := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		expiresIn int32
		now       time.Time
		want      bool
	}{
		"just before its end":          {60, made.Add(time.Minute - 1), true},
		"at its end":                   {60, made.Add(time.Minute), false},
		"on a replica a little behind": {60, made.Add(-time.Minute), true},
		"after the clock fell back":    {60, time.Unix(0, 0), false},
		"with no end":                  {0, made.AddDate(100, 0, 0), true},
	} {
		if got := InForce(&metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(made)}, tc.expiresIn, tc.now); got != tc.want {
			t.Errorf("%s: InForce = %v", name, got)
		}
	}
}
