package installers_test

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

func ExampleRoute() {
	install := installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		namespaces := installers.ClientFor[corev1.Namespace](c.Client.AsCaller(), "v1", "namespaces")
		home := func(w http.ResponseWriter, r *http.Request) {
			found, err := namespaces.Get(r.Context(), "default") // with the caller's rights
			if err != nil {
				request.Fail(w, err)
				return
			}
			_ = json.NewEncoder(w).Encode(found.Status)
		}
		c.Routes = append(c.Routes, installers.Route{Path: "/home", Handler: http.HandlerFunc(home)})
		return []string{"the default namespace's state at /home"}, nil
	})
	ctx, api, stop := serve(install)
	defer stop()

	var status corev1.NamespaceStatus
	check(api.Call(ctx, http.MethodGet, "/home", nil, &status))
	fmt.Println(status.Phase)
	// Output: Active
}

func ExampleAdmission() {
	ctx, api, stop := serve(installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.Admission = append(c.Admission, installers.Admission{
			Name:      "keep",
			Resources: []schema.GroupResource{{Resource: "configmaps"}},
			Validate: func(_ context.Context, change *installers.Change) error {
				if change.Operation == installers.Delete && change.Old.GetLabels()["keep"] == "true" {
					return errors.New("remove its label keep first")
				}
				return nil
			},
		})
		return nil, nil
	}))
	defer stop()

	client := installers.ClientFor[corev1.ConfigMap](api, "v1", "configmaps").In("default")
	must(client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "site", Labels: map[string]string{"keep": "true"}}}))
	fmt.Println(client.Delete(ctx, "site"))
	// Output: configmaps "site" is forbidden: admission hook "keep" denied the request: remove its label keep first
}

func ExampleAuthenticator() {
	secret := []byte("panel_kX3vQ9")
	ctx, api, stop := serve(installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.Authenticators = append(c.Authenticators, installers.Authenticator{
			TokenPrefix: "panel_",
			Authenticate: func(_ context.Context, token string) (*request.User, error) {
				if subtle.ConstantTimeCompare([]byte(token), secret) != 1 {
					return nil, nil // 401
				}
				return &request.User{Name: "front-panel", Groups: []string{"operators"}}, nil
			},
		})
		return nil, nil
	}))
	defer stop()

	reviews := installers.ClientFor[authenticationv1.TokenReview](api, "authentication.k8s.io/v1", "tokenreviews")
	for _, token := range []string{"panel_kX3vQ9", "panel_guess"} {
		review := must(reviews.Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}))
		fmt.Printf("%v %q\n", review.Status.Authenticated, review.Status.User.Username)
	}
	// Output:
	// true "front-panel"
	// false ""
}

func ExampleTask() {
	fans := installers.Kind[Fan, FanStatus]{APIVersion: "case.example.com/v1"}
	display := make(chan string, 1)
	ctx, api, stop := serve(fans, installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.Tasks = append(c.Tasks, installers.Task{Name: "display", Run: func(ctx context.Context) error {
			return fans.Client(c.Client).Watch(ctx, func(change watch.EventType, f *fan) error {
				c.Log.Info("fan changed", "name", f.Name, "change", change)
				display <- f.Name + " is " + f.Spec.Mode
				return nil
			})
		}})
		return nil, nil
	}))
	defer stop()

	must(fans.Client(api).Create(ctx, &fan{ObjectMeta: named("cpu")}))
	fmt.Println(<-display)
	// Output: cpu is auto
}

func ExampleClientFor() {
	ctx, api, stop := serve()
	defer stop()

	for name, zone := range map[string]string{"pier": "north", "quay": "south"} {
		site := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default", Labels: map[string]string{"zone": zone}}}
		must(installers.ClientFor[corev1.ConfigMap](api, "v1", "configmaps").Apply(ctx, "example", site))
	}

	sites := installers.ClientFor[corev1.ConfigMap](api, "v1", "configmaps").In("default")
	for site, err := range sites.MatchingLabels("zone=north").List(ctx) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(site.Name)
	}
	// Output: pier
}
