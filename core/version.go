package core

import (
	"runtime"
	"runtime/debug"

	"k8s.io/apimachinery/pkg/version"
)

// release is Outrigger's own version.
const release = "0.1.0"

// Version returns what /version reports: the Kubernetes release whose behaviour
// the server has, and Outrigger's own after the plus sign.
func Version() version.Info {
	info := version.Info{
		Major: "1", Minor: "34", EmulationMajor: "1", EmulationMinor: "34",
		GitVersion: "v1.34.0+outrigger." + release,
		GoVersion:  runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return info
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			info.GitCommit = setting.Value
		case "vcs.time":
			info.BuildDate = setting.Value
		case "vcs.modified":
			info.GitTreeState = map[string]string{"true": "dirty", "false": "clean"}[setting.Value]
		}
	}
	return info
}
