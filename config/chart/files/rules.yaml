# Every replica exports the same series, so the rules take their maximum.
#
# The "or" clause of a rule keeps its alert as it was for up to ten minutes while
# no replica reports the audit at all. A restart therefore resolves nothing, and
# a fix still resolves the alert at the next scrape.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: convaudit
spec:
  groups:
  - name: convaudit
    rules:
    - alert: ConvauditDataLost
      expr: |
        max by (audit, group, kind, reason) (convaudit_findings{severity="error"}) > 0
        or (
          max by (audit, group, kind, reason) (ALERTS{alertname="ConvauditDataLost"})
          and on (audit) last_over_time(convaudit_audit_complete[10m])
          unless on (audit) convaudit_audit_complete
        )
      labels:
        severity: critical
      annotations:
        summary: Custom resources have lost data, or will on their next write.
        description: >-
          {{ $labels.kind }}.{{ $labels.group }} has {{ $labels.reason }} errors.
          "kubectl describe conversionaudit {{ $labels.audit }}" shows the paths and remedies.
        runbook: docs/alerts.md#convauditdatalost
    - alert: ConvauditDataAtRisk
      expr: |
        max by (audit, group, kind, reason) (convaudit_findings{severity="warning"}) > 0
        or (
          max by (audit, group, kind, reason) (ALERTS{alertname="ConvauditDataAtRisk"})
          and on (audit) last_over_time(convaudit_audit_complete[10m])
          unless on (audit) convaudit_audit_complete
        )
      labels:
        severity: warning
      annotations:
        summary: Data in custom resources is at risk from version conversion.
        description: >-
          {{ $labels.kind }}.{{ $labels.group }} has {{ $labels.reason }} warnings.
          "kubectl describe conversionaudit {{ $labels.audit }}" shows the paths and remedies.
        runbook: docs/alerts.md#convauditdataatrisk
    - alert: ConvauditAuditIncomplete
      expr: |
        (max by (audit) (convaudit_audit_complete) == 0 and on (audit) convaudit_audit_interval_seconds)
        or (
          max by (audit) (ALERTS{alertname="ConvauditAuditIncomplete"})
          and on (audit) last_over_time(convaudit_audit_complete[10m])
          unless on (audit) convaudit_audit_complete
        )
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: A ConversionAudit cannot check everything.
        description: >-
          Loss may go unseen. The Ready condition in
          "kubectl describe conversionaudit {{ $labels.audit }}" says what to do.
        runbook: docs/alerts.md#convauditauditincomplete
    - alert: ConvauditAuditStale
      expr: |
        time() - max by (audit) (convaudit_last_success_timestamp_seconds)
          > 2 * max by (audit) (convaudit_audit_interval_seconds)
        or (
          max by (audit) (ALERTS{alertname="ConvauditAuditStale"})
          and on (audit) last_over_time(convaudit_audit_complete[10m])
          unless on (audit) convaudit_audit_complete
        )
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: A ConversionAudit is overdue.
        description: >-
          The audit {{ $labels.audit }} has not completed for more than twice its interval.
        runbook: docs/alerts.md#convauditauditstale
    - alert: ConvauditOperatorAbsent
      expr: |
        absent(convaudit_audit_duration_seconds_count)
      for: 5m
      labels:
        severity: warning
      annotations:
        summary: No convaudit operator is being scraped.
        description: >-
          No audit runs, or nobody sees its results. The other convaudit alerts cannot fire.
        runbook: docs/alerts.md#convauditoperatorabsent
