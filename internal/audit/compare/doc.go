// Package compare finds the differences in meaning between two objects under
// their schemas.
package compare
