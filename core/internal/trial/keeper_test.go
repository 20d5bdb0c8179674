package trial_test

import (
	"context"
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

// server is a registry and a keeper on the test's store. The clock is the test's.
type server struct {
	*controllertest.Env
	registry *registry.Registry
	keeper   *trial.Keeper
	stop     func()
}

// start puts any stages behind the lock.
func start(e *controllertest.Env, shared bool, behind ...registry.Stage) *server {
	s := &server{Env: e, registry: registry.New(e.Store, e.Catalog, time.Now)}
	if shared {
		s.registry.Share(e.Store.Version)
	}
	var err error
	noQuotas := func(context.Context, *registry.View, string) error { return nil }
	s.keeper, err = trial.New(e.Context(), trial.Config{Store: e.Store, Registry: s.registry, Recount: noQuotas, Shared: shared, Log: e.Log})
	e.Must(err)
	for _, stage := range behind {
		s.registry.Use(registry.Settle, stage)
	}
	s.stop = e.Start(func(ctx context.Context) error { return controller.Run(ctx, s.keeper.Follow, s.keeper.Run) })
	return s
}

func (s *server) ref() registry.Ref {
	return s.registry.Ref(corev1.Resource("configmaps"), "default", "motd")
}

func (s *server) create(ctx context.Context) error {
	_, err := s.registry.Create(ctx, s.ref(), s.Parse("metadata: {name: motd}"), registry.Options{})
	return err
}

// tryDeletion creates the object, and deletes it on trial.
func (s *server) tryDeletion(within time.Duration) {
	ctx, ref := s.Context(), s.ref()
	s.Must(s.create(ctx))
	set := &trial.Set{Meta: metav1.ObjectMeta{Name: "t", UID: uuid.NewUUID()}, ConfirmWithin: within}
	s.Must(s.registry.Transact(ctx, false, func(v *registry.View) (err error) {
		c := &trial.Change{Ref: ref, Object: trial.Object{
			Reference: changeset.Reference{Namespace: ref.Namespace, Name: ref.Name}, Collection: "configmaps", Outcome: changeset.Deleted,
		}}
		if c.Before, err = v.Get(ctx, ref.Key()); err != nil {
			return err
		}
		if _, err := v.Delete(ctx, ref, metav1.DeleteOptions{}, registry.Options{}); err != nil {
			return err
		}
		_, err = s.keeper.Record(ctx, v, set, []*trial.Change{c})
		return err
	}))
}

func (s *server) set() *trial.Set {
	set, err := s.keeper.Get(s.Context(), "t")
	s.Must(err)
	return set
}

func (s *server) wantPhase(want changeset.Phase) {
	s.Helper()
	if got := s.set().Phase; got != want {
		s.Fatalf("phase = %s, want %s", got, want)
	}
}

func TestKeeper_RevertsAtTheDeadlineAndWritesNothingElse(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		s := start(e, false)
		s.tryDeletion(2 * time.Minute)
		begun := s.set().Version
		e.Pass(2*time.Minute - time.Second)
		if set := s.set(); set.Version != begun || s.keeper.Left(set) != time.Second {
			t.Errorf("version %s with %v left, want %s with a second", set.Version, s.keeper.Left(set), begun)
		}
		e.Pass(time.Second)
		s.wantPhase(changeset.Reverted)
		e.WantIdle(func() {})
	})
}

func TestKeeper_CarriesATrialsAgeToALaterReplica(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		first := start(e, true)
		first.tryDeletion(time.Hour)
		e.Pass(40*time.Minute + 30*time.Second)
		first.stop()
		e.Pass(24 * time.Hour) // no wall clock counts, so neither does the time without a replica

		second := start(e, true)
		e.Pass(19 * time.Minute)
		second.wantPhase(changeset.OnTrial)
		e.Pass(time.Minute)
		second.wantPhase(changeset.Reverted)
	})
}

