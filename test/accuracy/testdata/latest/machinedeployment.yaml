v1beta1:
  spec:
    clusterName: prod
    replicas: 4
    minReadySeconds: 10
    progressDeadlineSeconds: 900
    revisionHistoryLimit: 3
    selector: {matchLabels: {pool: general}}
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxSurge: 1, maxUnavailable: 0, deletePolicy: Oldest}
      remediation: {maxInFlight: 20%}
    template:
      metadata: {labels: {pool: general}}
      spec:
        clusterName: prod
        version: v1.33.4
        nodeDrainTimeout: 10m
        bootstrap:
          configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: prod-general}
        infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AWSMachineTemplate, name: prod-general}
  status:
    phase: ScalingUp
    observedGeneration: 1
    selector: pool=general
    replicas: 4
    updatedReplicas: 4
    readyReplicas: 3
    availableReplicas: 3
    unavailableReplicas: 1
    conditions: [{type: Available, status: "True", lastTransitionTime: "2026-05-04T10:08:00Z"}]
v1beta2:
  spec:
    clusterName: edge
    replicas: 0
    paused: false
    selector: {matchLabels: {pool: gpu}}
    rollout:
      after: "2026-07-01T00:00:00Z"
      strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
    deletion: {order: Newest}
    machineNaming: {template: "{{ .machineSet.name }}-{{ .random }}"}
    template:
      metadata: {labels: {pool: gpu}}
      spec:
        clusterName: edge
        version: v1.34.1
        minReadySeconds: 30
        bootstrap:
          configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: edge-gpu}
        infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: edge-gpu}
  status:
    phase: Running
    observedGeneration: 1
    selector: pool=gpu
    replicas: 0
    readyReplicas: 0
    availableReplicas: 0
    upToDateReplicas: 0
    conditions:
    - {type: Available, status: "True", reason: Available, message: "", observedGeneration: 1, lastTransitionTime: "2026-05-04T10:08:00Z"}
