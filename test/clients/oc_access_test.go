package clients

import (
	"os"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestOC_UsersSeeWhatTheyAreGiven(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	admin := m.admin()
	m.stranger().login("alice", "wrong").Refuses("Login failed")
	alice, bob := m.login("alice"), m.login("bob")
	alice.oc("whoami").Is("alice")
	alice.oc("get", "user", "~").Says(`alice +\S+ +htpasswd:alice`)

	alice.oc("new-project", "lab", "--display-name", "The Lab").Says(`Now using project "lab"`)
	alice.oc("projects").Says(`one project.*The Lab \(lab\)`)
	alice.oc("describe", "project", "lab").Says(`openshift.io/requester=alice.*Display Name:\s+The Lab`)
	bob.oc("projects").Says("not a member of any projects")
	bob.oc("new-project", "lab").Refuses("already exists")
	bob.oc("project", "lab").Refuses("not a member of project")
	bob.oc("get", "secrets", "-n", "lab").Refuses("Forbidden")
	bob.oc("adm", "policy", "who-can", "get", "secrets", "-n", "lab").Refuses("Forbidden")
	bob.oc("policy", "add-role-to-user", "admin", "bob", "-n", "lab").Refuses("Forbidden")

	bob.oc("new-project", "shop").OK()
	watch := harness.Background(t, bob.command("get", "projects", "--watch", "--output-watch-events"))
	watch.AwaitOutput(t, `ADDED +shop`)
	alice.oc("policy", "add-role-to-user", "view", "bob").Says(`view added: "bob"`)
	watch.AwaitOutput(t, `ADDED +lab +The Lab +Active`)
	bob.oc("project", "lab").Says(`Now using project "lab"`)
	alice.oc("adm", "policy", "who-can", "get", "projects").Says(`Users: +alice\s+bob\s+Groups: +system:masters`)
	alice.oc("policy", "add-role-to-user", "cluster-admin", "bob").Refuses("not currently held")
	alice.oc("get", "rolebindings.authorization.openshift.io", "view").Says(`view +/view +bob`)
	alice.oc("policy", "remove-user", "bob").OK()
	watch.AwaitOutput(t, `DELETED +lab`)

	bob.oc("adm", "groups", "new", "ops", "bob").Refuses("Forbidden")
	admin.oc("adm", "groups", "new", "ops").OK()
	alice.oc("policy", "add-role-to-group", "edit", "ops").OK()
	admin.oc("adm", "groups", "add-users", "ops", "bob").OK()
	bob.oc("auth", "can-i", "get", "secrets", "-n", "lab").Is("yes")
	admin.oc("adm", "groups", "remove-users", "ops", "bob").OK()
	bob.oc("projects", "-q").Is("shop")

	token := strings.TrimSpace(alice.oc("whoami", "-t").OK())
	bobs := strings.TrimSpace(admin.oc("get", "oauthaccesstokens", "--field-selector", "userName=bob", "-o", "name").OK())
	alice.oc("delete", bobs).Refuses("another user's token")
	alice.oc("delete", "project", "lab").Says("deleted")
	alice.oc("logout").Says(`Logged "alice" out`)
	alice.oc("whoami", "--token", token).Refuses("Unauthorized")
	if strings.Contains(m.Output(), strings.TrimPrefix(token, "sha256~")) {
		t.Error("the server's log holds a token")
	}
}

func TestOC_AnAdministratorDecidesWhoGetsIn(t *testing.T) {
	t.Parallel()
	file := harness.File(t, "users", htpasswd)
	m := startMaster(t, "--htpasswd-file", file, "--project-request-template", "default/project-request", "--project-request-message", "Ring the bridge.")
	admin := m.admin()

	admin.oc("create", "user", "captain", "--full-name", "The Captain").OK()
	admin.oc("create", "identity", "htpasswd:carol").OK()
	m.stranger().login("carol", password).Refuses("mapped to no user")
	admin.oc("create", "useridentitymapping", "htpasswd:carol", "captain").OK()
	captain := m.login("carol")
	captain.oc("whoami").Is("captain")

	starter := admin.oc("adm", "create-bootstrap-project-template", "-o", "yaml").OK()
	admin.oc("create", "-n", "default", "-f", harness.File(t, "template.yaml", starter)).OK()
	captain.oc("new-project", "deck").OK()
	captain.oc("auth", "can-i", "create", "rolebindings").Is("yes")

	admin.oc("adm", "policy", "remove-cluster-role-from-group", "self-provisioner", "system:authenticated:oauth").OK()
	captain.oc("new-project", "hold").Refuses("Ring the bridge")
	admin.oc("adm", "new-project", "hold", "--admin", "captain").OK()
	captain.oc("projects", "-q").Is("deck hold")

	renamed := "\ufeff" + strings.NewReplacer("alice", " dave ", "\n", "\r\n\r\n").Replace(htpasswd)
	if err := os.WriteFile(file, []byte(renamed), 0o600); err != nil {
		t.Fatal(err)
	}
	m.stranger().login("alice", password).Refuses("Login failed")
	m.stranger().login("dave", password).Says("Login successful.*don't have any projects")
}
