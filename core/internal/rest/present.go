package rest

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/table"
)

// presenter writes objects as JSON in one form: as they are, as their metadata,
// or as rows of a table.
type presenter struct {
	form
	printer *table.Printer
	// headed says that the column definitions have been sent, as they are once.
	headed bool
}

func (x *exchange) newPresenter() *presenter {
	p := &presenter{form: x.form}
	if p.as == asTable {
		p.printer = table.New(x.columns)
	}
	return p
}

// appendAlone appends an item as a reply or a watch event holds it.
func (p *presenter) appendAlone(dst []byte, item registry.Item) ([]byte, error) {
	if p.as != asTable {
		return p.appendListed(dst, item)
	}
	obj, err := item.Object()
	if err != nil {
		return nil, err
	}
	return p.appendTable(dst, obj.GetResourceVersion(), p.row(obj))
}

// appendListed appends an item as a list holds it.
func (p *presenter) appendListed(dst []byte, item registry.Item) ([]byte, error) {
	if p.as == "" && p.alias.spelt == "" {
		return item.AppendJSON(dst)
	}
	obj, err := item.Object()
	if err != nil {
		return nil, err
	}
	if p.as == "" {
		return object.Append(dst, p.alias.outward(obj.Object))
	}
	if p.as == asTable {
		return object.Append(dst, p.row(obj))
	}
	return object.Append(dst, p.metadataOf(obj))
}

func (p *presenter) appendTable(dst []byte, resourceVersion string, rows ...any) ([]byte, error) {
	content := p.tableHead()
	content["metadata"], content["rows"] = map[string]any{"resourceVersion": resourceVersion}, rows
	return object.Append(dst, content)
}

func (p *presenter) tableHead() map[string]any {
	head := map[string]any{"apiVersion": p.asVersion, "kind": asTable, "columnDefinitions": nil}
	if !p.headed {
		head["columnDefinitions"], p.headed = p.printer.Columns, true
	}
	return head
}

func (p *presenter) row(obj *unstructured.Unstructured) map[string]any {
	row := map[string]any{"cells": p.printer.Cells(obj), "object": nil}
	switch p.include {
	case metav1.IncludeNone:
	case metav1.IncludeObject:
		row["object"] = p.alias.outward(obj.Object)
	default:
		row["object"] = p.metadataOf(obj)
	}
	return row
}

func (p *presenter) metadataOf(obj *unstructured.Unstructured) map[string]any {
	return map[string]any{"apiVersion": p.asVersion, "kind": asMetadata, "metadata": obj.Object["metadata"]}
}

func appendMarshaled[T any](dst []byte, value T) ([]byte, error) {
	text, err := json.Marshal(value)
	return append(dst, text...), err
}
