package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
)

// AwaitReady returns the set once its objects are Ready or its trial is over. The server
// decides that alone, so it outlasts a dead link until a revert should have mended it.
func AwaitReady(ctx context.Context, c *client.Client, set Set) (Set, error) {
	for pause := 25 * time.Millisecond; set.Status.AwaitsReady(); pause = min(2*pause, time.Second) {
		var latest Set
		deadline := time.Now().Add(set.Status.Left())
		err := client.Pause(ctx, pause)
		if err == nil {
			err = c.Persist(ctx, deadline, func(ctx context.Context) error { return c.Get(ctx, path(set.Name), &latest) })
		}
		if apierrors.IsNotFound(err) || err == nil && latest.UID != set.UID {
			err = errors.New("it has been deleted, which reverts a set that is on trial")
		}
		if err != nil {
			return set, &UnknownError{set.Name, err}
		}
		set = latest
	}
	return set, nil
}

// End confirms or reverts a trial, as verb says. Without a name it takes the caller's own.
func End(ctx context.Context, c *client.Client, verb, name string) (set Set, _ error) {
	sent := false
	err := c.Persist(ctx, time.Now(), func(ctx context.Context) (err error) {
		if name == "" {
			if name, err = ownTrial(ctx, c); err != nil {
				return err
			}
		}
		err = c.Do(ctx, http.MethodPost, path(name)+"/"+verb, struct{}{}, &set) // to repeat it is harmless
		sent = sent || client.Uncertain(err)
		return err
	})
	switch {
	case sent && client.Unanswered(err):
		return set, &UnknownError{name, err}
	case apierrors.IsConflict(err):
		_, why, _ := strings.Cut(err.Error(), `": `)
		return set, fmt.Errorf("cannot %s change set %s: %s", verb, name, cmp.Or(why, err.Error()))
	case apierrors.IsNotFound(err) && name != "":
		return set, fmt.Errorf("there is no change set %q that you may see; kubectl get changesets lists them", name)
	}
	return set, err
}

// ownTrial never picks somebody else's, although an administrator sees those too.
func ownTrial(ctx context.Context, c *client.Client) (string, error) {
	review := authenticationv1.SelfSubjectReview{TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview"}}
	if err := c.Do(ctx, http.MethodPost, "/apis/"+review.APIVersion+"/selfsubjectreviews", review, &review); err != nil {
		return "", err
	}
	var own struct {
		Items []Set `json:"items"`
	}
	selector := fields.OneTermEqualSelector("status.author", review.Status.UserInfo.Username)
	if err := c.Get(ctx, collection+"?fieldSelector="+url.QueryEscape(selector.String()), &own); err != nil {
		return "", err
	}
	var open []string
	for _, set := range own.Items {
		if set.Status.Phase == OnTrial {
			open = append(open, set.Name)
		}
	}
	switch {
	case len(open) == 1:
		return open[0], nil
	case len(open) > 1:
		return "", fmt.Errorf("you have %d change sets on trial; name one of %s", len(open), strings.Join(open, ", "))
	case len(own.Items) == 0:
		return "", errors.New("you have no change set on trial; to end somebody else's, name it")
	}
	last := slices.MaxFunc(own.Items, func(a, b Set) int { // by the store's order, since the clock may be wrong
		return cmp.Or(cmp.Compare(len(a.ResourceVersion), len(b.ResourceVersion)), cmp.Compare(a.ResourceVersion, b.ResourceVersion))
	})
	return "", fmt.Errorf("you have no change set on trial; your last, %s, %s", last.Name, last.Status.Summary())
}
