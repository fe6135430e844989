// Package compare finds the differences in meaning between two objects under
// their schemas. It also holds the vocabulary for that: schema nodes and paths.
package compare
