v1beta1:
  spec:
    clusterName: prod
    version: v1.33.4
    providerID: aws:///eu-west-1a/i-0a1b2c3d
    failureDomain: eu-west-1a
    nodeDrainTimeout: 10m
    nodeDeletionTimeout: 10s
    bootstrap:
      dataSecretName: prod-general-x7k2p
      configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfig, name: prod-general-x7k2p, namespace: default}
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AWSMachine, name: prod-general-x7k2p}
  status:
    phase: Running
    observedGeneration: 1
    lastUpdated: "2026-05-04T10:06:00Z"
    bootstrapReady: true
    infrastructureReady: true
    nodeRef: {apiVersion: v1, kind: Node, name: ip-10-0-1-17}
    addresses: [{type: InternalIP, address: 10.0.1.17}, {type: InternalDNS, address: ip-10-0-1-17.internal}]
    conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-05-04T10:06:00Z"}
    - {type: NodeHealthy, status: "True", lastTransitionTime: "2026-05-04T10:07:00Z"}
v1beta2:
  spec:
    clusterName: edge
    version: v1.34.1
    minReadySeconds: 30
    readinessGates: [{conditionType: NetworkReady}]
    deletion: {nodeDrainTimeoutSeconds: 0, nodeDeletionTimeoutSeconds: 10}
    taints: [{key: dedicated, value: gpu, effect: NoSchedule, propagation: Always}]
    bootstrap:
      configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: edge-gpu-q4m8z}
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: edge-gpu-q4m8z}
  status:
    phase: Provisioning
    observedGeneration: 1
    initialization: {bootstrapDataSecretCreated: true, infrastructureProvisioned: false}
    nodeRef: {name: ip-10-1-4-9}
    addresses: [{type: InternalIP, address: 10.1.4.9}]
    conditions:
    - {type: Ready, status: "False", reason: NotReady, message: Waiting for the instance, observedGeneration: 1, lastTransitionTime: "2026-05-04T10:06:00Z"}
