package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// markers holds a comment's "+name=value" lines. A name may be repeated.
type markers map[string][]string

func parseMarkers(comment *ast.CommentGroup) markers {
	m := markers{}
	for line := range strings.Lines(comment.Text()) {
		if marker, ok := strings.CutPrefix(strings.TrimSpace(line), "+"); ok {
			name, value, _ := strings.Cut(marker, "=")
			m[name] = append(m[name], value)
		}
	}
	return m
}

func (m markers) has(name string) bool { return len(m[name]) > 0 }

func (m markers) value(name string) string {
	if !m.has(name) {
		return ""
	}
	return m[name][0]
}

// source is what a package's text says and reflection cannot.
type source struct {
	// markers are by "Type" and by "Type.Field".
	markers map[string]markers
	// constants holds the string constants of each type.
	constants map[string][]string
}

func readSource(importPath string) (*source, error) {
	dir, err := exec.Command("go", "list", "-find", "-f", "{{.Dir}}", importPath).Output()
	if err != nil {
		return nil, fmt.Errorf("find the source of %s: %w", importPath, err)
	}
	names, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "*.go"))
	if err != nil {
		return nil, err
	}
	s := &source{markers: map[string]markers{}, constants: map[string][]string{}}
	for _, name := range names {
		if strings.Contains(filepath.Base(name), "generated") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.GenDecl); ok {
				s.add(decl)
			}
		}
	}
	return s, nil
}

func (s *source) add(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.markers[spec.Name.Name] = parseMarkers(decl.Doc)
			s.addFields(spec)
		case *ast.ValueSpec:
			s.addConstant(spec)
		}
	}
}

func (s *source) addFields(spec *ast.TypeSpec) {
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return
	}
	for _, f := range structure.Fields.List {
		for _, name := range f.Names {
			s.markers[spec.Name.Name+"."+name.Name] = parseMarkers(f.Doc)
		}
	}
}

func (s *source) addConstant(spec *ast.ValueSpec) {
	typ, ok := spec.Type.(*ast.Ident)
	if !ok || len(spec.Values) != 1 {
		return
	}
	if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
		if text, err := strconv.Unquote(literal.Value); err == nil {
			s.constants[typ.Name] = append(s.constants[typ.Name], text)
		}
	}
}
