package oauth

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// expiry deletes each token or code when its time is up. That only saves room, since
// every use checks the time too.
func expiry[T any](api *installers.Client, k kit.Kind[T], life func(*T) (meta *metav1.ObjectMeta, expiresIn int32)) installers.Observer {
	all := k.Client(api)
	return installers.Observer{Name: k.GVK().Kind + " expiry", Resource: k.GVR(), Changed: func(ctx context.Context, _, name string) error {
		obj, err := all.Get(ctx, name)
		if err != nil {
			return kit.IgnoreNotFound(err)
		}
		meta, expiresIn := life(obj)
		if expiresIn == 0 {
			return nil
		}
		if left := time.Until(meta.CreationTimestamp.Add(credential.Seconds(expiresIn))); left > 0 {
			return installers.ObserveAgain(min(left, credential.Seconds(expiresIn))) // the clock may be far behind
		}
		return kit.IgnoreNotFound(all.Delete(ctx, name))
	}}
}
