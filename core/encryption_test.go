package core_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/etcdtest"
)

// vault is a place where servers store things, and which a test can search.
type vault struct {
	*testing.T
	cfg  core.Config
	etcd etcdtest.Cluster // nil on bbolt
}

func newVault(t *testing.T, onEtcd bool) *vault {
	t.Parallel()
	v := &vault{T: t, cfg: core.Config{DataDir: t.TempDir()}}
	if onEtcd {
		v.etcd = etcdtest.Start(t, 1, "--heartbeat-interval=10", "--election-timeout=100")
		v.cfg.Etcd.Servers = v.etcd.URLs()
	}
	return v
}

func inEachVault(t *testing.T, test func(*vault)) {
	t.Parallel()
	for name, onEtcd := range map[string]bool{"bbolt": false, "etcd": true} {
		t.Run(name, func(t *testing.T) { test(newVault(t, onEtcd)) })
	}
}

func (v *vault) ok(_ any, err error) {
	v.Helper()
	if err != nil {
		v.Fatal(err)
	}
}

func (v *vault) start() *coretest.Server { return coretest.StartConfig(v.T, v.cfg) }

func (v *vault) keyFile() string { return filepath.Join(v.cfg.DataDir, "pki", "encryption.key") }

// replica starts a server with a copy of the first one's keys, as spoil leaves them.
func (v *vault) replica(spoil func(keyFile string)) *coretest.Server {
	other := &vault{T: v.T, cfg: v.cfg}
	other.cfg.DataDir = v.TempDir()
	v.ok(nil, os.CopyFS(filepath.Dir(other.keyFile()), os.DirFS(filepath.Dir(v.keyFile()))))
	spoil(other.keyFile())
	return other.start()
}

// holds searches the store's file, or every revision of etcd, for text, plain or in base64.
func (v *vault) holds(text string) bool {
	v.Helper()
	var all []byte
	if v.etcd == nil {
		var err error
		all, err = os.ReadFile(filepath.Join(v.cfg.DataDir, "store.db"))
		v.ok(nil, err)
	}
	for revision := int64(0); v.etcd != nil && revision != 1; revision-- {
		reply, err := pb.NewKVClient(v.etcd[0].Conn).Range(v.Context(), &pb.RangeRequest{Key: []byte("/"), RangeEnd: []byte("0"), Revision: revision})
		if err != nil && strings.Contains(err.Error(), "compacted") {
			break
		}
		v.ok(nil, err)
		for _, kv := range reply.Kvs {
			all = append(append(all, kv.Key...), kv.Value...)
		}
		if revision == 0 {
			revision = reply.Header.Revision
		}
	}
	return contains(all, text)
}

func contains(all []byte, text string) bool {
	return bytes.Contains(all, []byte(text)) || bytes.Contains(all, []byte(base64.StdEncoding.EncodeToString([]byte(text[:len(text)/3*3]))))
}

func secretsOf(s *coretest.Server) installers.ResourceClient[corev1.Secret] {
	return installers.ClientFor[corev1.Secret](s.Client(), "v1", "secrets").In("default")
}

func (v *vault) setSecret(s *coretest.Server, name, text string) *corev1.Secret {
	v.Helper()
	secret, err := secretsOf(s).Apply(v.Context(), "test", &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"note": text}, Labels: map[string]string{"app": "in-plain-view"}},
		Data:       map[string][]byte{"password": []byte(text)},
	})
	v.ok(nil, err)
	return secret
}

func (v *vault) wantSecret(s *coretest.Server, name, text string) {
	v.Helper()
	if secret, err := secretsOf(s).Get(v.Context(), name); err != nil || string(secret.Data["password"]) != text {
		v.Fatalf("Secret %s = %v, %v; want %q", name, secret, err, text)
	}
}

func (v *vault) wantReady(s *coretest.Server, want bool) {
	v.Helper()
	if err := s.Client().Call(v.Context(), http.MethodGet, "/readyz/encryption", nil, nil); (err == nil) != want || apierrors.IsNotFound(err) {
		v.Fatalf("/readyz/encryption gives %v, want ready: %v", err, want)
	}
}

func (v *vault) rotate(s *coretest.Server, how core.RotateOptions) {
	v.Helper()
	v.ok(core.NewAdmin(s.DataDir).RotateEncryptionKeys(v.Context(), how))
}

