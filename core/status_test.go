package core

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestCheckValidity_ComplainsOnlyWhenARenewalIsOverdue(t *testing.T) {
	const day = 24 * time.Hour
	from := time.Unix(0, 0)
	for _, tc := range []struct {
		life, age time.Duration
		want      string
	}{
		{90 * day, -day, "not valid yet"}, {90 * day, 80 * day, "<nil>"}, {90 * day, 82 * day, "soon"}, {90 * day, 91 * day, "expired"},
		{3650 * day, 3600 * day, "<nil>"}, {3650 * day, 3630 * day, "soon"},
	} {
		if got := fmt.Sprint(checkValidity(from, from.Add(tc.life), from.Add(tc.age))); !strings.Contains(got, tc.want) {
			t.Errorf("%v into a life of %v: %s, want %s", tc.age, tc.life, got, tc.want)
		}
	}
}
