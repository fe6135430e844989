{{- range $shard := .Values.shards | default (list dict) }}
{{- $name := "convaudit" }}
{{- if $.Values.shards }}
{{- $name = printf "convaudit-%s" (required "each shard needs a name" $shard.name) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  selector:
    matchLabels:
      {{- include "convaudit.labels" $ | nindent 6 }}
      app.kubernetes.io/instance: {{ $name }}
  template:
    metadata:
      labels:
        {{- include "convaudit.labels" $ | nindent 8 }}
        app.kubernetes.io/instance: {{ $name }}
      {{- with $.Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: convaudit
      terminationGracePeriodSeconds: 30
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: operator
        image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion | toString) | quote }}
        imagePullPolicy: {{ $.Values.image.pullPolicy }}
        args:
        - operator
        - --leader-elect
        - --metrics-bind-address=:8443
        - --health-probe-bind-address=:8081
        {{- if not $.Values.metrics.secure }}
        - --metrics-secure=false
        {{- end }}
        {{- if $.Values.metrics.certSecret }}
        - --metrics-cert-dir=/etc/convaudit/metrics
        {{- end }}
        {{- if $.Values.shards }}
        - {{ printf "--shard-selector=%s" (required "each shard needs a selector" $shard.selector) | quote }}
        {{- end }}
        {{- range $.Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: GOMEMLIMIT
          value: {{ quote $.Values.goMemLimit }}
        ports:
        - name: metrics
          containerPort: 8443
        - name: health
          containerPort: 8081
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          {{- toYaml $.Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
      {{- with $.Values.metrics.certSecret }}
        volumeMounts:
        - name: metrics-cert
          mountPath: /etc/convaudit/metrics
          readOnly: true
      volumes:
      - name: metrics-cert
        secret:
          secretName: {{ quote . }}
      {{- end }}
{{- end }}