func TestEncryption_LeavesNoSecretsTextInTheStore(t *testing.T) {
	inEachVault(t, func(v *vault) {
		s := v.start()
		v.setSecret(s, "kept", "hunter2-first")
		updated := v.setSecret(s, "kept", "hunter2-second")
		if again := v.setSecret(s, "kept", "hunter2-second"); again.ResourceVersion != updated.ResourceVersion {
			v.Error("a write that changes nothing was stored")
		}
		v.setSecret(s, "deleted", "hunter2-third")
		v.ok(nil, secretsOf(s).Delete(v.Context(), "deleted"))
		s.Close()
		if v.holds("hunter2") || !v.holds("in-plain-view") {
			v.Errorf("the store holds the text: %v, and the label: %v", v.holds("hunter2"), v.holds("in-plain-view"))
		}
		for _, member := range v.etcd {
			for _, pattern := range []string{"member/wal/*.wal", "member/snap/db"} {
				files, err := filepath.Glob(filepath.Join(member.DataDir, pattern))
				if len(files) != 1 {
					v.Fatalf("etcd's %s: %v, %v", pattern, files, err)
				}
				data, err := os.ReadFile(files[0])
				if v.ok(nil, err); contains(data, "hunter2") {
					v.Errorf("%s holds the text", files[0])
				}
			}
		}
		v.wantSecret(v.start(), "kept", "hunter2-second")
	})
}

func TestEncryption_CatchesUpWithADefinitionThatAsksLate(t *testing.T) {
	inEachVault(t, func(v *vault) {
		s, ctx := v.start(), v.Context()
		definitions := installers.ClientFor[unstructured.Unstructured](s.Client(), "apiextensions.k8s.io/v1", "customresourcedefinitions")
		radios := installers.ClientFor[unstructured.Unstructured](s.Client(), "net.test/v1", "radios")
		parse := func(text string) *unstructured.Unstructured {
			obj := &unstructured.Unstructured{}
			v.ok(nil, obj.UnmarshalJSON([]byte(text)))
			return obj
		}
		v.ok(definitions.Create(ctx, parse(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
			"metadata": {"name": "radios.net.test"},
			"spec": {"group": "net.test", "scope": "Cluster", "names": {"kind": "Radio", "plural": "radios"}, "versions": [{
				"name": "v1", "served": true, "storage": true,
				"schema": {"openAPIV3Schema": {"type": "object", "properties": {"key": {"type": "string"}}}}}]}}`)))
		for _, name := range []string{"kept", "deleted"} {
			v.ok(radios.Create(ctx, parse(`{"apiVersion": "net.test/v1", "kind": "Radio", "metadata": {"name": "`+name+`"}, "key": "hunter2"}`)))
		}
		v.ok(nil, radios.Delete(ctx, "deleted"))
		if !v.holds("hunter2") {
			v.Fatal("the text is not there to begin with")
		}

		ask := func(value string) (any, error) {
			return definitions.Patch(ctx, "radios.net.test", types.MergePatchType, []byte(`{"metadata": {"annotations": {"outrigger.io/encrypted": "`+value+`"}}}`))
		}
		if _, err := ask("yes"); !apierrors.IsInvalid(err) {
			v.Errorf(`the value "yes" gives %v, want a 422`, err)
		}
		v.ok(ask("true"))
		coretest.Eventually(v.T, func() error {
			if v.holds("hunter2") {
				return errors.New("the store still holds the text")
			}
			return nil
		})
		if radio, err := radios.Get(ctx, "kept"); err != nil || radio.Object["key"] != "hunter2" {
			v.Errorf("Get = %v, %v", radio, err)
		}
	})
}

// transcript is a log that a test can read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *transcript) count(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), text)
}

func TestEncryption_MistakesNothingForGoneWithoutItsKeyFile(t *testing.T) {
	v, ctx := newVault(t, false), t.Context()
	v.cfg.Encryption.KeyFile = filepath.Join(t.TempDir(), "elsewhere")
	s := v.start()
	owner := v.setSecret(s, "owner", "hunter2")
	s.Close()
	v.ok(nil, os.Remove(v.cfg.Encryption.KeyFile))

	var log transcript
	v.cfg.Logger = slog.New(slog.NewTextHandler(io.MultiWriter(&log, t.Output()), nil))
	s = v.start()
	v.wantReady(s, false)
	_, err := secretsOf(s).Get(ctx, "owner")
	if !apierrors.IsServiceUnavailable(err) || !strings.Contains(err.Error(), "secrets/default/owner") || !strings.Contains(err.Error(), "elsewhere is missing") {
		t.Errorf("Get = %v, want a 503 that names the record and the file", err)
	}
	if n := log.count(`level=ERROR msg="the encrypted part`); n != 1 {
		t.Errorf("the log says so %d times", n)
	}

	maps := installers.ClientFor[corev1.ConfigMap](s.Client(), "v1", "configmaps").In("default")
	for name, secret := range map[string]string{"of-unreadable": "owner", "of-absent": "absent"} {
		owners := []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: secret, UID: owner.UID}}
		v.ok(maps.Create(ctx, &corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: owners},
		}))
	}
	coretest.WaitGone(t, maps, "of-absent")
	v.rotate(s, core.RotateOptions{AbandonLostKeys: true})
	v.wantReady(s, true)
	v.ok(maps.Get(ctx, "of-unreadable"))

	v.ok(nil, secretsOf(s).Delete(ctx, "owner"))
	coretest.WaitGone(t, maps, "of-unreadable")
	v.setSecret(s, "owner", "anew")
	v.wantSecret(s, "owner", "anew")
}

