package installers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/installers"
)

func TestContainer_ReadsSettingsStrictly(t *testing.T) {
	for text, want := range map[string]string{
		``:                "{out 1} <nil>",
		`null`:            "{out 1} <nil>",
		`{"tries":3}`:     "{out 3} <nil>",
		`{"trys":3}`:      `unknown field "trys"`,
		`{"Dir":"x"}`:     `unknown field "Dir"`,
		`{"tries":"two"}`: "tries of type int",
	} {
		settings := struct {
			Dir   string `json:"dir"`
			Tries int    `json:"tries"`
		}{"out", 1}
		err := (&installers.Container{Settings: []byte(text)}).ReadSettings(&settings)
		if got := fmt.Sprint(settings, err); !strings.Contains(got, want) {
			t.Errorf("ReadSettings of %s gives %s, want %s", text, got, want)
		}
	}
}
