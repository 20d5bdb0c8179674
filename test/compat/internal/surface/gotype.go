package surface

import (
	"fmt"
	"go/types"
	"strings"
)

// name qualifies a name by its import path, less the module's.
func (d *goDescriber) name(obj types.Object) string {
	if obj.Pkg() == nil {
		return obj.Name()
	}
	return strings.TrimPrefix(obj.Pkg().Path(), d.Path+"/") + "." + obj.Name()
}

// isHidden reports whether obj is the module's, but has no name that others can write.
func (d *goDescriber) isHidden(obj types.Object) bool {
	pkg := obj.Pkg()
	return pkg != nil && strings.HasPrefix(pkg.Path(), d.Path+"/") && (!obj.Exported() || isInternal(pkg.Path()))
}

// spell writes a type without what no caller can depend on: parameters have no names, and
// type parameters go by their positions.
func (d *goDescriber) spell(t types.Type) string {
	switch t := t.(type) {
	case *types.Basic:
		return t.Name()
	case *types.Alias:
		if d.isHidden(t.Obj()) {
			return d.spell(t.Rhs())
		}
		return d.name(t.Obj()) + d.typeArguments(t.TypeArgs())
	case *types.Named:
		if d.isHidden(t.Obj()) {
			d.object(t.Obj())
		}
		return d.name(t.Obj()) + d.typeArguments(t.TypeArgs())
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index()+1)
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", d.spell(t.Key()), d.spell(t.Elem()))
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.spell(t.Elem())
	case *types.Signature:
		return "func" + d.signature(t)
	case *types.Struct:
		return d.structLiteral(t)
	case *types.Interface:
		return d.interfaceLiteral(t)
	case *types.Union:
		return d.union(t)
	}
	return t.String()
}

func (d *goDescriber) signature(s *types.Signature) string {
	params, results := d.tuple(s.Params()), d.tuple(s.Results())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := d.typeParameters(s.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (d *goDescriber) tuple(vars *types.Tuple) (spelt []string) {
	for v := range vars.Variables() {
		spelt = append(spelt, d.spell(v.Type()))
	}
	return spelt
}

func (d *goDescriber) typeParameters(params *types.TypeParamList) string {
	var spelt []string
	for p := range params.TypeParams() {
		spelt = append(spelt, d.spell(p)+" "+d.spell(p.Constraint()))
	}
	return bracketed(spelt)
}

func (d *goDescriber) typeArguments(args *types.TypeList) string {
	var spelt []string
	for t := range args.Types() {
		spelt = append(spelt, d.spell(t))
	}
	return bracketed(spelt)
}

func bracketed(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (d *goDescriber) structLiteral(s *types.Struct) string {
	var fields []string
	for i := range s.NumFields() {
		fields = append(fields, strings.TrimSpace(s.Field(i).Name()+" "+d.spell(s.Field(i).Type())+" "+s.Tag(i)))
	}
	return "struct{" + strings.Join(fields, "; ") + "}"
}

func (d *goDescriber) interfaceLiteral(iface *types.Interface) string {
	parts := d.typeTerms(iface)
	for method := range iface.Methods() {
		parts = append(parts, method.Name()+d.signature(method.Signature()))
	}
	if len(parts) == 0 {
		return "any"
	}
	return "interface{" + strings.Join(parts, "; ") + "}"
}

// typeTerms returns what a constraint asks for besides methods.
func (d *goDescriber) typeTerms(iface *types.Interface) (terms []string) {
	for t := range iface.EmbeddedTypes() {
		if inner, ok := t.Underlying().(*types.Interface); !ok || !inner.IsMethodSet() {
			terms = append(terms, d.spell(t))
		}
	}
	return terms
}

func (d *goDescriber) union(u *types.Union) string {
	var terms []string
	for term := range u.Terms() {
		text := d.spell(term.Type())
		if term.Tilde() {
			text = "~" + text
		}
		terms = append(terms, text)
	}
	return strings.Join(terms, " | ")
}
