package cluster

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
			apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err) ||
			first && apierrors.IsInternalError(err) && !conversionFailure(err)
		if !down && !busy && (!restarted || !apierrors.IsForbidden(err)) {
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
