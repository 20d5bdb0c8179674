package legacy_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/legacy"
	"github.com/outrigger-project/outrigger/installers/openshift/routes"
)

// An old script finds another area's resources under the prefix that is left on.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{
		routes.New(routes.Config{}),
		legacy.New(legacy.Config{DisableOSAPI: true}),
	}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()

	for _, prefix := range []string{"/apis/route.openshift.io/v1", "/oapi/v1", "/osapi/v1beta3"} {
		var list metav1.TypeMeta
		switch err := srv.Client().Call(context.Background(), http.MethodGet, prefix+"/namespaces/default/routes", nil, &list); {
		case apierrors.IsNotFound(err):
			fmt.Println(prefix, "is not served")
		case err != nil:
			log.Panic(err)
		default:
			fmt.Println(prefix, "has a", list.Kind, "of", list.APIVersion)
		}
	}
	// Output:
	// /apis/route.openshift.io/v1 has a RouteList of route.openshift.io/v1
	// /oapi/v1 has a RouteList of v1
	// /osapi/v1beta3 is not served
}
