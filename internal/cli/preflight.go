package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/util/cert"

	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/manifest"
	"github.com/convaudit/convaudit/internal/scan"
)

type preflightOptions struct {
	scope                 scopeFlags
	report                reportFlags
	files                 []string
	webhookURL, webhookCA string
}

func newPreflightCommand(g *globals) *cobra.Command {
	var o preflightOptions
	cmd := &cobra.Command{
		Use:   "preflight -f FILE|DIR|-",
		Short: "Report what proposed CRDs would do to the live objects",
		Long: `Report what proposed CRDs would do to the live objects, before they are applied.
Other kinds in the input are passed over, so a whole release will do.

Conversion goes through the installed webhook, and versions that it does not
know are listed as skipped. To try a new release's converter, run it anywhere
and give --webhook-url: it is then sent the live objects.

` + exitStatusHelp,
		Example: `  convaudit preflight -f release.yaml
  helm template ./chart --include-crds | convaudit preflight -f -
  convaudit preflight -f crds/ --webhook-url https://localhost:9443/convert --webhook-ca ca.crt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), g) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "File or folder that holds the proposed CRDs, or - for standard input")
	flags.StringVar(&o.webhookURL, "webhook-url", "", "HTTPS URL of the candidate conversion webhook")
	flags.StringVar(&o.webhookCA, "webhook-ca", "", "PEM file of the CA that signed the candidate's certificate (default: the system's)")
	o.scope.addFlags(g, cmd)
	o.scope.addProbesFlag(cmd)
	o.report.addFlags(cmd)
	return cmd
}

func (o *preflightOptions) run(ctx context.Context, g *globals) error {
	if len(o.files) == 0 {
		return errors.New("give the proposed CRDs with -f")
	}
	webhook, err := o.candidate()
	if err != nil {
		return err
	}
	documents, err := manifest.Read(o.files, g.streams.In)
	if err != nil {
		return err
	}
	crds, err := scan.ProposedCRDs(ctx, documents)
	if err != nil {
		return err
	}
	if len(crds) == 0 {
		return fmt.Errorf("%s: there is no CustomResourceDefinition in it", describeFiles(o.files))
	}

	var result *audit.Report
	err = o.scope.run(ctx, g, nil, func(ctx context.Context, scanner *scan.Scanner, req scan.Request) (err error) {
		o.report.apply(&req)
		result, err = scanner.Preflight(ctx, req, scan.Proposal{CRDs: crds, Webhook: webhook})
		return err
	})
	if err != nil {
		return err
	}
	return o.report.print(g, result)
}

// candidate returns the webhook that the flags name, or nil.
func (o *preflightOptions) candidate() (*apiextensionsv1.WebhookClientConfig, error) {
	if o.webhookURL == "" {
		if o.webhookCA != "" {
			return nil, errors.New("--webhook-ca needs --webhook-url")
		}
		return nil, nil
	}
	if parsed, err := url.Parse(o.webhookURL); err != nil || parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil {
		return nil, errors.New("--webhook-url must start with https:// and hold no user name or password")
	}
	config := &apiextensionsv1.WebhookClientConfig{URL: &o.webhookURL}
	if o.webhookCA == "" {
		return config, nil
	}
	var err error
	if config.CABundle, err = os.ReadFile(o.webhookCA); err != nil {
		return nil, fmt.Errorf("--webhook-ca: %w", err)
	}
	if _, err := cert.ParseCertsPEM(config.CABundle); err != nil {
		return nil, fmt.Errorf("--webhook-ca: %s: %w", o.webhookCA, err)
	}
	return config, nil
}

func describeFiles(paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		if names[i] = path; path == manifest.Stdin {
			names[i] = "standard input"
		}
	}
	return strings.Join(names, ", ")
}
