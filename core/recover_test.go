package core_test

import (
	"net/http"
	"os"
	"testing"

	"github.com/outrigger-project/outrigger/core"
)

func TestRecovery_OutlastsARotationOfKeysAndKeepsRevocations(t *testing.T) {
	v := newVault(t, false)
	v.cfg.Store.Recover = core.RecoverAuto
	s, admin := v.start(), core.NewAdmin(v.cfg.DataDir)
	ann, err := admin.AddUser(t.Context(), "ann", []string{"system:masters"})
	v.ok(nil, err)
	v.setSecret(s, "pin", "in the snapshot")
	s.Close()

	s = v.start()
	v.rotate(s, core.RotateOptions{RenewKeyFile: true})
	snapshot := readFile(t, v.path("store.db.snapshot"))
	v.ok(admin.RevokeUser(t.Context(), "ann"))
	v.setSecret(s, "pin", "too late")
	s.Close()
	v.ok(nil, os.WriteFile(v.path("store.db.snapshot"), snapshot, 0o600)) // as after a crash
	v.ok(nil, os.Truncate(v.path("store.db"), 10_000))

	s = v.start()
	v.wantSecret(s, "pin", "in the snapshot")
	withKubeconfig(t, s, ann).gets(http.StatusUnauthorized, namespacesPath)
}
