package bootstrap_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/bootstrap"
)

// The defaults are created just after the start, so this waits for one.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{bootstrap.New(bootstrap.Config{AnonymousWebhooks: true})}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()

	bindings := installers.ClientFor[rbacv1.ClusterRoleBinding](srv.Client(), "rbac.authorization.k8s.io/v1", "clusterrolebindings")
	err = bindings.MatchingFields("metadata.name=system:webhooks-anonymous").Watch(ctx, func(_ watch.EventType, b *rbacv1.ClusterRoleBinding) error {
		fmt.Println(b.Subjects[0].Name, "has the role", b.RoleRef.Name)
		stop()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		log.Panic(err)
	}
	// Output: system:unauthenticated has the role system:webhook
}
