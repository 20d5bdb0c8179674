package core

import "github.com/outrigger-project/outrigger/core/internal/machine"

// OnSystem returns settings under which a server takes system for its machine.
func OnSystem(system machine.System) TLSConfig { return TLSConfig{system: &system} }
