// Command demo installs convaudit on a local control plane, lets it audit five
// faulty CRDs and a healthy one, and prints the status, Events and metrics. It
// fails if the findings are not the expected ones.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/deploy"
	"github.com/convaudit/convaudit/test/testenv"
)

// exhibit is a case, with the name of its ConversionAudit and its story.
type exhibit struct {
	name, story string
	cases.Case
}

func exhibits() []exhibit {
	return []exhibit{
		{"missing-rollout-strategy", "An upgrade's old version no longer declares a field that was applied.", cases.MissingRolloutStrategy()},
		{"empty-pod-metadata", "An embedded pod's metadata is pruned, and the converter blanks its siblings.", cases.EmptyPodMetadata()},
		{"moved-route-target", "A controller writes a route back with its target under another key.", cases.MovedRouteTarget()},
		{"frozen-bastion-status", "The converter restores status from its stash, over what was just written.", cases.FrozenBastionStatus()},
		{"subnets-without-ids", "A new list key is empty in every old item.", cases.SubnetsWithoutIDs()},
		{"healthy", "Fields are renamed, nested and stashed, and nothing is lost.", cases.Healthy()},
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, w io.Writer) (err error) {
	fmt.Fprintln(w, "Starting kube-apiserver and etcd, and applying dist/install.yaml")
	env, err := testenv.Start(testenv.Options{AggregateClusterRoles: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	install, err := deploy.Install(ctx, env)
	if err != nil {
		return err
	}

	for _, e := range exhibits() {
		fmt.Fprintf(w, "Loading %s, then: convaudit init %s --name %s | kubectl apply -f -\n", e.CRDName(), e.Kind, e.name)
		if err := load(ctx, install, e); err != nil {
			return err
		}
	}

	fmt.Fprintln(w, "Running the operator as", deploy.User)
	operator, err := install.Start(ctx)
	if err != nil {
		return err
	}
	defer operator.Kill()

	var audits []*v1alpha1.ConversionAudit
	for _, e := range exhibits() {
		audit, err := waitForAudit(ctx, env, e.name)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, operator.Log())
		}
		audits = append(audits, audit)
	}
	return show(ctx, w, env, operator, audits)
}

func load(ctx context.Context, install *deploy.Installation, e exhibit) error {
	if _, err := e.Install(ctx, install.Env); err != nil {
		return err
	}
	manifests, err := install.Init(ctx, e.Kind, "--name", e.name)
	if err != nil {
		return err
	}
	if _, err := install.Env.KubectlWithInput(ctx, manifests, "apply", "--filename=-"); err != nil {
		return err
	}
	return install.WaitUntilReadable(ctx, e.Resource("").GroupResource())
}

// waitForAudit returns the ConversionAudit once it is complete and its Events are out.
func waitForAudit(ctx context.Context, env *testenv.Env, name string) (*v1alpha1.ConversionAudit, error) {
	var audit v1alpha1.ConversionAudit
	return &audit, testenv.Eventually(ctx, func(ctx context.Context) error {
		data, err := env.Clientset.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String(), "conversionaudits", name).DoRaw(ctx)
		if err != nil {
			return err
		}
		audit = v1alpha1.ConversionAudit{}
		if err := json.Unmarshal(data, &audit); err != nil {
			return err
		}
		if !meta.IsStatusConditionTrue(audit.Status.Conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("audit %s is not complete: %v", name, audit.Status.Conditions)
		}
		events, err := env.Clientset.EventsV1().Events(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{FieldSelector: "regarding.name=" + name})
		if err == nil && len(events.Items) < len(audit.Status.Findings) {
			return fmt.Errorf("audit %s has %d findings and %d Events", name, len(audit.Status.Findings), len(events.Items))
		}
		return err
	})
}

func show(ctx context.Context, w io.Writer, env *testenv.Env, operator *deploy.Operator, audits []*v1alpha1.ConversionAudit) error {
	kubectl := func(args ...string) error {
		out, err := env.Kubectl(ctx, args...)
		fmt.Fprintf(w, "\n$ kubectl %s\n%s", strings.Join(args, " "), out)
		return err
	}

	errs := []error{kubectl("get", "conversionaudits")}
	for i, e := range exhibits() {
		status := audits[i].Status
		fmt.Fprintf(w, "\n# %s: %s\n", e.name, e.story)
		lossless := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionLossless)
		fmt.Fprintf(w, "Lossless=%s: %s\n", lossless.Status, lossless.Message)
		for _, f := range status.Findings {
			fmt.Fprintf(w, "  %s %s at %s\n    %s\n", f.Severity, f.Reason, f.Path, f.Message)
			for _, object := range f.Objects {
				fmt.Fprintf(w, "    Object: %s\n", object)
			}
			fmt.Fprintf(w, "    Remedy: %s\n", f.Remedy)
		}
		errs = append(errs, e.Verify(status.Findings))
	}
	errs = append(errs, kubectl("get", "events.events.k8s.io", "-o", "custom-columns=AUDIT:.regarding.name,TYPE:.type,REASON:.reason,NOTE:.note"))

	samples, err := operator.Metrics(ctx)
	samples = slices.DeleteFunc(samples, func(s string) bool {
		return !strings.HasPrefix(s, "convaudit_findings") && !strings.HasPrefix(s, "convaudit_audit_complete")
	})
	fmt.Fprintf(w, "\n# Some of the metrics\n%s\n", strings.Join(samples, "\n"))
	return errors.Join(append(errs, err)...)
}
