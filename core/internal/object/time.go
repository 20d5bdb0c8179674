package object

import "time"

// IsTimestamp reports whether text is a time since 1970 as Kubernetes writes it: in
// UTC and whole seconds. Such times sort as text.
func IsTimestamp(text string) bool {
	_, err := time.Parse(time.RFC3339, text)
	return err == nil && len(text) == len("2006-01-02T15:04:05Z") && text >= "1970"
}
