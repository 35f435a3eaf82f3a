//go:build !linux && !darwin

package files

import "os"

func readAttributes(string) map[string][]byte { return nil }

func setAttributes(*os.File, map[string][]byte) {}
