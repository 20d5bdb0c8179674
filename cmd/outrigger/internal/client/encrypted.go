package client

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Encrypted reports whether a plugin's kind is stored encrypted, and so holds secrets.
// One whose description cannot be read counts as such.
func (c *Client) Encrypted(ctx context.Context, kind schema.GroupVersionKind) bool {
	// Kubernetes' own groups have long descriptions, and no such kind but Secret.
	if !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") {
		return false
	}
	if known, asked := c.encrypted[kind]; asked {
		return known
	}
	var document struct {
		Components struct {
			Schemas map[string]struct {
				Kinds     []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
				Encrypted bool                      `json:"x-outrigger-encrypted"`
			} `json:"schemas"`
		} `json:"components"`
	}
	encrypted := true
	if c.Get(ctx, "/openapi/v3/apis/"+kind.GroupVersion().String(), &document) == nil {
		for _, described := range document.Components.Schemas {
			if slices.Contains(described.Kinds, metav1.GroupVersionKind(kind)) {
				encrypted = described.Encrypted
			}
		}
	}
	c.encrypted[kind] = encrypted
	return encrypted
}
