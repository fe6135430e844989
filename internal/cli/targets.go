package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/scan"
)

// targetHelp describes TARGET, for the help of the commands that take it.
const targetHelp = `A TARGET is a CRD's kind, plural, singular or short name in any letter case,
with or without ".GROUP"; a category; '*.SUFFIX' for every group that is or ends
in SUFFIX; or '*' for every CRD.`

var everyCRD = v1alpha1.Target{Group: v1alpha1.AnyGroup, Kind: v1alpha1.AnyKind}

// resolveTargets turns the names on a command line into targets, among the
// installed kinds. As in kubectl, one argument may list several with commas.
func resolveTargets(kinds []scan.Kind, args []string) ([]v1alpha1.Target, error) {
	var targets []v1alpha1.Target
	var errs []error
	for _, arg := range args {
		for name := range strings.SplitSeq(arg, ",") {
			found, err := resolveTarget(kinds, strings.TrimSpace(name))
			errs = append(errs, err)
			for _, t := range found {
				if !slices.Contains(targets, t) {
					targets = append(targets, t)
				}
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return targets, nil
}

func resolveTarget(kinds []scan.Kind, arg string) ([]v1alpha1.Target, error) {
	if arg == everyCRD.String() {
		return []v1alpha1.Target{everyCRD}, nil
	}
	name, group, _ := strings.Cut(strings.ToLower(arg), ".")
	if name == v1alpha1.AnyKind {
		target := v1alpha1.Target{Group: v1alpha1.SuffixPrefix + group, Kind: v1alpha1.AnyKind}
		if !scan.SelectsAny(target, kinds) {
			return nil, noSuchTarget(kinds, arg)
		}
		return []v1alpha1.Target{target}, nil
	}

	// One CRD's short name does not compete with another's real name.
	matches := kindsNamed(kinds, name, group, longNames)
	if len(matches) == 0 {
		matches = kindsNamed(kinds, name, group, shortNames)
	}
	if len(matches) > 1 {
		var names []string
		for _, k := range matches {
			names = append(names, crdName(k))
		}
		return nil, fmt.Errorf("%q names several CRDs; choose among %s", arg, strings.Join(names, ", "))
	}
	if len(matches) == 0 {
		matches = kindsNamed(kinds, name, group, categories)
	}
	if len(matches) == 0 {
		return nil, noSuchTarget(kinds, arg)
	}
	var targets []v1alpha1.Target
	for _, k := range matches {
		targets = append(targets, v1alpha1.Target{Group: k.Group, Kind: k.Names.Kind})
	}
	return targets, nil
}

// kindsNamed returns the kinds that have name among their names, in group
// unless it is empty.
func kindsNamed(kinds []scan.Kind, name, group string, names func(scan.Kind) []string) []scan.Kind {
	var matches []scan.Kind
	for _, k := range kinds {
		if (group == "" || group == k.Group) && slices.Contains(names(k), name) {
			matches = append(matches, k)
		}
	}
	return matches
}

func longNames(k scan.Kind) []string {
	return []string{strings.ToLower(k.Names.Kind), k.Names.Plural, k.Names.Singular}
}
func shortNames(k scan.Kind) []string { return k.Names.ShortNames }
func categories(k scan.Kind) []string { return k.Names.Categories }
func crdName(k scan.Kind) string      { return k.Names.Plural + "." + k.Group }

// noSuchTarget returns the error for a name that matches nothing, with the
// target that was most likely meant.
func noSuchTarget(kinds []scan.Kind, arg string) error {
	if len(kinds) == 0 {
		return fmt.Errorf("no CRD matches %q: the cluster has no CRDs", arg)
	}
	var whole, bare []spelling
	for _, k := range kinds {
		everyKind := "'*." + k.Group + "'"
		whole = append(whole, spelling{k.Group, everyKind}, spelling{"*." + k.Group, everyKind})
		for _, name := range slices.Concat(longNames(k), shortNames(k)) {
			meant := k.Names.Kind + "." + k.Group
			whole = append(whole, spelling{name + "." + k.Group, meant})
			bare = append(bare, spelling{name, meant})
		}
	}
	name, _, _ := strings.Cut(arg, ".")
	// A long group in common must not make any two kinds look alike, so the
	// name alone sets the tolerance.
	meant, ok := nearest(arg, whole, tolerance(name))
	if !ok && name != v1alpha1.AnyKind {
		meant, ok = nearest(name, bare, tolerance(name))
	}
	if !ok {
		return fmt.Errorf("no CRD matches %q; \"kubectl get crds\" lists them, and built-in kinds are not audited", arg)
	}
	return fmt.Errorf("no CRD matches %q; did you mean %s?", arg, meant)
}
