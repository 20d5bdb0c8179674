// Package condition compiles and evaluates the matchConditions of admission
// webhooks, in Kubernetes' own CEL environment.
package condition

import (
	"context"
	"sync"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

// Compiler compiles conditions. It builds its environment on first use.
type Compiler struct {
	compiler  func() cel.ConditionCompiler
	authorize filters.Authorizer
}

// NewCompiler returns a Compiler whose expressions' authorizer asks authorize.
func NewCompiler(authorize filters.Authorizer) *Compiler {
	return &Compiler{authorize: authorize, compiler: sync.OnceValue(func() cel.ConditionCompiler {
		return cel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	})}
}

// Check returns why text is not a condition, or nil.
func (c *Compiler) Check(text string) error {
	errs := c.compile([]cel.ExpressionAccessor{expression(text)}).CompilationErrors()
	if len(errs) > 0 {
		return errs[0]
	}
	return nil
}

// Matcher reports whether a request meets a webhook's conditions. One that is
// false outweighs others that fail. The request's objects must be decoded ones.
type Matcher func(context.Context, *admissionv1.AdmissionRequest) (bool, error)

// Matcher returns the Matcher for conditions, which it compiles on its first call.
func (c *Compiler) Matcher(conditions []registrationv1.MatchCondition) Matcher {
	var expressions []cel.ExpressionAccessor
	for _, condition := range conditions {
		expressions = append(expressions, expression(condition.Expression))
	}
	compiled := sync.OnceValue(func() cel.ConditionEvaluator { return c.compile(expressions) })
	return func(ctx context.Context, req *admissionv1.AdmissionRequest) (bool, error) {
		if len(expressions) == 0 {
			return true, nil
		}
		return c.evaluate(ctx, compiled(), req)
	}
}

func (c *Compiler) compile(expressions []cel.ExpressionAccessor) cel.ConditionEvaluator {
	return c.compiler().CompileCondition(expressions, cel.OptionalVariableDeclarations{HasAuthorizer: true}, environment.StoredExpressions)
}

func (c *Compiler) evaluate(ctx context.Context, conditions cel.ConditionEvaluator, req *admissionv1.AdmissionRequest) (bool, error) {
	attributes := attributesOf(req)
	// CEL cannot read the objects inside a request. It has variables for them.
	bare := cel.CreateAdmissionRequest(attributes, req.Resource, req.Kind)
	bindings := cel.OptionalVariableBindings{Authorizer: authorizer.AuthorizerFunc(c.decide)}
	results, _, err := conditions.ForInput(ctx, attributes, bare, bindings, nil, celconfig.RuntimeCELCostBudgetMatchConditions)
	if err != nil {
		return false, err
	}
	var errs []error
	for _, result := range results {
		if result.EvalResult == types.False {
			return false, nil
		}
		if result.Error != nil {
			errs = append(errs, result.Error)
		}
	}
	return len(errs) == 0, utilerrors.NewAggregate(errs)
}

func attributesOf(req *admissionv1.AdmissionRequest) *admission.VersionedAttributes {
	caller := &user.DefaultInfo{Name: req.UserInfo.Username, UID: req.UserInfo.UID, Groups: req.UserInfo.Groups, Extra: map[string][]string{}}
	for key, values := range req.UserInfo.Extra {
		caller.Extra[key] = values
	}
	return &admission.VersionedAttributes{
		Attributes: admission.NewAttributesRecord(req.Object.Object, req.OldObject.Object,
			schema.GroupVersionKind(*req.RequestKind), req.Namespace, req.Name,
			schema.GroupVersionResource(*req.RequestResource), req.SubResource,
			admission.Operation(req.Operation), req.Options.Object, *req.DryRun, caller),
		VersionedObject:    admission.NewLazyObject(req.Object.Object),
		VersionedOldObject: admission.NewLazyObject(req.OldObject.Object),
		VersionedKind:      schema.GroupVersionKind(req.Kind),
	}
}

func (c *Compiler) decide(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	who := a.GetUser()
	decision, err := c.authorize(ctx, filters.Access{
		User: &request.User{Name: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups(), Extra: who.GetExtra()},
		Verb: a.GetVerb(), Path: a.GetPath(),
		Group: a.GetAPIGroup(), Version: a.GetAPIVersion(), Resource: a.GetResource(), Subresource: a.GetSubresource(),
		Namespace: a.GetNamespace(), Name: a.GetName(),
	})
	if err != nil || !decision.Allowed {
		return authorizer.DecisionNoOpinion, decision.Reason, err
	}
	return authorizer.DecisionAllow, decision.Reason, nil
}

type expression string

func (e expression) GetExpression() string      { return string(e) }
func (e expression) ReturnTypes() []*celgo.Type { return []*celgo.Type{celgo.BoolType} }
