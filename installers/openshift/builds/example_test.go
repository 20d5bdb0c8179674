package builds_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/builds"
)

// A user starts a build, and an executor takes it to its end.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{builds.New(builds.Config{})}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()
	const api = "/apis/build.openshift.io/v1/namespaces/default/"
	post := func(path, kind, fields string) {
		body := json.RawMessage(`{"apiVersion": "build.openshift.io/v1", "kind": "` + kind + `", ` + fields + `}`)
		var reply unstructured.Unstructured
		if err := srv.Client().Call(context.Background(), http.MethodPost, api+path, body, &reply); err != nil {
			log.Panic(err)
		}
		if phase, isBuild, _ := unstructured.NestedString(reply.Object, "status", "phase"); isBuild {
			fmt.Println(reply.GetName(), "is", phase)
		}
	}

	post("buildconfigs", "BuildConfig", `"metadata": {"name": "firmware"}, "spec": {"strategy": {"type": "Docker"}}`)
	post("buildconfigs/firmware/instantiate", "BuildRequest", `"triggeredBy": [{"message": "A release"}]`)

	post("builds/firmware-1/claim", "BuildClaim", `"executor": "bench"`)
	post("builds/firmware-1/report", "BuildReport", `"executor": "bench", "phase": "Running"`)
	post("builds/firmware-1/report", "BuildReport", `"executor": "bench", "phase": "Complete"`)
	// Output:
	// firmware-1 is New
	// firmware-1 is Pending
	// firmware-1 is Running
	// firmware-1 is Complete
}
