package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/plugins/internal/manifest"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
)

// record is what is kept of a plugin from one run of the server to the next.
type record struct {
	Created     metav1.Time       `json:"created"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Spec        pluginSpec        `json:"spec"`
	// Good is the last release that was installed, if any.
	Good *release `json:"good,omitempty"`
	// Confined says whether the last release was. It outlasts a removal.
	Confined bool `json:"confined,omitempty"`
	// Stopped says that the plugin has failed since Good was served, so Good's
	// policy may be laxer than the last that was asked for.
	Stopped bool `json:"stopped,omitempty"`
}

// release is an executable with its NAME.yaml, and what the two came to serve.
// It does not change once it has a description.
type release struct {
	SHA256      string            `json:"sha256"`
	Manifest    manifest.Manifest `json:"manifest"`
	Description description       `json:"description"`
}

func (r *release) sameFiles(other *release) bool {
	return other != nil && r.SHA256 == other.SHA256 && r.Manifest.Equal(other.Manifest)
}

// description is kept in protobuf's own encoding, which is the one that lasts.
type description struct{ *pb.Description }

func (d description) MarshalJSON() ([]byte, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(d.Description)
	if err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

func (d *description) UnmarshalJSON(text []byte) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return err
	}
	d.Description = &pb.Description{}
	return proto.Unmarshal(data, d.Description)
}

func (p *plugin) recordPath() string { return filepath.Join(string(p.copies), "record.json") }

// readRecord returns the saved record. Without one that it can read, it starts anew.
func (p *plugin) readRecord() record {
	var r record
	data, err := os.ReadFile(p.recordPath())
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err == nil && (r.Good == nil || r.Good.Description.Description != nil) {
		return r
	}
	if !errors.Is(err, fs.ErrNotExist) {
		p.log.Warn("what was remembered of the plugin is damaged, and is forgotten", "file", p.recordPath(), "error", err)
	}
	return record{Created: metav1.Now().Rfc3339Copy()}
}

// writeRecord writes nothing if the file already holds r. The caller holds p.saving.
func (p *plugin) writeRecord(r record) error {
	data, err := json.Marshal(r)
	if err == nil {
		err = os.MkdirAll(string(p.copies), 0o700)
	}
	if err == nil {
		err = atomicfile.Write(p.recordPath(), data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("save the state of plugin %q: %w", p.name, err)
	}
	return nil
}

// remember changes the record, and saves it.
func (p *plugin) remember(change func(*record)) {
	p.saving.Lock()
	defer p.saving.Unlock()
	var r record
	p.update(func() {
		change(&p.record)
		r = p.record
	})
	if err := p.writeRecord(r); err != nil {
		p.log.Warn("the plugin will be described anew at the next start", "error", err)
	}
}
