package login

import (
	"context"
	"net/http"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/bootstrap"
	"github.com/outrigger-project/outrigger/installers/openshift/identity"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
	"github.com/outrigger-project/outrigger/installers/openshift/oauth"
)

func TestLogin_NeverOutrunsTheDefaultRoles(t *testing.T) {
	t.Parallel()
	late := installers.APIInstallFunc(func(ctx context.Context, c *installers.Container) ([]string, error) {
		lines, err := bootstrap.New(bootstrap.Config{}).InstallAPI(ctx, c)
		c.Tasks = nil // as if it had not had its turn yet
		return lines, err
	})
	e := env{kittest.Server{Server: coretest.StartConfig(t, core.Config{
		Installers:            []installers.APIInstaller{late, identity.New(identity.Config{}), oauth.New(oauth.Config{})},
		UnprotectedInstallers: []installers.APIInstaller{New(passwords(t))},
	})}, t}
	e.login("ann", "").expect(whoAmI, http.StatusOK, "'name':'ann'")

	// A later login brings back nothing that was deleted, and is not refused if it cannot tell.
	const binding = " /apis/rbac.authorization.k8s.io/v1/clusterrolebindings/self-provisioners"
	e.admin("DELETE"+binding, "", http.StatusOK)
	e.login("bob", "")
	e.admin("PATCH /api/v1/namespaces/openshift-infra/configmaps/bootstrap", "{'data':{'created':'damaged'}}", http.StatusOK)
	e.login("eve", "")
	e.admin("GET"+binding, "", http.StatusNotFound)
}
