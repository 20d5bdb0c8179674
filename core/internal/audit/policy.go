package audit

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/textfile"
	"github.com/outrigger-project/outrigger/internal/yamltext"
)

// Policy is an audit.k8s.io/v1 Policy whose levels are None and Metadata.
type Policy struct{ rules []rule }

type rule struct {
	auditv1.PolicyRule
	stages []auditv1.Stage
}

func allStages() []auditv1.Stage {
	return []auditv1.Stage{auditv1.StageRequestReceived, auditv1.StageResponseStarted, auditv1.StageResponseComplete, auditv1.StagePanic}
}

// ReadPolicy loads a policy, and refuses one that it could not follow to the letter.
func ReadPolicy(path string) (*Policy, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("load audit policy: %w", err)
	}
	policy, err := parsePolicy(data)
	if err != nil {
		return nil, fmt.Errorf("audit policy %s: %w", path, err)
	}
	return policy, nil
}

func parsePolicy(data []byte) (*Policy, error) {
	if regexp.MustCompile(`(?ms)^[^#\s-].*^---\s.*^[^#\s]`).Match(data) {
		return nil, errors.New("it holds several documents; keep one Policy")
	}
	data = yamltext.FromJSON(data)
	if err := yamltext.Check(data); err != nil {
		return nil, err
	}
	data, err := yaml.YAMLToJSONStrict(data)
	if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	var file auditv1.Policy
	var unknown []error
	if bytes.HasPrefix(data, []byte("{")) {
		unknown, err = kjson.UnmarshalStrict(data, &file)
	}
	switch {
	case err != nil:
		return nil, err
	case file.APIVersion != "audit.k8s.io/v1" || file.Kind != "Policy":
		return nil, errors.New("it must have apiVersion: audit.k8s.io/v1 and kind: Policy")
	case len(unknown) > 0:
		return nil, fmt.Errorf("%w; check its spelling and its indentation", unknown[0])
	case len(file.Rules) == 0:
		return nil, errors.New("it has no rules, so nothing would be recorded; add one such as {level: Metadata}")
	}
	if err := checkStages(file.OmitStages); err != nil {
		return nil, err
	}
	policy := &Policy{}
	for i, written := range file.Rules {
		r := rule{PolicyRule: written}
		if err := r.check(); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		r.stages = slices.DeleteFunc(allStages(), func(stage auditv1.Stage) bool {
			return r.Level == auditv1.LevelNone || slices.Contains(file.OmitStages, stage) || slices.Contains(r.OmitStages, stage)
		})
		policy.rules = append(policy.rules, r)
	}
	return policy, nil
}

func checkStages(stages []auditv1.Stage) error {
	for _, stage := range stages {
		if !slices.Contains(allStages(), stage) {
			return fmt.Errorf("there is no stage %q; choose from %v", stage, allStages())
		}
	}
	return nil
}

func (r *rule) check() error {
	switch {
	case r.Level == auditv1.LevelRequest, r.Level == auditv1.LevelRequestResponse:
		return fmt.Errorf("level %s records bodies, which this server never does; use Metadata", r.Level)
	case r.Level != auditv1.LevelNone && r.Level != auditv1.LevelMetadata:
		return fmt.Errorf("there is no level %q; choose None or Metadata", r.Level)
	case len(r.NonResourceURLs) > 0 && len(r.Resources)+len(r.Namespaces) > 0:
		return errors.New("nonResourceURLs rules out resources and namespaces; make two rules")
	}
	for _, url := range r.NonResourceURLs {
		if url != "*" && (!strings.HasPrefix(url, "/") || strings.Contains(strings.TrimSuffix(url, "*"), "*")) {
			return fmt.Errorf("nonResourceURL %q must start with a slash, and may have a * only at its end", url)
		}
	}
	for _, group := range r.Resources {
		if strings.Contains(group.Group, "/") {
			return fmt.Errorf("group %q must be a name without a version, such as rbac.authorization.k8s.io", group.Group)
		}
		if len(group.ResourceNames) > 0 && len(group.Resources) == 0 {
			return errors.New("resourceNames needs resources; name at least one")
		}
	}
	return checkStages(r.OmitStages)
}

// stages returns what the first rule that matches asks for.
func (p *Policy) stages(info *request.Info) []auditv1.Stage {
	for i := range p.rules {
		if r := &p.rules[i]; r.matchesUser(signedIn(info)) && anyOr(r.Verbs, info.Verb) && r.matchesTarget(info) {
			return r.stages
		}
	}
	return nil
}

func (r *rule) matchesUser(user *request.User) bool {
	if user == nil {
		return len(r.Users)+len(r.UserGroups) == 0
	}
	return anyOr(r.Users, user.Name) &&
		(len(r.UserGroups) == 0 || slices.ContainsFunc(user.Groups, func(group string) bool { return slices.Contains(r.UserGroups, group) }))
}

func (r *rule) matchesTarget(info *request.Info) bool {
	switch {
	case len(r.NonResourceURLs) > 0:
		return info.Resource == "" && slices.ContainsFunc(r.NonResourceURLs, func(url string) bool {
			prefix, open := strings.CutSuffix(url, "*")
			return url == info.Path || open && strings.HasPrefix(info.Path, prefix)
		})
	case len(r.Resources)+len(r.Namespaces) == 0:
		return true
	case info.Resource == "" || !anyOr(r.Namespaces, info.AuthorizedIn):
		return false
	}
	return len(r.Resources) == 0 || slices.ContainsFunc(r.Resources, func(group auditv1.GroupResources) bool {
		return (group.Group == info.Group || group.Group == "*") && anyOr(group.ResourceNames, info.Name) &&
			(len(group.Resources) == 0 || slices.ContainsFunc(group.Resources, func(pattern string) bool { return names(pattern, info) }))
	})
}

// names reads RESOURCE, RESOURCE/SUBRESOURCE, RESOURCE/*, */SUBRESOURCE and *.
func names(pattern string, info *request.Info) bool {
	resource, subresource, _ := strings.Cut(pattern, "/")
	if resource == "*" {
		return pattern == "*" || subresource == info.Subresource
	}
	return resource == info.Resource && (subresource == "*" || subresource == info.Subresource)
}

// anyOr reports whether a list, in which nothing means everything, takes value.
func anyOr(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
