package builds

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// logOptions is the query of a request for a log.
type logOptions struct {
	follow, noWait, previous, timestamps bool
	tailLines, limitBytes                int64
	since                                time.Time
}

func parseLogOptions(query url.Values) (logOptions, error) {
	var errs []error
	flag := func(name string) bool {
		value, err := strconv.ParseBool(query.Get(name))
		if err != nil && query.Has(name) {
			errs = append(errs, fmt.Errorf("%s must be true or false", name))
		}
		return value
	}
	count := func(name string, least int64) int64 {
		if !query.Has(name) {
			return math.MaxInt64
		}
		value, err := strconv.ParseInt(query.Get(name), 10, 64)
		if err != nil || value < least {
			errs = append(errs, fmt.Errorf("%s must be a whole number, from %d", name, least))
		}
		return value
	}
	o := logOptions{
		follow: flag("follow"), noWait: flag("nowait"), previous: flag("previous"), timestamps: flag("timestamps"),
		tailLines: count("tailLines", 0), limitBytes: count("limitBytes", 1),
	}
	if seconds := count("sinceSeconds", 1); seconds <= math.MaxInt32 {
		o.since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	if query.Has("sinceTime") {
		var err error
		if o.since, err = time.Parse(time.RFC3339, query.Get("sinceTime")); err != nil || query.Has("sinceSeconds") {
			errs = append(errs, errors.New("sinceTime must be like 2006-01-02T15:04:05Z, and cannot go with sinceSeconds"))
		}
	}
	if errs != nil {
		return o, apierrors.NewBadRequest(errors.Join(errs...).Error())
	}
	return o, nil
}
