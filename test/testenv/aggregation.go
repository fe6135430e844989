package testenv

import (
	"context"
	"fmt"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
)

// aggregateClusterRoles runs kube-controller-manager's aggregation and token
// controllers until Stop. Where that program is missing, a loop aggregates.
func (e *Env) aggregateClusterRoles() error {
	ctx, cancel := context.WithCancel(context.Background())
	run := func() {
		// A round that fails, as during a restart, is made up for by the next.
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = e.aggregateOnce(ctx) }, 250*time.Millisecond)
	}

	if manager := e.controllerManager(); manager != "" {
		cmd, err := e.startControllerManager(ctx, manager, "clusterrole-aggregation-controller,serviceaccount-token-controller")
		if err != nil {
			cancel()
			return fmt.Errorf("starting kube-controller-manager: %w", err)
		}
		run = func() { _ = cmd.Wait() }
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		run()
	}()
	e.onStop(func() error {
		cancel()
		<-done
		return nil
	})

	return Eventually(ctx, func(ctx context.Context) error {
		view, err := e.Clientset.RbacV1().ClusterRoles().Get(ctx, "view", metav1.GetOptions{})
		if err == nil && len(view.Rules) == 0 {
			return fmt.Errorf("the built-in ClusterRole %s is not aggregated", view.Name)
		}
		return err
	})
}

func (e *Env) aggregateOnce(ctx context.Context) error {
	client := e.Clientset.RbacV1().ClusterRoles()
	roles, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, role := range roles.Items {
		if role.AggregationRule == nil {
			continue
		}
		rules, err := selectedRules(role.AggregationRule, roles.Items)
		if err != nil {
			return err
		}
		if equality.Semantic.DeepEqual(rules, role.Rules) {
			continue
		}
		role.Rules = rules
		if _, err := client.Update(ctx, &role, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func selectedRules(aggregation *rbacv1.AggregationRule, roles []rbacv1.ClusterRole) ([]rbacv1.PolicyRule, error) {
	var rules []rbacv1.PolicyRule
	for _, labelSelector := range aggregation.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&labelSelector)
		if err != nil {
			return nil, err
		}
		for _, role := range roles {
			if selector.Matches(labels.Set(role.Labels)) {
				rules = append(rules, role.Rules...)
			}
		}
	}
	return rules, nil
}