func TestKeeper_RevertsOnTimeWhenTheReplicaThatBeganHasGone(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		first, second := start(e, true), start(e, true)
		first.tryDeletion(time.Hour)
		e.Pass(90 * time.Second)
		first.stop()
		e.Pass(time.Hour - 91*time.Second)
		second.wantPhase(changeset.OnTrial)
		e.Pass(time.Second)
		second.wantPhase(changeset.Reverted)
	})
}

func TestKeeper_RevertsWhatIsConfirmedTooLate(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		s := start(e, false)
		s.tryDeletion(time.Minute)
		s.stop()
		e.Start(s.keeper.Follow) // without Run, nobody else acts on the deadline
		e.Pass(time.Minute)
		if set, err := s.keeper.Confirm(e.Context(), s.set(), "alice"); err != nil || set.Reason != changeset.ReasonNotConfirmed {
			t.Errorf("Confirm = %+v, %v, want a set that was not confirmed", set, err)
		}
	})
}

// The create has passed the lock, and its own condition, that the name is free, holds again
// when it commits. Only the fence can stop it.
func TestLock_StopsAWriteThatWasUnderWay(t *testing.T) {
	type slow struct{}
	for name, shared := range map[string]bool{"on the same server": false, "on another replica": true} {
		t.Run(name, func(t *testing.T) {
			controllertest.Test(t, func(e *controllertest.Env) {
				resume := make(chan struct{})
				writer := start(e, shared, func(ctx context.Context, _ *registry.Write) error {
					if ctx.Value(slow{}) != nil {
						<-resume
					}
					return nil
				})
				other := writer
				if shared {
					other = start(e, true)
				}
				created := make(chan error)
				go func() { created <- writer.create(context.WithValue(e.Context(), slow{}, true)) }()
				e.Pass(0)
				other.tryDeletion(time.Hour)
				close(resume)
				if err := <-created; !apierrors.HasStatusCause(err, changeset.CauseOnTrial) {
					t.Errorf("create = %v, want it refused for the trial", err)
				}
			})
		})
	}
}

func TestLock_IsGoneWhenATrialIsSeenToHaveEnded(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		first, lagging := start(e, true), start(e, true)
		first.tryDeletion(time.Hour)
		e.Pass(0)
		lagging.stop()
		_, err := first.keeper.Confirm(e.Context(), first.set(), "alice")
		e.Must(err)

		created := make(chan error, 1)
		go func() {
			_, err := lagging.keeper.Get(e.Context(), "t")
			created <- errors.Join(err, lagging.create(e.Context()))
		}()
		e.Pass(time.Second)
		e.Start(lagging.keeper.Follow)
		e.Must(<-created)
	})
}

func TestRevert_ReplacesAnObjectThatHasBeenDamaged(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		s := start(e, false)
		ctx, ref := e.Context(), s.ref()
		e.Must(s.create(ctx))
		set := &trial.Set{Meta: metav1.ObjectMeta{Name: "t"}, ConfirmWithin: time.Minute}
		e.Must(s.registry.Transact(ctx, false, func(v *registry.View) error {
			before, err := v.Get(ctx, ref.Key())
			if err != nil {
				return err
			}
			result, err := v.Replace(ctx, ref, e.Parse("{metadata: {name: motd}, data: {v: soon-to-rot}}"), registry.Options{})
			if err != nil {
				return err
			}
			object := trial.Object{Reference: changeset.Reference{Namespace: "default", Name: "motd"}, Collection: "configmaps", Outcome: changeset.Updated}
			_, err = s.keeper.Record(ctx, v, set, []*trial.Change{{Object: object, Ref: ref, Before: before, After: result.Object}})
			return err
		}))
		e.Damage("soon-to-rot")
		if _, err := s.registry.Get(ctx, ref); !controller.Damaged(err) {
			t.Fatalf("Get = %v, want damage", err)
		}
		e.Pass(time.Minute)
		if obj, err := s.registry.Get(ctx, ref); err != nil || obj.Object["data"] != nil {
			t.Errorf("Get = %v, %v, want the object as it was", obj, err)
		}
	})
}
