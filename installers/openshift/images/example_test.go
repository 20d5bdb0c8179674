package images_test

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
	"github.com/outrigger-project/outrigger/installers/openshift/images"
)

// A stream is given its place in the default registry.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{images.New(images.Config{DefaultRegistry: "registry.example.com:5000"})}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()

	body := json.RawMessage(`{"apiVersion": "image.openshift.io/v1", "kind": "ImageStream", "metadata": {"name": "web"}}`)
	var stream unstructured.Unstructured
	if err := srv.Client().Call(context.Background(), http.MethodPost, "/apis/image.openshift.io/v1/namespaces/default/imagestreams", body, &stream); err != nil {
		log.Panic(err)
	}
	repository, _, _ := unstructured.NestedString(stream.Object, "status", "dockerImageRepository")
	fmt.Println(repository)
	// Output: registry.example.com:5000/default/web
}
