package core_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/core/internal/history"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

func (c caller) history(path string) (h history.History) {
	c.t.Helper()
	body := c.send(http.StatusOK, http.MethodGet, path, "")
	defer body.Close()
	noError(c.t, json.NewDecoder(body).Decode(&h))
	return h
}

// wantHistory takes each version as revision:author:operation.
func (c caller) wantHistory(path, want string) history.History {
	c.t.Helper()
	h := c.history(path)
	var got []string
	for _, v := range h.Versions {
		got = append(got, fmt.Sprint(v.Revision, ":", v.Author, ":", v.Operation))
	}
	if strings.Join(got, " ") != want {
		c.t.Errorf("%s has %q, want %q", path, got, want)
	}
	return h
}

func (c caller) does(want int, method, path, body string) {
	c.t.Helper()
	c.send(want, method, path, body).Close()
}

func TestHistory_IsForThoseWhoMayGetTheObject(t *testing.T) {
	const maps, named = namespacesPath + "/shop/configmaps", namespacesPath + "/shop/configmaps/till?history=true"
	tokens := tempFile(t, "root,root,1,system:masters\nnamed,named,2\nviewer,viewer,3\nstranger,stranger,4\n")
	onEachStore(t, core.Config{TokenAuthFile: tokens}, func(t *testing.T, a, b *coretest.Server) {
		root, byName, viewer := bearer(t, a, "root"), bearer(t, b, "named"), bearer(t, b, "viewer")
		post(t, a, namespacesPath, `{"metadata":{"name":"shop"}}`, nil)
		for user, names := range map[string]string{"named": `["till"]`, "viewer": `[]`} {
			post(t, a, rbacPath+"clusterroles", fmt.Sprintf(
				`{"metadata":{"name":%q},"rules":[{"verbs":["get"],"apiGroups":[""],"resources":["configmaps"],"resourceNames":%s}]}`, user, names), nil)
			bind(t, a, user, "User", user)
		}
		root.does(http.StatusCreated, http.MethodPost, maps, `{"metadata":{"name":"till"}}`)
		root.does(http.StatusOK, http.MethodPut, maps+"/till", `{"metadata":{"name":"till"},"data":{"k":"v"}}`)
		first := byName.wantHistory(named, "2:root:Update 1:root:Create").UID
		byName.gets(http.StatusForbidden, maps+"/other?history=true")
		bearer(t, b, "stranger").gets(http.StatusForbidden, named)

		const whole = "3:root:Delete 2:root:Update 1:root:Create"
		root.does(http.StatusOK, http.MethodDelete, maps+"/till", "")
		byName.gets(http.StatusNotFound, named)
		deleted := viewer.wantHistory(named, whole)

		// Undoing a deletion is a create, and so starts another history.
		root.does(http.StatusCreated, http.MethodPost, maps, string(deleted.Versions[1].Object))
		if h := byName.wantHistory(named, "1:root:Create"); len(h.Earlier) > 0 || string(h.Versions[0].Object) != string(deleted.Versions[1].Object) {
			t.Errorf("a right to the name shows %s, and the earlier objects %v", h.Versions[0].Object, h.Earlier)
		}
		byName.gets(http.StatusNotFound, named+"&uid="+string(first))
		if earlier := viewer.history(named).Earlier; len(earlier) != 1 || earlier[0].UID != first || earlier[0].Author != "root" {
			t.Errorf("the earlier objects are %v, want %s", earlier, first)
		}
		viewer.wantHistory(named+"&uid="+string(first), whole)

		root.does(http.StatusOK, http.MethodDelete, namespacesPath+"/shop", "")
		coretest.Eventually(t, func() error {
			return a.Client().Call(t.Context(), http.MethodPost, namespacesPath, json.RawMessage(`{"metadata":{"name":"shop"}}`), nil)
		})
		viewer.gets(http.StatusNotFound, named)
		root.gets(http.StatusNotFound, named+"&uid="+string(first))
		root.wantHistory(namespacesPath+"/shop?history=true", "1:system:apiserver:Create")
	})
}

func TestHistory_RefusesWhatHasNone(t *testing.T) {
	v := newVault(t, false)
	s := v.start()
	get := func(path string) error { return s.Client().Call(t.Context(), http.MethodGet, path, nil, nil) }
	for path, want := range map[string]string{
		"/api/v1/namespaces/default?history=maybe":                              "true or false",
		"/api/v1/namespaces?history=true":                                       "one object",
		"/api/v1/namespaces?history=true&watch=true":                            "one object",
		"/api/v1/namespaces/default/events/e?history=true":                      "no history of events",
		"/apis/coordination.k8s.io/v1/namespaces/default/leases/l?history=true": "no history of leases",
		"/apis/authentication.k8s.io/v1/tokenreviews/t?history=true":            "no history of tokenreviews",
		"/api/v1/namespaces/default/secrets/absent?history=true":                `"absent" not found`,
		"/api/v1/namespaces/default?history=true&uid=%00":                       `"default" not found`,
		"/api/v1/namespaces/" + strings.Repeat("n", 5000) + "?history=true":     "not found",
	} {
		v.refused(get(path), want)
	}
	v.ok(nil, get("/api/v1/namespaces?history=false"))

	v.setSecret(s, "pin", "one")
	v.setSecret(s, "pin", "two")
	s.Close()
	v.cfg.HistorySize = -1
	s = v.start()
	v.refused(get("/api/v1/namespaces/default?history=true"), "--history-size")
}

