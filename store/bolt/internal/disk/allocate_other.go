//go:build !linux

package disk

import "os"

func allocate(*os.File, int64, int64) (supported bool, _ error) { return false, nil }
