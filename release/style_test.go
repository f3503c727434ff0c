package release

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// A change that is made in the head of an if or a switch is easy to overlook. No linter checks this.
func TestConditionsOnlyDeclare(t *testing.T) {
	positions := token.NewFileSet()
	for path := range strings.FieldsSeq(run(t, root, nil, "git", "ls-files", "*.go")) {
		file, err := parser.ParseFile(positions, filepath.Join(root, path), nil, parser.SkipObjectResolution)
		testenv.OK(t, err)
		for node := range ast.Preorder(file) {
			var init ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				init = node.Init
			case *ast.SwitchStmt:
				init = node.Init
			}
			if assignment, _ := init.(*ast.AssignStmt); init != nil && (assignment == nil || assignment.Tok != token.DEFINE) {
				t.Errorf("%s: make this a statement of its own", positions.Position(init.Pos()))
			}
		}
	}
}
