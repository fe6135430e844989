package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag value that must be one of a fixed set.
type choice struct {
	value   *string
	allowed []string
}

// addChoiceFlag adds a flag that takes one of the allowed values, and
// completes them. The default is what value holds.
func addChoiceFlag(cmd *cobra.Command, value *string, name, shorthand, usage string, allowed ...string) {
	cmd.Flags().VarP(&choice{value, allowed}, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	completeFlag(cmd, name, allowed...)
}

func (c *choice) String() string { return *c.value }
func (*choice) Type() string     { return "string" }

func (c *choice) Set(s string) error {
	s = strings.ToLower(s)
	if !slices.Contains(c.allowed, s) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = s
	return nil
}

// positiveInt is a flag value of at least 1.
type positiveInt int

func (p *positiveInt) String() string { return strconv.Itoa(int(*p)) }
func (*positiveInt) Type() string     { return "int" }

func (p *positiveInt) Set(s string) error {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 {
		return errors.New("must be a whole number of at least 1")
	}
	*p = positiveInt(n)
	return nil
}