// wantPins checks the texts that the Secret pin has had, the newest first.
func (v *vault) wantPins(s *coretest.Server, want string) {
	v.Helper()
	var h history.History
	v.ok(nil, s.Client().Call(v.Context(), http.MethodGet, namespacesPath+"/default/secrets/pin?history=true", nil, &h))
	var got []string
	for _, version := range h.Versions {
		var secret struct{ Data map[string][]byte }
		v.ok(nil, json.Unmarshal(version.Object, &secret))
		got = append(got, strings.TrimPrefix(string(secret.Data["password"]), "hunter"))
	}
	if strings.Join(got, " ") != want {
		v.Errorf("the Secret has had %q, want %q", got, want)
	}
}

func TestHistory_OutlastsARotationAndIsEncrypted(t *testing.T) {
	inEachVault(t, func(v *vault) {
		s := v.start()
		v.setSecret(s, "pin", "hunter1")
		v.setSecret(s, "pin", "hunter2")
		s.Close()
		s = v.start()
		v.setSecret(s, "pin", "hunter3")
		v.rotate(s, core.RotateOptions{})
		v.wantPins(s, "3 2 1")
		// A segment that was merely compressed would be under no key.
		keys, err := core.NewAdmin(s.DataDir).EncryptionKeys(v.Context())
		if err != nil || len(keys) != 1 || keys[0].ID != 2 || keys[0].Records < 2 || v.holds("hunter") {
			v.Errorf("Keys = %+v, %v; the store holds the text: %v", keys, err, v.holds("hunter"))
		}
	})
}

func TestHistory_WaitsForAMissingKeyFile(t *testing.T) {
	v := newVault(t, false)
	s := v.start()
	v.setSecret(s, "pin", "hunter1")
	v.setSecret(s, "pin", "hunter2")
	s.Close()
	v.ok(nil, os.Rename(v.keyFile(), v.keyFile()+".away"))

	const path = namespacesPath + "/default/configmaps/plain"
	s = v.start()
	post(t, s, namespacesPath+"/default/configmaps", `{"metadata":{"name":"plain"}}`, nil)
	v.ok(nil, s.Client().Call(t.Context(), http.MethodDelete, path, nil, nil))
	v.refused(s.Client().Call(t.Context(), http.MethodGet, path+"?history=true", nil, nil), "is missing")
	s.Close()

	v.ok(nil, os.Rename(v.keyFile()+".away", v.keyFile()))
	s = v.start()
	v.wantPins(s, "2 1")
	v.ok(nil, s.Client().Call(t.Context(), http.MethodGet, path+"?history=true", nil, nil))
}

func TestHistory_IsInABackup(t *testing.T) {
	v := newVault(t, false)
	s := v.start()
	v.setSecret(s, "pin", "hunter1")
	v.setSecret(s, "pin", "hunter2")
	archive := v.backup(core.BackupOptions{})
	v.setSecret(s, "pin", "hunter3")
	s.Close()

	v.restore(archive)
	s = v.start()
	v.setSecret(s, "pin", "hunter4")
	v.wantPins(s, "4 2 1")
	s.Close()
	v.ok(nil, core.Compact(t.Context(), v.cfg.DataDir, core.CompactOptions{}))
	v.wantPins(v.start(), "4 2 1")
}

func TestHistory_OutlastsMigration(t *testing.T) {
	shared := newVault(t, true)
	local := &vault{T: t, cfg: core.Config{DataDir: shared.cfg.DataDir}}
	s := local.start()
	local.setSecret(s, "pin", "hunter1")
	local.setSecret(s, "pin", "hunter2")
	s.Close()
	local.ok(nil, core.Migrate(t.Context(), s.DataDir, core.MigrateOptions{To: core.EngineEtcd, Etcd: shared.cfg.Etcd}))
	s = shared.start()
	shared.setSecret(s, "pin", "hunter3")
	s.Close()
	local.ok(nil, os.Remove(local.path("store.db")))
	local.ok(nil, core.Migrate(t.Context(), s.DataDir, core.MigrateOptions{To: core.EngineBbolt, Etcd: shared.cfg.Etcd}))
	local.wantPins(local.start(), "3 2 1")
}

// What a start leaves unsaved would be written minutes later, by a server that is idle.
func TestHistory_HasNothingToSaveAfterAStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := coretest.StartConfig(t, core.Config{HandlerOnly: true, Installers: []installers.APIInstaller{workloads.New(workloads.Config{})}})
		versionAfter := func(wait time.Duration) string {
			time.Sleep(wait)
			var list metav1.List
			noError(t, s.Client().Call(t.Context(), http.MethodGet, namespacesPath, nil, &list))
			return list.ResourceVersion
		}
		if settled, later := versionAfter(10*time.Second), versionAfter(time.Hour); later != settled {
			t.Errorf("the store went from version %s to %s", settled, later)
		}
	})
}
