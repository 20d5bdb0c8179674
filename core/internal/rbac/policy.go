package rbac

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/internal/standing"
	"github.com/outrigger-project/outrigger/store"
)

// policy holds the roles and bindings. Bindings are filed by subject, so a
// decision reads only those that name the user or one of its groups.
type policy struct {
	mu    sync.RWMutex
	roles map[objectKey]role
	// aggregated names the ClusterRoles that have an aggregation rule.
	aggregated map[string]bool
	grants     map[subjectKey][]grant
	// subjects says where in grants each binding is filed.
	subjects map[objectKey][]subjectKey
	// owned holds the rules from GrantGroups, by user.
	owned map[string][]rbacv1.PolicyRule
	// grounds has the roles, bindings and owners by which open streams were allowed.
	grounds standing.Grounds
}

// objectKey names a role or a binding. The cluster's have no namespace.
type objectKey struct{ namespace, name string }

func (k objectKey) asRole() string    { return "role " + k.namespace + "/" + k.name }
func (k objectKey) asBinding() string { return "binding " + k.namespace + "/" + k.name }

// role is the part of a Role or a ClusterRole that is worth its memory.
type role struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Rules           []rbacv1.PolicyRule     `json:"rules"`
	AggregationRule *rbacv1.AggregationRule `json:"aggregationRule"`
}

// subjectKey is a user or a group, as seen by the bindings of one namespace or
// of the cluster.
type subjectKey struct {
	namespace string
	group     bool
	name      string
}

// grant is what one binding gives to one subject.
type grant struct {
	binding string
	role    objectKey
	reason  string
	// grounds are the keys of the binding and the role.
	grounds [2]string
}

func newPolicy() *policy {
	return &policy{
		roles:      map[objectKey]role{},
		aggregated: map[string]bool{},
		grants:     map[subjectKey][]grant{},
		subjects:   map[objectKey][]subjectKey{},
		owned:      map[string][]rbacv1.PolicyRule{},
	}
}

// setRole removes the role if record is nil or unreadable.
func (p *policy) setRole(key objectKey, record *store.Record) (err error) {
	var r role
	if record != nil {
		err = json.Unmarshal(record.Body, &r)
	}
	defer p.grounds.Changed(key.asRole())
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.roles, key)
	if key.namespace == "" {
		delete(p.aggregated, key.name)
	}
	if record == nil || err != nil {
		return err
	}
	p.roles[key] = r
	if r.AggregationRule != nil {
		p.aggregated[key.name] = true
	}
	return nil
}

// setBinding removes the binding if record is nil or unreadable.
func (p *policy) setBinding(key objectKey, record *store.Record) (err error) {
	var binding struct {
		Subjects []rbacv1.Subject `json:"subjects"`
		RoleRef  rbacv1.RoleRef   `json:"roleRef"`
	}
	if record != nil {
		err = json.Unmarshal(record.Body, &binding)
	}
	defer p.grounds.Changed(key.asBinding())
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, subject := range p.subjects[key] {
		p.grants[subject] = slices.DeleteFunc(p.grants[subject], func(g grant) bool { return g.binding == key.name })
		if len(p.grants[subject]) == 0 {
			delete(p.grants, subject)
		}
	}
	delete(p.subjects, key)
	if err != nil {
		return err
	}
	for _, s := range binding.Subjects {
		subject := subjectKey{namespace: key.namespace, group: s.Kind == rbacv1.GroupKind, name: s.Name}
		if s.Kind == rbacv1.ServiceAccountKind {
			s.Namespace = cmp.Or(s.Namespace, key.namespace)
			subject.name = identity.ServiceAccountName(s.Namespace, s.Name)
			s.Name += "/" + s.Namespace
		}
		p.subjects[key] = append(p.subjects[key], subject)
		p.grants[subject] = append(p.grants[subject], grant{
			binding: key.name,
			grounds: [2]string{key.asBinding(), roleKey(binding.RoleRef, key.namespace).asRole()},
			role:    roleKey(binding.RoleRef, key.namespace),
			reason:  fmt.Sprintf("RBAC: allowed by %s of %s %q to %s %q", describeBinding(key), binding.RoleRef.Kind, binding.RoleRef.Name, s.Kind, s.Name),
		})
	}
	return nil
}

func (p *policy) setOwned(user string, groups []string) {
	defer p.grounds.Changed(user)
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(groups) == 0 {
		delete(p.owned, user)
		return
	}
	p.owned[user] = []rbacv1.PolicyRule{{Verbs: []string{all}, APIGroups: groups, Resources: []string{all}}}
}

// ownedBy returns the rules from GrantGroups.
func (p *policy) ownedBy(ctx context.Context, user string) []rbacv1.PolicyRule {
	p.mu.RLock()
	defer p.mu.RUnlock()
	rules := p.owned[user]
	if rules != nil {
		p.grounds.Note(ctx, user)
	}
	return rules
}

// rulesOf returns a role's rules, and whether it exists.
func (p *policy) rulesOf(key objectKey) ([]rbacv1.PolicyRule, bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	r, ok := p.roles[key]
	return r.Rules, ok
}

// visit calls each with the rules of every role that user holds in namespace,
// until it returns false. It returns a complaint for each that does not exist.
func (p *policy) visit(user *request.User, namespace string, each func([]rbacv1.PolicyRule, *grant) bool) (missing []string) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	visitSubject := func(subject subjectKey) bool {
		grants := p.grants[subject]
		for i := range grants {
			g := &grants[i]
			if r, ok := p.roles[g.role]; !ok {
				missing = append(missing, describeMissing(g.role))
			} else if !each(r.Rules, g) {
				return false
			}
		}
		return true
	}
	visitScope := func(namespace string) bool {
		for _, group := range user.Groups {
			if !visitSubject(subjectKey{namespace: namespace, group: true, name: group}) {
				return false
			}
		}
		return visitSubject(subjectKey{namespace: namespace, name: user.Name})
	}
	if visitScope("") && namespace != "" {
		visitScope(namespace)
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

// roleKey returns the role that a binding in namespace refers to.
func roleKey(ref rbacv1.RoleRef, namespace string) objectKey {
	if ref.Kind == "Role" {
		return objectKey{namespace, ref.Name}
	}
	return objectKey{name: ref.Name}
}

// roleResource returns the resource that the role at key belongs to.
func roleResource(key objectKey) string {
	if key.namespace == "" {
		return clusterRoles
	}
	return roles
}

func describeMissing(key objectKey) string {
	kind := "role"
	if key.namespace == "" {
		kind = "clusterrole"
	}
	return fmt.Sprintf("%s.%s %q not found", kind, rbacv1.GroupName, key.name)
}

func describeBinding(key objectKey) string {
	if key.namespace == "" {
		return fmt.Sprintf("ClusterRoleBinding %q", key.name)
	}
	return fmt.Sprintf("RoleBinding %q", key.name+"/"+key.namespace)
}
