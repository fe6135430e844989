package operator_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/deploy"
)

// leaseOf returns the lease that the operator's log says it competes for.
func leaseOf(t *testing.T, operator *deploy.Operator) *coordinationv1.Lease {
	t.Helper()
	lease := &coordinationv1.Lease{}
	eventually(t, func() error {
		match := regexp.MustCompile(deploy.Namespace + `/(convaudit[-0-9a-f]*)`).FindStringSubmatch(operator.Log())
		if match == nil {
			return errors.New("the log names no lease")
		}
		return admin.Get(t.Context(), client.ObjectKey{Namespace: deploy.Namespace, Name: match[1]}, lease)
	})
	return lease
}

func TestRestartAndFailover(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	in := s.load(cases.MissingRolloutStrategy())
	leader := s.start()
	audit := s.audit(in.Target())
	audit.await(complete, lossy)
	audit.awaitEvents("FieldLost")
	audit.awaitSamples(leader, "convaudit_findings", lostSample(in))
	samples := audit.samples(leader, "convaudit_")

	must(t, leader.Stop(t.Context()))
	equal(t, "the lease's holder after SIGTERM", new(""), leaseOf(t, leader).Spec.HolderIdentity)
	must(t, leader.Restart(t.Context()))
	equal(t, "the first scrape after a restart", samples, audit.samples(leader, "convaudit_"))
	audit.rerun(complete)

	standby := s.start()
	audit.rerun(complete)
	audit.awaitSamples(standby, "convaudit_findings", lostSample(in))
	if strings.Contains(standby.Log(), "Audit started") {
		t.Error("the standby ran an audit")
	}

	leader.Kill()
	audit.awaitSamples(standby, "convaudit_findings", lostSample(in))
	audit.rerun(complete, lossy)
	// An audit's Events are out before the next one starts.
	audit.rerun(complete, lossy)
	audit.awaitEvents("FieldLost")
}

func TestLostLeaseEndsTheProcess(t *testing.T) {
	t.Parallel()
	operator := newShard(t).start()
	takeover := fmt.Sprintf(`{"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600, "renewTime": %s}}`, cases.Encode(metav1.NowMicro()))
	must(t, admin.Patch(t.Context(), leaseOf(t, operator), client.RawPatch(types.MergePatchType, []byte(takeover))))

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := operator.Wait(ctx); !errors.As(err, new(*exec.ExitError)) {
		t.Fatalf("want a failing exit status, got %v", err)
	}
	contains(t, "the log", operator.Log(), "leader election lost")
}

func TestTwoShards(t *testing.T) {
	t.Parallel()
	left, right := newShard(t), newShard(t)
	in := left.load(cases.MissingRolloutStrategy())
	leftOperator, rightOperator := left.start(), right.start()
	moving, staying, orphan := left.audit(in.Target()), right.audit(in.Target()), newShard(t).audit(in.Target())

	moving.await(complete)
	staying.await(complete)
	if name := leaseOf(t, leftOperator).Name; name == leaseOf(t, rightOperator).Name {
		t.Errorf("both shards use the lease %s", name)
	}
	moving.awaitSamples(leftOperator, "convaudit_findings", lostSample(in))
	staying.awaitSamples(rightOperator, "convaudit_findings", lostSample(in))
	equal(t, "the other shard's samples", nil, append(moving.samples(rightOperator, ""), staying.samples(leftOperator, "")...))

	moving.patch(fmt.Sprintf(`metadata: {labels: {%s: %s}}`, shardLabel, right.name))
	moving.awaitSamples(leftOperator, "convaudit_")
	moving.awaitSamples(rightOperator, "convaudit_findings", lostSample(in))
	leftOperator.Kill()
	moving.rerun(complete)
	moving.awaitEvents("FieldLost")
	orphan.neverAudited()
}

// hang makes a case's webhook hang, and returns a channel that is closed once it is called.
func hang(t *testing.T, in *cases.Installed) <-chan struct{} {
	called := make(chan struct{})
	notify := sync.OnceFunc(func() { close(called) })
	in.Webhook.Swap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a client that leaves.
		notify()
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	return called
}

func TestSIGTERMLeavesNoPartialStatus(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	in := s.load(cases.FrozenBastionStatus())
	operator := s.start()
	audit := s.audit(in.Target())
	before := audit.await(complete, lossy)

	called := hang(t, in)
	audit.request()
	receive(t, called)
	must(t, operator.Stop(t.Context()))
	contains(t, "the log", operator.Log(), "Audit cancelled")
	equal(t, "the status", before, audit.get().Status)

	in.Webhook.Swap(in.Release.Convert)
	must(t, operator.Restart(t.Context()))
	audit.await(complete, lossy)
}

func receive[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	select {
	case value := <-ch:
		return value
	case <-time.After(2 * time.Minute):
		t.Fatal("nothing arrived on the channel")
		panic("unreachable")
	}
}
