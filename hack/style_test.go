// Package hack holds the scripts of the project, and the checks of its style that no linter makes.
package hack

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const maxMethods = 25

// inspect calls a function for each node of each Go file of the project.
func inspect(t *testing.T, visit func(ast.Node, token.Position)) {
	files := token.NewFileSet()
	for _, top := range []string{"harness", "scenarios", "fakes", "clusters", "reports", "hack", "cmd"} {
		err := filepath.WalkDir(filepath.Join("..", top), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				visit(node, files.Position(node.Pos()))
			}
			return nil
		})
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
	}
}

func TestNoTypeHasTooManyMethods(t *testing.T) {
	methods := map[string]int{}
	inspect(t, func(node ast.Node, at token.Position) {
		if f, ok := node.(*ast.FuncDecl); ok && f.Recv != nil {
			receiver := strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")
			methods[filepath.Dir(at.Filename)+"."+receiver]++
		}
	})
	for name, count := range methods {
		if count > maxMethods {
			t.Errorf("%s has %d methods, more than %d; split it by job", name, count, maxMethods)
		}
	}
}

func TestNoHeaderHidesAStatement(t *testing.T) {
	inspect(t, func(node ast.Node, at token.Position) {
		var first ast.Stmt
		switch node := node.(type) {
		case *ast.IfStmt:
			first = node.Init
		case *ast.SwitchStmt:
			first = node.Init
		}
		if first != nil && !belongsInHeader(first) {
			t.Errorf("%s: put the statement in this header on a line of its own", at)
		}
	})
}

// belongsInHeader reports whether a statement only declares variables, or only assigns an error.
func belongsInHeader(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	assignsMore := slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool {
		name := types.ExprString(target)
		return name != "err" && name != "_"
	})
	return assignment.Tok == token.DEFINE || !assignsMore
}
