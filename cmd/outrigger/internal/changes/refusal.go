package changes

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/manifest"
)

// RefusedError is a set that has changed nothing, with all that is wrong with it.
type RefusedError struct {
	Problems []manifest.Problem
	status   error
}

func (e *RefusedError) Unwrap() error { return e.status }

func (e *RefusedError) Error() string {
	if len(e.Problems) == 1 {
		return "nothing was changed, for 1 problem"
	}
	return fmt.Sprintf("nothing was changed, for %d problems", len(e.Problems))
}

// explain joins what the server has against the set to what was found before.
func (d *Draft) explain(err error) error {
	problems := slices.Clone(d.Problems)
	var causes []metav1.StatusCause
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && refusal.ErrStatus.Details != nil {
		causes = refusal.ErrStatus.Details.Causes
	}
	for _, cause := range causes {
		// What is missing may be in a file that could not be read.
		if len(d.Problems) == 0 || cause.Type != metav1.CauseType(metav1.StatusReasonNotFound) {
			problems = append(problems, d.place(cause))
		}
	}
	if err != nil && len(causes) == 0 {
		if apierrors.IsNotFound(err) {
			err = errors.New("the server has no change sets; check that it is an Outrigger, and that " + apiVersion + " is turned on")
		}
		if len(problems) == 0 {
			return err
		}
		problems = append(problems, manifest.Problem{Text: err.Error()})
	}
	if len(problems) == 0 {
		return nil
	}
	slices.SortFunc(problems, func(a, b manifest.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Text, b.Text))
	})
	return &RefusedError{slices.Compact(problems), err}
}

// place words a cause for the file or the flag that it comes from.
func (d *Draft) place(cause metav1.StatusCause) manifest.Problem {
	mention := regexp.MustCompile(`(?:spec\.)?operations\[(\d+)\](?:\.(?:apply|update|delete)\b\.?)?`)
	placeOf := func(mentioned, field string) manifest.Place {
		if i, err := strconv.Atoi(mention.FindStringSubmatch(mentioned)[1]); err == nil && i < len(d.places) {
			return d.places[i](field)
		}
		return manifest.Place{File: mentioned}
	}
	text := mention.ReplaceAllStringFunc(cause.Message, func(other string) string { return placeOf(other, "").String() })
	mentioned := mention.FindString(cause.Field)
	if mentioned == "" {
		flag := map[string]string{
			"metadata.name": "--name", "spec.namespace": "--namespace", "spec.fieldManager": "--field-manager",
			"spec.confirmWithin": "--confirm-within", "spec.readyWithin": "--revert-unless-ready",
		}[cause.Field]
		return manifest.Problem{Place: manifest.Place{File: cmp.Or(flag, cause.Field)}, Text: text}
	}
	field := strings.TrimLeft(strings.TrimPrefix(cause.Field, mentioned), ".")
	if object, what, found := strings.Cut(text, `": `); found && field != "" && !strings.Contains(what, field+":") {
		text = object + `": ` + field + ": " + what
	}
	if cause.Type == metav1.CauseTypeFieldManagerConflict {
		text += "; --force-conflicts takes the field over"
	}
	return manifest.Problem{Place: placeOf(mentioned, field), Text: text}
}
