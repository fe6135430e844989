v1beta1:
  spec:
    paused: false
    clusterNetwork:
      apiServerPort: 6443
      serviceDomain: cluster.local
      pods: {cidrBlocks: [192.168.0.0/16]}
      services: {cidrBlocks: [10.128.0.0/12]}
    controlPlaneEndpoint: {host: api.prod.example.com, port: 6443}
    controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: prod, namespace: default}
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AWSCluster, name: prod}
    topology:
      class: quick-start
      version: v1.33.4
      controlPlane:
        replicas: 3
        nodeDrainTimeout: 5m
        metadata: {labels: {tier: control-plane}}
      workers:
        machineDeployments:
        - {class: default-worker, name: general, replicas: 4, failureDomain: eu-west-1a, minReadySeconds: 10}
        - {class: default-worker, name: batch, replicas: 0, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}}
      variables:
      - {name: region, value: eu-west-1}
      - {name: proxy, value: {enabled: false, exceptions: [localhost]}}
  status:
    phase: Provisioned
    observedGeneration: 1
    infrastructureReady: true
    controlPlaneReady: true
    failureDomains:
      eu-west-1a: {controlPlane: true}
      eu-west-1b: {controlPlane: false, attributes: {kind: local-zone}}
    conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-05-04T10:00:00Z"}
    - {type: ControlPlaneReady, status: "False", severity: Warning, reason: ScalingUp, message: Scaling up to 3 replicas, lastTransitionTime: "2026-05-04T10:02:00Z"}
v1beta2:
  spec:
    paused: false
    clusterNetwork:
      apiServerPort: 6443
      pods: {cidrBlocks: [192.168.0.0/16]}
    controlPlaneEndpoint: {host: api.edge.example.com, port: 6443}
    controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: edge}
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: edge}
    availabilityGates: [{conditionType: AddonsReady, polarity: Positive}]
    topology:
      classRef: {name: quick-start, namespace: classes}
      version: v1.34.1
      controlPlane:
        replicas: 1
        deletion: {nodeDrainTimeoutSeconds: 300}
        healthCheck:
          enabled: true
          checks:
            nodeStartupTimeoutSeconds: 600
            unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 300}]
      workers:
        machineDeployments:
        - {class: default-worker, name: general, replicas: 2, deletion: {order: Oldest}}
        - {class: default-worker, name: gpu, rollout: {strategy: {type: OnDelete}}}
      variables: [{name: region, value: eu-north-1}]
  status:
    phase: Provisioned
    observedGeneration: 1
    initialization: {infrastructureProvisioned: true, controlPlaneInitialized: false}
    controlPlane: {desiredReplicas: 1, replicas: 1, readyReplicas: 0, availableReplicas: 0, upToDateReplicas: 1}
    failureDomains: [{name: eu-north-1a, controlPlane: true}, {name: eu-north-1b, controlPlane: false}]
    conditions:
    - {type: Available, status: "False", reason: NotAvailable, message: The control plane is starting, observedGeneration: 1, lastTransitionTime: "2026-05-04T10:00:00Z"}
    - {type: Paused, status: "False", reason: NotPaused, message: "", observedGeneration: 1, lastTransitionTime: "2026-05-04T09:58:00Z"}
    deprecated:
      v1beta1:
        conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-05-04T10:00:00Z"}]
