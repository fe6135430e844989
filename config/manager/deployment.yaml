apiVersion: apps/v1
kind: Deployment
metadata:
  name: convaudit
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: convaudit
      app.kubernetes.io/instance: convaudit
  template:
    metadata:
      labels:
        app.kubernetes.io/name: convaudit
        app.kubernetes.io/instance: convaudit
    spec:
      serviceAccountName: convaudit
      terminationGracePeriodSeconds: 30
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: operator
        # No image is published. "make deploy" builds one and names it here.
        image: convaudit:dev
        imagePullPolicy: IfNotPresent
        args:
        - operator
        - --leader-elect
        - --metrics-bind-address=:8443
        - --health-probe-bind-address=:8081
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        # About 80% of the memory limit, so that Go collects before the kernel kills.
        - name: GOMEMLIMIT
          value: 400MiB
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
          requests:
            cpu: 100m
            memory: 128Mi
          limits:
            cpu: "2"
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
