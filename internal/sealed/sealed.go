// Package sealed closes a public interface to implementations outside this module,
// so that it can gain methods without breaking anybody.
package sealed

// Interface is embedded by an interface that is closed.
type Interface interface{ sealed() }

// Mark is embedded by the types that implement one.
type Mark struct{}

func (Mark) sealed() {}
