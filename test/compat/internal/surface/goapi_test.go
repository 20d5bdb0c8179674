package surface

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func ofSource(t *testing.T, source string) Facts {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p;"+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("example.com/m/p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return Module{Path: "example.com/m", Packages: []*types.Package{pkg}}.Facts()
}

func TestGo_CatchesEachBreak(t *testing.T) {
	try(t, ofSource, map[string]change{
		"a function goes":         {`func F() {}`, `func f() {}`, "no longer  p.F: func()"},
		"a parameter is added":    {`func F(int) {}`, `func F(int, ...string) {}`, "but now  p.F: func(int, ...string)"},
		"a result changes":        {`var F func() error`, `var F func() (int, error)`, "but now  p.F: var func() (int, error)"},
		"a channel is narrowed":   {`var C chan int`, `var C <-chan int`, "but now  p.C: var <-chan int"},
		"a constant's value":      {`const A, B = 0, 1`, `const A, B = 0, 2`, "but now  p.B: const untyped int = 2"},
		"a constant's type":       {`const A = "a"`, `const A string = "a"`, `but now  p.A: const string = "a"`},
		"a type's basis":          {`type T map[string]int`, `type T map[string][2]int`, "but now  p.T: type map[string][2]int"},
		"an alias's target":       {`type T = int`, `type T = int64`, "but now  p.T: type = int64"},
		"a field goes":            {`type T struct{ A, B int }`, `type T struct{ A int }`, "no longer  p.T.B: field int"},
		"a field's type":          {`type T struct{ A int }`, `type T struct{ A *int }`, "but now  p.T.A: field *int"},
		"a field's tag":           {"type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"b\"` }", `but now  p.T.A: tag json:"b"`},
		"a field is not embedded": {`type E int; type T struct{ E }`, `type E int; type T struct{ E E }`, "no longer  p.T.E: embedded field p.E"},
		"a field moves inward":    {`type T struct{ A int }`, `type e struct{ A int }; type T struct{ e }`, "but now  p.T.A: promoted field int"},
		"a promoted field goes":   {`type e struct{ A int }; type T struct{ *e }`, `type e struct{}; type T struct{ *e }`, "no longer  p.T.A"},
		"a struct gains a slice":  {`type T struct{ A int }`, `type T struct{ A int; b []int }`, "no longer  p.T: comparable"},
		"a method goes":           {`type T int; func (*T) M() {}`, `type T int`, "no longer  p.T.M: pointer method func()"},
		"a method needs a pointer": {
			`type T int; func (T) M() {}`, `type T int; func (*T) M() {}`, "no longer  p.T.M: method func()",
		},
		"a promoted method goes": {
			`type e int; func (e) M() {}; type T struct{ e }`, `type e int; func (e) M() {}; type T struct{ _ e }`, "no longer  p.T.M",
		},
		"a hidden result loses a method": {
			`type t int; func (t) M() {}; var V t`, `type t int; var V t`, "no longer  p.t.M",
		},
		"an interface gains a method": {
			`type I interface{ A() }`, `type I interface{ A(); B() }`, "but now  p.I: an implementation needs A, B",
		},
		"an interface is sealed":        {`type I interface{ A() }`, `type I interface{ A(); b() }`, "no longer  p.I: an implementation needs A"},
		"a sealed one loses a method":   {`type I interface{ a(); B() }`, `type I interface{ a() }`, "no longer  p.I.B"},
		"an unnamed interface grows":    {`func F(interface{ A() }) {}`, `func F(interface{ A(); B() }) {}`, "but now  p.F: func(interface{A(); B()})"},
		"a type parameter is added":     {`type T[A any] []A`, `type T[A, B any] []A`, "but now  p.T: type[T1 any, T2 any] []T1"},
		"type parameters change places": {`func F[A, B any](A, B) {}`, `func F[B, A any](A, B) {}`, "but now  p.F: func[T1 any, T2 any](T2, T1)"},
		"a constraint is narrowed":      {`func F[A any]() {}`, `func F[A comparable]() {}`, "but now  p.F: func[T1 comparable]()"},
		"a union is narrowed":           {`type N interface{ ~int | uint }`, `type N interface{ int | uint }`, "needs ~int | uint"},
	})
}

func TestGo_AllowsWhatBreaksNobody(t *testing.T) {
	try(t, ofSource, map[string]change{
		"parameters are renamed":      {before: `var F func(a func(b int)) (c error)`, after: `var F func(x func(int)) error`},
		"type parameters are renamed": {before: `type T[A any] []A; func (T[A]) M(A) {}`, after: `type T[B any] []B; func (T[C]) M(C) {}`},
		"any is spelt out":            {before: `var V any`, after: `var V interface{}`},
		"a struct grows":              {before: `type T struct{ A []int }`, after: `type T struct{ B func(); A []int }; func (T) M() {}`},
		"a description is reworded":   {before: "type T struct{ A int `doc:\"a b\" json:\"a\"` }", after: "type T struct{ A int `json:\"a\" doc:\"c\"` }"},
		"a method needs no pointer":   {before: `type T int; func (*T) M() {}`, after: `type T int; func (T) M() {}`},
		"a sealed interface grows":    {before: `type I interface{ a() }`, after: `type I interface{ a(); B() }`},
		"what is hidden changes":      {before: `type T struct{ a int }; func f() {}`, after: `type T struct{ b string }`},
	})
}

func TestLoadModule_ReadsThePackagesThatOthersCanImport(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":            "module example.com/m\ngo 1.26",
		"p/p.go":            `package p; import "example.com/m/p/internal"; var V internal.T`,
		"p/internal/i.go":   `package internal; type T struct{ A []int }; func Unused() {}`,
		"cmd/main.go":       `package main; func main() {}; func Unused() {}`,
		"suite/one_test.go": `package suite; func Unused() {}`,
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	m, err := LoadModule(dir)
	got, want := slices.Sorted(maps.Keys(m.Facts())), []string{"p.V: var p/internal.T", "p/internal.T.A: field []int", "p/internal.T: type struct"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("facts = %q, %v; want %q", got, err, want)
	}
}
