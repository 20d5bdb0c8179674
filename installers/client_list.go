package installers

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const pageSize = "250"

// List yields the objects of one snapshot, fetching them a page at a time. An
// error is the last thing that it yields.
func (r ResourceClient[T]) List(ctx context.Context) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for page, err := range r.pages(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range page.Items {
				if obj, err := r.decode(item, page.itemKind()); !yield(obj, err) || err != nil {
					return
				}
			}
		}
	}
}

type listPage struct {
	Kind     string            `json:"kind"`
	Metadata metav1.ListMeta   `json:"metadata"`
	Items    []json.RawMessage `json:"items"`
}

func (p *listPage) itemKind() string { return strings.TrimSuffix(p.Kind, "List") }

func (r ResourceClient[T]) pages(ctx context.Context) iter.Seq2[*listPage, error] {
	return func(yield func(*listPage, error) bool) {
		query := url.Values{"limit": {pageSize}}
		for {
			var page listPage
			path, err := r.query(query)
			if err == nil {
				err = r.client.Call(ctx, http.MethodGet, path, nil, &page)
			}
			if !yield(&page, err) || err != nil || page.Metadata.Continue == "" {
				return
			}
			query.Set("continue", page.Metadata.Continue)
		}
	}
}

// query returns the collection's path, with the selectors added to query.
func (r ResourceClient[T]) query(query url.Values) (string, error) {
	if r.labels != "" {
		query.Set("labelSelector", r.labels)
	}
	if r.fields != "" {
		query.Set("fieldSelector", r.fields)
	}
	path, err := r.path()
	return path + "?" + query.Encode(), err
}

// decode reads an item. An Unstructured cannot do without its kind, which the
// lists of built-in kinds leave out.
func (r ResourceClient[T]) decode(item []byte, kind string) (*T, error) {
	obj := new(T)
	if err := unmarshal(item, obj); err != nil {
		return nil, fmt.Errorf("decode %s: %w", r.plural, err)
	}
	if u, ok := any(obj).(*unstructured.Unstructured); ok && u.GetKind() == "" {
		u.SetAPIVersion(r.apiVersion)
		u.SetKind(kind)
	}
	return obj, nil
}
