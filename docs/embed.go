// Package docs gives the program the parts of the manual that it prints.
package docs

import _ "embed"

// Checks is checks.md, which has a "### name" section for each check and reason.
//
//go:embed checks.md
var Checks string
