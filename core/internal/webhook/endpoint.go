package webhook

import (
	"fmt"
	"slices"
	"strings"
)

// Endpoint is a webhook's clientConfig.
type Endpoint struct {
	URL string
	// Service is "namespace/name", if the webhook is named that way and not by
	// URL. Such references are accepted since third-party manifests carry them.
	Service string
	// CABundle holds the roots to trust, as PEM. The default is the system's.
	CABundle []byte
}

// Callable returns nil, or why every call to e fails and what to do about it.
func (e Endpoint) Callable() error {
	switch {
	case e.Service != "":
		return fmt.Errorf("service %q cannot be called, because this server runs no pods; set clientConfig.url instead", e.Service)
	case !strings.HasPrefix(strings.ToLower(e.URL), "https://"):
		return fmt.Errorf("url %q must start with https://", e.URL)
	}
	return nil
}

// ReviewVersion returns the first of a webhook's review versions that the server
// speaks. The two differ only in how strictly replies are checked.
func ReviewVersion(accepted []string) (version string, ok bool) {
	i := slices.IndexFunc(accepted, func(v string) bool { return v == "v1" || v == "v1beta1" })
	if i < 0 {
		return "", false
	}
	return accepted[i], true
}
