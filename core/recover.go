package core

import "errors"

// ErrRestart is in the error of a Run that has ended because the store's file is
// damaged, if the server is set to recover. Close it, and New does the recovery.
var ErrRestart = errors.New("starting again, to recover")
