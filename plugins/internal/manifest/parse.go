package manifest

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/outrigger-project/outrigger/internal/textfile"
	"github.com/outrigger-project/outrigger/internal/yamltext"
)

const (
	maxSize = 1 << 20
	// minMemory catches a missing or a mistaken unit, as in 64 or 64m.
	minMemory = 1 << 20
)

// ErrBlank marks a file with nothing in it, which is what a failed save leaves.
var ErrBlank = errors.New("it is empty, and so taken for unfinished; to set nothing, write {} in it or remove it")

// TuningError is a fault in settings or callTimeout, in a file whose pin and
// policy could be read.
type TuningError struct{ error }

// Read reads the file at path, strictly. Its errors name the file and the line.
// With a TuningError, it returns the rest of the file too.
func Read(path string) (Manifest, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return Manifest{}, err
	}
	m, err := Parse(text)
	if err == nil {
		return m, nil
	}
	if !errors.As(err, new(TuningError)) {
		m = Manifest{}
	}
	return m, fmt.Errorf("read %s: %w", path, err)
}

// Parse reads the text of a file, which is YAML or JSON.
func Parse(text []byte) (m Manifest, err error) {
	text = yamltext.FromJSON(text)
	if len(text) > maxSize {
		return m, fmt.Errorf("it is larger than %d MiB; keep bulky data in a file of its own", maxSize>>20)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return m, ErrBlank
	}
	var tuningErr error
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return m, tuningErr
		} else if err != nil {
			return m, cmp.Or(yamltext.Check(text), err)
		}
		root := document.Content[0]
		if isNull(root) {
			continue
		}
		if seen {
			return m, at(root, "a second document begins; keep only one")
		}
		seen = true
		if err := m.fields(&tuningErr).read(root); err != nil {
			return m, err
		}
	}
}

// fields reads on past a fault that can hide no restriction, and leaves the first in tuningErr.
func (m *Manifest) fields(tuningErr *error) mapping {
	tuning := func(read reader) reader {
		return func(n *yaml.Node) error {
			if err := read(n); err != nil && *tuningErr == nil {
				*tuningErr = TuningError{err}
			}
			return nil
		}
	}
	grants := &m.Policy.Grants
	return mapping{
		"sha256":      one(&m.SHA256, checksum),
		"settings":    tuning(asJSON(&m.Settings)),
		"callTimeout": tuning(one(&m.CallTimeout, duration)),
		"user":        one(&m.Policy.User, verbatim),
		"memoryLimit": one(&m.Policy.MemoryLimit, memory),
		"paths": func(n *yaml.Node) error {
			paths := &Paths{}
			m.Policy.Paths = paths
			return mapping{"read": many(&paths.Read, absolute), "write": many(&paths.Write, absolute)}.read(n)
		},
		"grants": mapping{
			"unprotectedRoutes": many(&grants.UnprotectedRoutes, route),
			"authenticators":    each(grants.readAuthenticator),
			"admission":         many(&grants.Admission, groupResource),
		}.read,
	}
}

func (g *Grants) readAuthenticator(n *yaml.Node) error {
	var a Authenticator
	if err := (mapping{"prefix": one(&a.Prefix, verbatim), "systemNames": many(&a.SystemNames, systemName)}).read(n); err != nil {
		return err
	}
	if a.Prefix == "" {
		return at(n, "an authenticator needs a prefix, as in {prefix: acme_}")
	}
	g.Authenticators = append(g.Authenticators, a)
	return nil
}

func verbatim(text string) (string, error) { return text, nil }

func checksum(text string) (string, error) {
	sum, err := hex.DecodeString(text)
	if err != nil || len(sum) != 32 {
		return "", errors.New("is not a SHA-256; give the 64 hex digits that sha256sum prints")
	}
	return hex.EncodeToString(sum), nil
}

func duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("is not a positive duration, such as 30s")
	}
	return d, nil
}

func memory(text string) (int64, error) {
	refusal := errors.New("is not a size of 1Mi or more, such as 256Mi")
	if len(text) > 20 || strings.ContainsAny(text, "eE") { // a huge exponent takes hours to expand
		return 0, refusal
	}
	size, err := resource.ParseQuantity(text)
	if err != nil || size.CmpInt64(minMemory) < 0 || size.CmpInt64(1<<60) > 0 {
		return 0, refusal
	}
	return size.Value(), nil
}

func absolute(text string) (string, error) {
	if !filepath.IsAbs(text) {
		return "", errors.New("is not an absolute path")
	}
	return filepath.Clean(text), nil
}

func route(text string) (string, error) {
	if !strings.HasPrefix(text, "/") || strings.Contains(text, "*") {
		return "", errors.New("is not the path of a route; write it as the plugin declares it, such as /login/")
	}
	return text, nil
}

func systemName(text string) (string, error) {
	if !strings.HasPrefix(text, "system:") || strings.Contains(strings.TrimSuffix(text, "*"), "*") {
		return "", errors.New("must start with system: and may have a * only at its end; other names need no grant")
	}
	return text, nil
}

func groupResource(text string) (schema.GroupResource, error) {
	if text == "*" {
		text = "*.*"
	}
	gr := schema.ParseGroupResource(text)
	resourceOK := gr.Resource == "*" || len(validation.IsDNS1035Label(gr.Resource)) == 0
	groupOK := gr.Group == "*" || gr.Group == "" || len(validation.IsDNS1123Subdomain(gr.Group)) == 0
	if !resourceOK || !groupOK {
		return gr, errors.New(`is not a resource, such as configmaps, widgets.example.com, "*.example.com" or "*"`)
	}
	return gr, nil
}
