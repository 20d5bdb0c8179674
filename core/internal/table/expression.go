package table

import (
	"fmt"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/installers"
)

// maxCost bounds the work for one cell, in CEL's units of about one operation.
const maxCost = 100_000

// Check finds the first Expression that cannot be compiled.
func Check(columns []installers.Column) error {
	for _, c := range columns {
		if c.Expression == "" {
			continue
		}
		if _, err := compile(c.Expression); err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return nil
}

func compile(expression string) (cel.Program, error) {
	env, err := cel.NewEnv(cel.Variable("self", cel.DynType), cel.Variable("now", cel.TimestampType), cel.OptionalTypes(), ext.Strings(), ext.Lists())
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	return env.Program(ast, cel.CostLimit(maxCost))
}

// computed returns the cell of a column with an Expression.
func computed(c installers.Column) cell {
	program, err := compile(c.Expression)
	return func(obj *unstructured.Unstructured) any {
		if err != nil { // Check has kept it from being installed
			return nil
		}
		result, _, err := program.Eval(map[string]any{"self": obj.Object, "now": time.Now()})
		if err != nil {
			return nil
		}
		switch value := result.Value().(type) {
		case time.Time:
			return parse(c.Type, value.UTC().Format(time.RFC3339))
		case time.Duration:
			return parse(c.Type, value.Truncate(time.Second).String())
		case string, int64, uint64, float64, bool:
			return parse(c.Type, fmt.Sprint(value))
		}
		return nil
	}
}
