// Command convaudit finds the data that conversion between the versions of a
// custom resource has lost, or will lose on the next write.
package main

import (
	"os"

	"github.com/convaudit/convaudit/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
