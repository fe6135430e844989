package checks

import (
	"context"
	"fmt"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
)

// Storage finds versions that storedVersions or managedFields still name, and
// that will stop an upgrade or an apply.
var Storage = &Check{Name: "storage", Object: checkManagerVersions, Kind: checkStoredVersions}

func checkStoredVersions(_ context.Context, k *Kind) ([]Observation, error) {
	var found []Observation
	for _, name := range k.CRD.Status.StoredVersions {
		o := Observation{
			Reason: v1alpha1.ReasonStaleVersion, Severity: v1alpha1.SeverityWarning,
			Path: status.Field("storedVersions"), Versions: []string{name},
			Remedy: fmt.Sprintf("Rewrite every object so that it is stored at the storage version (a StorageVersionMigration does that), then remove %s from the CRD's status.storedVersions.", name),
		}
		switch v := k.Version(name); {
		case v == k.Storage:
			continue
		case v == nil:
			o.Message = fmt.Sprintf("The CRD drops %s while objects may still be stored at it, so the API server will refuse the CRD.", name)
		case !v.Served:
			o.Message = fmt.Sprintf("Objects may still be stored at %s, which is not served, so an upgrade that removes it will be refused.", name)
		default:
			o.Severity = v1alpha1.SeverityInfo
			o.Message = fmt.Sprintf("Objects may still be stored at %s, so it cannot be removed from the CRD yet.", name)
		}
		found = append(found, o)
	}
	return found, nil
}

func checkManagerVersions(ctx context.Context, k *Kind, o *Object) ([]Observation, error) {
	var found []Observation
	for _, m := range o.managers {
		stale := func(severity v1alpha1.Severity, message, remedy string) {
			found = append(found, Observation{
				Reason: v1alpha1.ReasonStaleVersion, Severity: severity, Path: metadata.Field("managedFields"),
				Versions: []string{m.version}, Writers: []string{m.name},
			}.saying(fmt.Sprintf(message, m.version), fmt.Sprintf(remedy, m.version)))
		}
		const rewrite = "Move the writer to a served version, and remove the entries at %s from metadata.managedFields."
		switch v, view := k.Version(m.version), o.View(m.version); {
		case v == nil:
			stale(v1alpha1.SeverityError, "managedFields names %s, which the CRD does not have, so a server-side apply fails and any other write wipes all ownership.", rewrite)
		case !v.Served:
			stale(v1alpha1.SeverityWarning, "managedFields names %s, which is not served, so server-side applies will fail once it is removed.", rewrite)
		case v != k.Storage && view != nil && o.Stored != nil:
			leaks, err := k.leaksInto(ctx, o, view)
			if err != nil {
				return found, err
			}
			if leaks {
				stale(v1alpha1.SeverityError, "managedFields names %s, and conversion leaves fields in the object that %[1]s does not declare, so a server-side apply at another version fails.",
					"Make conversion return only what %s declares, or remove its entries from metadata.managedFields.")
			}
		}
	}
	return found, nil
}

// leaksInto reports whether conversion passes a field through to a version that
// does not declare it. A read prunes it, but server-side apply does not.
func (k *Kind) leaksInto(ctx context.Context, o *Object, view *View) (bool, error) {
	for _, d := range k.projected(o, view) {
		if d.To != nil {
			continue
		}
		leaks, err := ask(k, question{"leaks", view.Version, d.Path.Pattern()}, func() (bool, error) {
			unpruned, err := k.Convert(ctx, o.Stored, view.Version)
			value, _ := d.Path.Get(unpruned)
			return !compare.Zero(value), unlessRejected(err)
		})
		if leaks || err != nil {
			return leaks, err
		}
	}
	return false, nil
}
