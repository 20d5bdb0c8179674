package installers_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/installers"
)

func TestContainer_ReadsSettingsStrictly(t *testing.T) {
	for text, want := range map[string]string{
		``:                "{out 1} <nil>",
		`null`:            "{out 1} <nil>",
		`{"tries":3}`:     "{out 3} <nil>",
		`{"trys":3}`:      `settings: unknown key "trys"; the keys here are dir, tries`,
		`{"Dir":"x"}`:     `unknown key "Dir"`,
		`{"tries":"two"}`: "settings.tries: expected a number",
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

func TestContainer_SaysHowToMendASetting(t *testing.T) {
	type port struct {
		Name string     `json:"name"`
		Addr netip.Addr `json:"addr"`
		Up   *bool      `json:"up"`
	}
	for text, want := range map[string]string{
		`{"ports":[{"name":1}]}`:       `settings.ports[0].name: expected text; put the value in "quotes"`,
		`{"ports":[{"addr":10.1}]}`:    `settings.ports[0].addr: expected text; put the value in "quotes"`,
		`{"ports":[{"addr":"x"}]}`:     `settings.ports[0].addr: ParseAddr("x")`,
		`{"ports":[{},{"up":"yes"}]}`:  "settings.ports[1].up: expected true or false",
		`{"ports":"lan"}`:              "settings.ports: expected a list",
		`{"zones":{"a.b":{"nam":""}}}`: `settings.zones[a.b]: unknown key "nam"; the keys here are addr, name, up`,
		`["ports"]`:                    "settings: expected KEY: VALUE pairs",
	} {
		var settings struct {
			Ports []port          `json:"ports"`
			Zones map[string]port `json:"zones"`
		}
		if err := (&installers.Container{Settings: []byte(text)}).ReadSettings(&settings); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("ReadSettings of %s = %v, want %s", text, err, want)
		}
	}
}
