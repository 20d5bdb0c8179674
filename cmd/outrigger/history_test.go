package main

import (
	"net/http"
	"regexp"
	"testing"
)

func TestHistory_ShowsVersionsThatUndoRestores(t *testing.T) {
	a := newAppliance(t)
	a.apply("", configMap("a", "k: one"))
	a.expect(1, "undo cm a", "has not changed since it was created")
	a.as("ann", "patch").apply("", configMap("a", "k: two"))
	a.apply("", configMap("a", "k: two, l: three"))
	a.expect(0, "history ConfigMap a", `^ConfigMap "default/a", uid \S+

revision 3: updated by admin at \S+
    data:
      k: two
  \+   l: three

revision 2: updated by ann at \S+
    data:
  -   k: one
  \+   k: two

revision 1: created by admin at \S+
  \+ data:
  \+   k: one
$`)
	a.expect(0, "undo cm/a --dry-run", `^ConfigMap "default/a" would be restored to revision 2\n.*-   l: three\n$`)
	a.as("bob", "get").expect(1, "undo cm a", `"bob" cannot update`)
	a.expect(1, "undo cm a --to-revision 9", "give one of 3, 2, 1")
	a.expect(0, "undo cm a --to-revision 1", `restored to revision 1\n`)
	a.expect(0, "undo cm a", `restored to revision 3\n`)
	a.expect(0, "undo cm a --to-revision 1 --confirm-within 1h", `restored to revision 1\n.*is on trial`)
	a.expect(1, "undo cm a", "on trial in change set")
	a.expect(0, "revert", "was reverted")
	a.expect(0, "history cm a", `uid \S+\n\nrevision 7: [^\n]*\n    data:\n  -   k: one\n  \+   k: two\n  \+   l: three\n\n`)

	a.expect(1, "history cm b", "not found")
	a.expect(1, "history cm", "NAME is missing")
	a.expect(1, "history cms a", `no kind "cms"`)
}

func TestUndo_BringsBackWhatWasDeleted(t *testing.T) {
	a := newAppliance(t)
	a.apply("", configMap("owner", ""))
	uid := func(output string) string { return regexp.MustCompile(`uid (\S+)`).FindStringSubmatch(output)[1] }
	owner := uid(a.expect(0, "history cm owner", ""))
	a.apply("", configMap("a, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: '"+owner+"'}]", "k: v"))
	a.expect(0, "apply --delete cm/a", "")
	a.expect(0, "apply --delete cm/owner", "")
	first := uid(a.expect(0, "history cm a", "revision 2: deleted by admin"))

	a.expect(0, "undo cm a", `^Warning: its owner ConfigMap "owner" is gone[^\n]*\nConfigMap "default/a" created anew from revision 1\n  \+ data:\n  \+   k: v\n$`)
	a.expect(0, "history cm a", "revision 1: created.*see --uid "+first)
	a.expect(0, "history cm a --uid "+first, "revision 2: deleted")
	a.expect(1, "undo cm a --uid "+first, "now belongs to another object")
}

func TestUndo_GivesWayToAChangeButNotToBookkeeping(t *testing.T) {
	a := newAppliance(t)
	a.apply("", configMap("a", "k: one"))
	a.apply("", configMap("a", "k: two"))
	racedBy := func(manager, data string) appliance {
		path, raced := a.file("race.yaml", configMap("a", data)), false
		return a.over(func(r *http.Request) fate {
			if r.Method == http.MethodPost && !raced {
				raced = true
				if output, status := outrigger(t, "apply", "-f", path, "--field-manager", manager, "--kubeconfig", a.kubeconfig); status != 0 {
					t.Error(output)
				}
			}
			return delivered
		})
	}
	racedBy("sharer", "k: two").expect(0, "undo cm a", "restored to revision 1")
	racedBy("other", "l: new").expect(1, "undo cm a", "has just been changed by somebody else")
	a.over(fromFirstWrite(replyLost)).expect(0, "undo cm a", "restored to revision 3")
	a.expect(0, "history cm a", `uid \S+\n\nrevision 5: `)
}

func TestUndo_BringsBackAFailedTrialOnlyIfTold(t *testing.T) {
	a := newAppliance(t)
	a.apply("", lamp("mast", 25))
	a.file("bright.yaml", lamp("mast", 500))
	a.expect(exitReverted, "apply -f ./bright.yaml --revert-unless-ready=1s", "was reverted")
	a.expect(1, "undo lamp mast", "has already taken back the last change")
	a.expect(0, "undo lamp mast --to-revision 2", `\+   watts: 500`)
}