func TestEncryption_RotatesWhileReplicasServe(t *testing.T) {
	v := newVault(t, true)
	first := v.start()
	second := v.replica(func(string) {})
	for i := range 20 {
		v.setSecret(first, fmt.Sprint("s", i), "hunter2")
	}
	done := make(chan error, 1)
	go func() {
		_, err := core.NewAdmin(first.DataDir).RotateEncryptionKeys(context.WithoutCancel(t.Context()), core.RotateOptions{})
		done <- err
	}()
	for i := 0; i == 0 || len(done) == 0; i++ {
		v.setSecret(second, "busy", fmt.Sprint(i))
		v.wantSecret(first, "busy", fmt.Sprint(i))
		v.wantSecret(second, fmt.Sprint("s", i%20), "hunter2")
	}
	v.ok(nil, <-done)
	keys, err := core.NewAdmin(second.DataDir).EncryptionKeys(t.Context())
	if err != nil || len(keys) != 1 || keys[0].ID != 2 || keys[0].Records < 21 {
		t.Errorf("Keys = %+v, %v; want only the second, with every Secret", keys, err)
	}
	if _, err := core.NewAdmin(first.DataDir).RotateEncryptionKeys(t.Context(), core.RotateOptions{RenewKeyFile: true}); err == nil {
		t.Error("one replica has renewed its key file alone")
	}
}

func TestEncryption_AReplicaWithTheWrongKeyFileIsNotReady(t *testing.T) {
	v := newVault(t, true)
	first := v.start()
	var spoilt string
	second := v.replica(func(keyFile string) {
		spoilt = keyFile
		v.ok(nil, os.WriteFile(keyFile, base64.StdEncoding.AppendEncode(nil, slices.Repeat([]byte{1}, 32)), 0o600))
	})
	v.wantReady(second, false)
	v.wantReady(first, true)
	v.setSecret(first, "a", "hunter2")

	right, err := os.ReadFile(v.keyFile())
	v.ok(nil, errors.Join(err, os.WriteFile(spoilt, right, 0o600)))
	v.wantReady(second, true)
	v.wantSecret(second, "a", "hunter2")
}

func TestEncryption_OutlastsMigrationWhichNeedsNoKey(t *testing.T) {
	shared := newVault(t, true)
	local := &vault{T: t, cfg: core.Config{DataDir: shared.cfg.DataDir}}
	s := local.start()
	local.setSecret(s, "a", "hunter2")
	s.Close()
	for _, step := range []struct {
		to    core.Engine
		vault *vault
	}{{core.EngineEtcd, shared}, {core.EngineBbolt, local}} {
		v := step.vault
		v.ok(nil, os.Rename(v.keyFile(), v.keyFile()+".away"))
		v.ok(nil, core.Migrate(t.Context(), v.cfg.DataDir, core.MigrateOptions{To: step.to, Etcd: shared.cfg.Etcd}))
		v.ok(nil, os.Rename(v.keyFile()+".away", v.keyFile()))
		if v.holds("hunter2") || !v.holds("in-plain-view") {
			t.Errorf("on %s, the Secret is readable or missing", step.to)
		}
		s := v.start()
		v.wantSecret(s, "a", "hunter2")
		s.Close()
		v.ok(nil, os.Remove(filepath.Join(v.cfg.DataDir, "store.db")))
	}
}
