package compare

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/convaudit/convaudit/internal/schema"
)

// sameScalar reports whether two scalars mean the same.
func sameScalar(a, b any, s *schema.Node) bool {
	if a == b {
		return true
	}
	if x, y := exactNumber(a), exactNumber(b); x != nil && y != nil {
		return x.Cmp(y) == 0
	}
	x, xIsText := a.(string)
	y, yIsText := b.(string)
	if s != nil && s.XIntOrString && sameQuantity(spell(a), spell(b)) {
		return true
	}
	if !xIsText || !yIsText {
		return false
	}
	switch {
	case len(s.Constraints().Enum) > 0:
		return strings.EqualFold(wordBreak.ReplaceAllString(x, "$1$2"), wordBreak.ReplaceAllString(y, "$1$2"))
	case s != nil && s.Name() == "apiVersion" && sameGroup(x, y):
		return true
	}
	// Without a unit, "1.10" and "1.1" may as well be two releases.
	return (hasUnit(x) || hasUnit(y)) && sameQuantity(x, y) || sameDuration(x, y) || sameInstant(x, y) || sameDocuments(x, y)
}

// wordBreak is how snake_case and kebab-case differ from CamelCase.
var wordBreak = regexp.MustCompile(`([a-zA-Z])[-_]([a-zA-Z])`)

func exactNumber(value any) *big.Float {
	switch n := value.(type) {
	case int64:
		return new(big.Float).SetInt64(n)
	case float64:
		return big.NewFloat(n)
	}
	return nil
}

// spell writes a string or number as text, and anything else as "".
func spell(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return ""
}

// quantity bounds the exponent, which the parser would otherwise expand.
var quantity = regexp.MustCompile(`^[+-]?[0-9.]{1,40}([a-zA-Z]{0,2}|[eE][+-]?[0-9]{1,2})$`)

func hasUnit(text string) bool { return text != "" && text[len(text)-1] > '9' }

func sameQuantity(a, b string) bool {
	if !quantity.MatchString(a) || !quantity.MatchString(b) {
		return false
	}
	x, errX := resource.ParseQuantity(a)
	y, errY := resource.ParseQuantity(b)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}

func sameDuration(a, b string) bool {
	x, errX := time.ParseDuration(a)
	y, errY := time.ParseDuration(b)
	return errX == nil && errY == nil && x == y
}

func sameInstant(a, b string) bool {
	x, errX := time.Parse(time.RFC3339Nano, a)
	y, errY := time.Parse(time.RFC3339Nano, b)
	return errX == nil && errY == nil && x.Equal(y)
}

// sameGroup reports whether two apiVersions in a reference name one group.
// Every version of a group shows the same objects.
func sameGroup(a, b string) bool {
	x, _, okX := strings.Cut(a, "/")
	y, _, okY := strings.Cut(b, "/")
	return okX && okY && x == y
}

// Identical reports whether two trees are the same to the letter.
func Identical(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for name, x := range a {
			if y, ok := b[name]; !ok || !Identical(x, y) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Identical)
	}
	return a == b
}
