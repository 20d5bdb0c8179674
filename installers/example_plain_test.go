package installers_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
)

type Badge struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Holder string   `json:"holder" column:"Holder"`
	Doors  []string `json:"doors,omitempty"`
}

func ExampleVersionFor() {
	ctx, api, stop := serve(installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		v1, err := installers.VersionFor[Badge]("v1")
		v1.Columns = append(v1.Columns, installers.Column{Name: "Doors", Type: "string", Expression: "self.doors.join(',')"})
		badges := installers.Resource{Group: "site.example.com", Kind: "Badge", Plural: "badges", Versions: []installers.Version{v1}}
		badges.Hooks.Default = func(_ context.Context, change *installers.Change) error {
			return installers.EditAs(change.Object, func(b *Badge) error {
				if len(b.Doors) == 0 {
					b.Doors = []string{"front"}
				}
				return nil
			})
		}
		c.Resources = append(c.Resources, badges)
		return nil, err
	}))
	defer stop()

	fmt.Println(must(installers.ClientFor[Badge](api, "site.example.com/v1", "badges").Create(ctx, &Badge{ObjectMeta: named("visitor"), Holder: "anyone"})).Doors)
	// Output: [front]
}

func ExampleObserver() {
	banner := make(chan string, 8)
	ctx, api, stop := serve(installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		notices := installers.ClientFor[corev1.ConfigMap](c.Client, "v1", "configmaps")
		c.Observers = append(c.Observers, installers.Observer{
			Name: "banner", Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), LabelSelector: "banner",
			Changed: func(ctx context.Context, namespace, name string) error {
				notice, err := notices.In(namespace).Get(ctx, name)
				if apierrors.IsNotFound(err) {
					notice, err = &corev1.ConfigMap{}, nil
				}
				if err == nil {
					banner <- notice.Data["text"]
				}
				return err
			},
		})
		return nil, nil
	}))
	defer stop()

	notice := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "today", Labels: map[string]string{"banner": ""}}, Data: map[string]string{"text": "Mind the step"}}
	must(installers.ClientFor[corev1.ConfigMap](api, "v1", "configmaps").In("default").Create(ctx, notice))
	fmt.Println(<-banner)
	// Output: Mind the step
}
