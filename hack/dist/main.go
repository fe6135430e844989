// Command dist builds a release: an archive for each platform, the install
// manifest, the chart, a krew manifest and the checksums of them all. It runs in
// the top folder of the repository.
package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const chartDir = "config/chart"

// release says what to build, and remembers what has been built.
type release struct {
	version, baseURL, out string
	// static builds without cgo and without the builder's paths.
	static bool
	// checksums has the SHA-256 of each file written so far, by name.
	checksums map[string]string
}

func main() {
	log.SetFlags(0)
	r := release{checksums: map[string]string{}}
	flag.StringVar(&r.version, "version", "", "version of the release (default: the chart's, after a v)")
	flag.StringVar(&r.baseURL, "base-url", os.Getenv("BASE_URL"), "where the archives will be served, for the krew manifest (default: $BASE_URL, or bare file names)")
	flag.StringVar(&r.out, "out", "dist", "folder to write to")
	flag.BoolVar(&r.static, "static", true, "build without cgo and paths; false reuses the cache of ordinary builds")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64", "GOOS/GOARCH pairs to build")
	flag.Parse()
	if err := r.build(context.Background(), strings.Split(*platforms, ",")); err != nil {
		log.Fatal(err)
	}
}

func (r *release) build(ctx context.Context, platforms []string) error {
	chartVersion, err := readChartVersion()
	if err != nil {
		return err
	}
	r.version = cmp.Or(r.version, "v"+chartVersion)
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}

	var plugins []krewPlatform
	for _, platform := range platforms {
		goos, goarch, ok := strings.Cut(platform, "/")
		if !ok {
			return fmt.Errorf("platform %q is not GOOS/GOARCH", platform)
		}
		archive, err := r.writePlugin(ctx, goos, goarch)
		if err != nil {
			return fmt.Errorf("building for %s: %w", platform, err)
		}
		plugins = append(plugins, r.krewPlatform(goos, goarch, archive))
	}
	if err := r.writeKrewManifest(plugins); err != nil {
		return err
	}
	if err := r.writeArchive("convaudit-"+chartVersion+".tgz", chartDir, "convaudit"); err != nil {
		return err
	}
	install, err := os.ReadFile("dist/install.yaml")
	if err != nil {
		return err
	}
	if err := r.write("install.yaml", install); err != nil {
		return err
	}

	var sums strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.checksums)) {
		fmt.Fprintf(&sums, "%s  %s\n", r.checksums[name], name)
	}
	return r.write("checksums.txt", []byte(sums.String()))
}

func (r *release) write(name string, data []byte) error {
	path := filepath.Join(r.out, name)
	log.Println(path)
	r.checksums[name] = fmt.Sprintf("%x", sha256.Sum256(data))
	return os.WriteFile(path, data, 0o644)
}

func readChartVersion() (string, error) {
	data, err := os.ReadFile(filepath.Join(chartDir, "Chart.yaml"))
	if err != nil {
		return "", err
	}
	var chart struct {
		Version string `json:"version"`
	}
	err = yaml.Unmarshal(data, &chart)
	return chart.Version, err
}
