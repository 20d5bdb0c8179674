package object

// Metadata returns an object's own metadata, not a copy, or nil.
func Metadata(obj map[string]any) map[string]any {
	meta, _ := obj["metadata"].(map[string]any)
	return meta
}
