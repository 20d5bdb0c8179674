package surface

import (
	"fmt"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

var tagPattern = regexp.MustCompile(`\S+?:"(\\.|[^"\\])*"`)

// Module is a Go module's importable packages.
type Module struct {
	Path     string
	Packages []*types.Package
}

// LoadModule reads the types of the module in dir, from what the compiler has left in its cache.
func LoadModule(dir string) (Module, error) {
	cmd := exec.Command("go", "list", "-export", "-f", "{{if .GoFiles}}{{.Module.Path}} {{.Name}} {{.ImportPath}} {{.Export}}{{end}}", "./...")
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = dir, &complaints
	out, err := cmd.Output()
	if err != nil {
		return Module{}, fmt.Errorf("list packages: %w\n%s", err, &complaints)
	}
	var m Module
	exports := map[string]string{}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 4)
		if len(fields) < 4 || fields[1] == "main" || isInternal(fields[2]) {
			continue
		}
		m.Path, exports[fields[2]] = fields[0], fields[3]
		pkg, err := imports.Import(fields[2])
		if err != nil {
			return Module{}, err
		}
		m.Packages = append(m.Packages, pkg)
	}
	return m, nil
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// Facts describes each exported name, and each hidden type that one of them leads to.
func (m Module) Facts() Facts {
	d := &goDescriber{Module: m, facts: Facts{}, seen: map[types.Object]bool{}}
	for _, pkg := range m.Packages {
		for _, name := range pkg.Scope().Names() {
			if obj := pkg.Scope().Lookup(name); obj.Exported() {
				d.object(obj)
			}
		}
	}
	return d.facts
}

type goDescriber struct {
	Module
	facts Facts
	seen  map[types.Object]bool
}

func (d *goDescriber) object(obj types.Object) {
	if d.seen[obj] {
		return
	}
	d.seen[obj] = true
	name := d.name(obj)
	switch obj := obj.(type) {
	case *types.Const:
		value := obj.Val().ExactString()
		if obj.Val().Kind() == constant.Float {
			value = obj.Val().String()
		}
		d.facts.Add(name, "const %s = %s", d.spell(obj.Type()), value)
	case *types.Var:
		d.facts.Add(name, "var %s", d.spell(obj.Type()))
	case *types.Func:
		d.facts.Add(name, "%s", d.spell(obj.Type()))
	case *types.TypeName:
		switch t := obj.Type().(type) {
		case *types.Alias:
			d.facts.Add(name, "type%s = %s", d.typeParameters(t.TypeParams()), d.spell(t.Rhs()))
		case *types.Named:
			d.named(name, t)
		}
	}
}

func (d *goDescriber) named(name string, t *types.Named) {
	keyword := "type" + d.typeParameters(t.TypeParams())
	switch under := t.Underlying().(type) {
	case *types.Struct:
		d.facts.Add(name, "%s struct", keyword)
		if types.Comparable(t) {
			d.facts.Add(name, "comparable")
		}
		d.fields(name, t, under)
	case *types.Interface:
		d.facts.Add(name, "%s interface", keyword)
		d.demands(name, under)
	default:
		d.facts.Add(name, "%s %s", keyword, d.spell(under))
	}
	d.methods(name, t)
}

// fields also takes those that owner gets from an embedded struct without a name of its own to go by.
func (d *goDescriber) fields(name string, owner types.Type, s *types.Struct) {
	for i := range s.NumFields() {
		field := s.Field(i)
		if found, _, _ := types.LookupFieldOrMethod(owner, true, field.Pkg(), field.Name()); found != field {
			continue // another of that name hides it
		}
		if !field.Exported() {
			if inner, ok := pointee(field.Type()).Underlying().(*types.Struct); ok && field.Embedded() {
				d.fields(name, owner, inner)
			}
			continue
		}
		subject, kind := name+"."+field.Name(), "field"
		switch {
		case s != owner.Underlying():
			kind = "promoted field" // which a literal cannot set
		case field.Embedded():
			kind = "embedded field"
		}
		d.facts.Add(subject, "%s %s", kind, d.spell(field.Type()))
		for _, tag := range tagPattern.FindAllString(s.Tag(i), -1) {
			if !strings.HasPrefix(tag, "doc:") { // prose, which may be reworded
				d.facts.Add(subject, "tag %s", tag)
			}
		}
	}
}

func pointee(t types.Type) types.Type {
	if p, ok := t.(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// demands puts all that an implementation needs in one line, so that a new method changes it.
func (d *goDescriber) demands(name string, iface *types.Interface) {
	var needed []string
	for method := range iface.Methods() {
		if !method.Exported() {
			return // nobody else can implement it
		}
		needed = append(needed, method.Name())
	}
	d.facts.Add(name, "an implementation needs %s", list(append(needed, d.typeTerms(iface)...)))
}

func (d *goDescriber) methods(name string, t *types.Named) {
	ofValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if !m.Obj().Exported() {
			continue
		}
		line := name + "." + m.Obj().Name() + ": pointer method " + d.spell(m.Type())
		d.facts[line] = ofValue.Lookup(nil, m.Obj().Name()) == nil // or else the line below implies it
	}
	for m := range ofValue.Methods() {
		if m.Obj().Exported() {
			d.facts.Add(name+"."+m.Obj().Name(), "method %s", d.spell(m.Type()))
		}
	}
}
