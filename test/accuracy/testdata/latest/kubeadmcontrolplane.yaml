v1beta1:
  spec:
    replicas: 3
    version: v1.33.4
    rolloutBefore: {certificatesExpiryDays: 21}
    rolloutStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}
    remediationStrategy: {maxRetry: 5, retryPeriod: 2m, minHealthyPeriod: 2h}
    machineTemplate:
      nodeDrainTimeout: 5m
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AWSMachineTemplate, name: prod-control-plane}
    kubeadmConfigSpec:
      clusterConfiguration:
        clusterName: prod
        imageRepository: images.example.com/kubernetes
        apiServer:
          certSANs: [api.prod.example.com, localhost]
          timeoutForControlPlane: 8m
          extraArgs: {cloud-provider: external, audit-log-maxage: "30"}
          extraVolumes: [{name: audit, hostPath: /var/log/audit, mountPath: /var/log/audit, readOnly: false, pathType: DirectoryOrCreate}]
        controllerManager:
          extraArgs: {cloud-provider: external}
        etcd:
          local: {dataDir: /var/lib/etcd, extraArgs: {quota-backend-bytes: "8589934592"}}
      initConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.local_hostname }}"
          kubeletExtraArgs: {cloud-provider: external}
          taints: []
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.local_hostname }}"
          kubeletExtraArgs: {cloud-provider: external}
      files:
      - {path: /etc/kubernetes/audit.yaml, owner: "root:root", permissions: "0600", content: "rules:\n- level: Metadata\n"}
      - {path: /etc/kubernetes/encryption.yaml, contentFrom: {secret: {name: prod-encryption, key: config}}}
      preKubeadmCommands: [swapoff -a, modprobe br_netfilter]
      ntp: {enabled: true, servers: [time.example.com]}
  status:
    observedGeneration: 1
    selector: cluster.x-k8s.io/cluster-name=prod
    version: v1.33.4
    initialized: true
    ready: true
    replicas: 3
    updatedReplicas: 3
    readyReplicas: 3
    unavailableReplicas: 0
    conditions: [{type: Available, status: "True", lastTransitionTime: "2026-05-04T10:04:00Z"}]
v1beta2:
  spec:
    replicas: 1
    version: v1.34.1
    rollout:
      strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0}}
    remediation: {maxRetry: 3, retryPeriodSeconds: 120}
    machineTemplate:
      spec:
        deletion: {nodeDrainTimeoutSeconds: 300}
        infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: edge-control-plane}
    kubeadmConfigSpec:
      clusterConfiguration:
        certificateValidityPeriodDays: 180
        apiServer:
          extraArgs: [{name: audit-log-maxage, value: "7"}, {name: cloud-provider, value: external}]
      initConfiguration:
        timeouts: {controlPlaneComponentHealthCheckSeconds: 480, kubeletHealthCheckSeconds: 120}
        nodeRegistration:
          kubeletExtraArgs: [{name: node-labels, value: tier=edge}, {name: cloud-provider, value: external}]
      joinConfiguration:
        timeouts: {controlPlaneComponentHealthCheckSeconds: 480}
        nodeRegistration: {imagePullPolicy: IfNotPresent}
      users: [{name: operator, sudo: "ALL=(ALL) NOPASSWD:ALL", lockPassword: true}]
      postKubeadmCommands: [systemctl restart containerd]
  status:
    observedGeneration: 1
    selector: cluster.x-k8s.io/cluster-name=edge
    version: v1.34.1
    initialization: {controlPlaneInitialized: true}
    replicas: 1
    readyReplicas: 1
    availableReplicas: 1
    upToDateReplicas: 1
    conditions:
    - {type: Available, status: "True", reason: Available, message: "", observedGeneration: 1, lastTransitionTime: "2026-05-04T10:04:00Z"}
