// Package work is what every server is asked to do, and what it must answer.
package work

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

const (
	group = "bench.example.com"
	// shards is how many values the label "shard" has, so one selects 1% of the objects.
	shards = 100
)

func name(i int) string { return fmt.Sprintf("w%07d", i) }

// widget returns object i, of 1 KiB, after it has been changed serial times.
func widget(i, serial int) []byte {
	return fmt.Appendf(make([]byte, 0, 1100), `{"apiVersion":"`+group+`/v1","kind":"Widget",`+
		`"metadata":{"name":%q,"labels":{"app":"bench","shard":"s%02d"}},`+
		`"spec":{"address":"10.%d.%d.%d","description":"%s","enabled":true,"mtu":1500,`+
		`"ports":[{"name":"http","port":80},{"name":"https","port":443},{"name":"metrics","port":9100}],`+
		`"serial":%d,"tags":["edge","rack-4","uplink"]}}`,
		name(i), i%shards, byte(i>>16), byte(i>>8), byte(i), strings.Repeat(name(i)+" ", 76), serial)
}

// object is a widget as it is checked.
type object struct {
	APIVersion, Kind string
	Metadata         metadata
	Spec             spec
}

type metadata struct {
	Name, UID, ResourceVersion string
	Labels                     map[string]string
	Generation                 int
	ManagedFields              []struct{ Manager string }
}

type spec struct {
	Address, Description, Mode string
	Enabled                    bool
	MTU, Serial                int
	Tags                       []string
	Ports                      []struct {
		Name string
		Port int
	}
}

// verify checks that got is widget(i, serial), with all that Kubernetes adds unless the server is bare.
func (got object) verify(i, serial int, bare bool) error {
	var want object
	if err := json.Unmarshal(widget(i, serial), &want); err != nil {
		return err
	}
	if !bare {
		m := got.Metadata
		if m.UID == "" || m.ResourceVersion == "" || len(m.ManagedFields) == 0 {
			return fmt.Errorf("widget %s lacks its uid, resourceVersion or managedFields: %+v", name(i), m)
		}
		want.Metadata.UID, want.Metadata.ResourceVersion, want.Metadata.ManagedFields = m.UID, m.ResourceVersion, m.ManagedFields
		want.Metadata.Generation, want.Spec.Mode = serial+1, "auto"
	}
	if !reflect.DeepEqual(got, want) {
		return fmt.Errorf("widget %s is wrong:\n got %+v\nwant %+v", name(i), got, want)
	}
	return nil
}
