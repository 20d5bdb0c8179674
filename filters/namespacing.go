package filters

import (
	"net/http"

	"github.com/outrigger-project/outrigger/filters/request"
)

// Namespacing has a request for a Namespace authorized in that namespace, so
// that a role there can grant it. The same goes for any other cluster-scoped
// object of which nameIsNamespace, which may be nil, says so.
func Namespacing(nameIsNamespace func(*request.Info) bool) Filter {
	return func(next http.Handler) http.Handler {
		return withInfo(func(w http.ResponseWriter, r *http.Request, info *request.Info) {
			// A list or a watch spans the cluster, whichever name it selects.
			oneObject := info.Name != "" && info.Namespace == "" && info.Verb != "list" && info.Verb != "watch"
			if oneObject && (info.Group == "" && info.Resource == "namespaces" || nameIsNamespace != nil && nameIsNamespace(info)) {
				info.AuthorizedIn = info.Name
			}
			next.ServeHTTP(w, r)
		})
	}
}
