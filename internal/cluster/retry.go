package cluster

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
)

// requestTimeout bounds one request with all its retries. A list at a version
// whose webhook hangs would otherwise hang with it.
const requestTimeout = 25 * time.Second

// retry repeats a read while the server is overloaded, restarting, or setting
// up the storage of a CRD that has just changed.
func retry[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 6, Cap: 3 * time.Second}
	// A server that has just started refuses everyone until it has loaded its
	// roles.
	restarted := false
	for first := true; ; first = false {
		value, err := read(ctx)
		down := utilnet.IsConnectionRefused(err) || utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err) ||
			utilnet.IsHTTP2ConnectionLost(err) || errors.Is(err, io.ErrUnexpectedEOF)
		restarted = restarted || down
		busy := apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) ||
			apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err) || first && apierrors.IsInternalError(err)
		transient := down || busy || restarted && apierrors.IsForbidden(err)
		if !transient || conversionFailure(err) || cacheBehind(err) {
			return value, err
		}
		pause := backoff.Step()
		if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
			pause = max(pause, time.Duration(seconds)*time.Second)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return value, err
		}
	}
}

// conversionFailure reports whether the server blames a conversion webhook. It
// has no code or reason for that, only words.
func conversionFailure(err error) bool { return strings.Contains(err.Error(), "conversion webhook") }

// cacheBehind reports whether the server has waited in vain for a version's
// cache. One object that fails to convert stops it for good.
func cacheBehind(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}
