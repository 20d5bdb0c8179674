package deployments_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/deployments"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

// A new config is rolled out as a ReplicationController, which an agent can follow.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{
		workloads.New(workloads.Config{}),
		deployments.New(deployments.Config{}),
	}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()

	config := json.RawMessage(`{"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "metadata": {"name": "web"},
		"spec": {"replicas": 2, "template": {
			"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app", "image": "example.com/web:1"}]}}}}`)
	if err := srv.Client().Call(ctx, http.MethodPost, "/apis/apps.openshift.io/v1/namespaces/default/deploymentconfigs", config, nil); err != nil {
		log.Panic(err)
	}

	rollouts := installers.ClientFor[corev1.ReplicationController](srv.Client(), "v1", "replicationcontrollers")
	err = rollouts.Watch(ctx, func(_ watch.EventType, r *corev1.ReplicationController) error {
		if r.Annotations["openshift.io/deployment.phase"] == "Complete" {
			fmt.Println(r.Name, "asks for", *r.Spec.Replicas, "of", r.Spec.Template.Spec.Containers[0].Image)
			stop()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		log.Panic(err)
	}
	// Output: web-1 asks for 2 of example.com/web:1
}
