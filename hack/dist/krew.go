package main

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

type krewPlugin struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              krewSpec `json:"spec"`
}

type krewSpec struct {
	Version          string         `json:"version"`
	ShortDescription string         `json:"shortDescription"`
	Description      string         `json:"description"`
	Platforms        []krewPlatform `json:"platforms"`
}

type krewPlatform struct {
	Selector metav1.LabelSelector `json:"selector"`
	URI      string               `json:"uri"`
	SHA256   string               `json:"sha256"`
	Bin      string               `json:"bin"`
}

// krewPlatform describes an archive that has been written.
func (r *release) krewPlatform(goos, goarch, archive string) krewPlatform {
	uri := archive
	if r.baseURL != "" {
		uri = strings.TrimSuffix(r.baseURL, "/") + "/" + archive
	}
	return krewPlatform{
		Selector: metav1.LabelSelector{MatchLabels: map[string]string{"os": goos, "arch": goarch}},
		URI:      uri,
		SHA256:   r.checksums[archive],
		Bin:      binaryName(goos),
	}
}

func (r *release) writeKrewManifest(platforms []krewPlatform) error {
	data, err := yaml.Marshal(krewPlugin{
		TypeMeta:   metav1.TypeMeta{APIVersion: "krew.googlecontainertools.github.com/v1alpha2", Kind: "Plugin"},
		ObjectMeta: metav1.ObjectMeta{Name: "convaudit"},
		Spec: krewSpec{
			Version:          r.version,
			ShortDescription: "Find the data that CRD version conversion loses",
			Description:      "Audits the custom resources of a live cluster, with read-only access, for data\nthat version conversion has lost or that the next write will lose.\n",
			Platforms:        platforms,
		},
	})
	if err != nil {
		return err
	}
	// krew wants the file to be named after the plugin.
	return r.write("convaudit.yaml", data)
}
