package audit

import (
	"context"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

// Operation is a write within a change set.
type Operation struct {
	// Info is the request that would have made the write alone.
	Info       *request.Info
	Authorized bool
	Code       int
}

// Record audits op as a request of its own. ctx is that of the set's request.
func (op Operation) Record(ctx context.Context, changeSet string) {
	outer := entryOf(ctx)
	if outer == nil {
		return
	}
	e := &entry{r: outer.r, info: op.Info, received: outer.received, admitted: op.Authorized, dryRun: outer.dryRun, changeSet: changeSet}
	outer.auditor.record(e, auditv1.StageResponseComplete, op.Code)
}

// needsNoRight reports whether all users pass a request's authorization, so that only its
// outcome shows whether they had a right.
func needsNoRight(info *request.Info) bool {
	return info.Group == changeset.Group && info.Resource == changeset.Plural && !info.LongRunning
}
