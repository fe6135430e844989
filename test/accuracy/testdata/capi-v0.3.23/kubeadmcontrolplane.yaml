v1alpha3:
  spec:
    replicas: 3
    version: v1.21.2
    upgradeAfter: "2021-09-01T00:00:00Z"
    nodeDrainTimeout: 5m
    # The default is a surge of 1.
    rolloutStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0}}
    infrastructureTemplate: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha3, kind: AWSMachineTemplate, name: prod-control-plane}
    kubeadmConfigSpec:
      clusterConfiguration:
        imageRepository: images.example.com/kubernetes
        apiServer:
          certSANs: [api.prod.example.com, localhost]
          timeoutForControlPlane: 8m
          extraArgs: {cloud-provider: aws}
        etcd:
          local: {dataDir: /var/lib/etcd}
      initConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.local_hostname }}"
          kubeletExtraArgs: {cloud-provider: aws}
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.local_hostname }}"
          kubeletExtraArgs: {cloud-provider: aws}
      files:
      - {path: /etc/kubernetes/audit.yaml, owner: "root:root", permissions: "0600", content: "rules:\n- level: Metadata\n"}
      preKubeadmCommands: [swapoff -a, modprobe br_netfilter]
  status:
    observedGeneration: 1
    selector: cluster.x-k8s.io/cluster-name=prod
    initialized: true
    ready: true
    replicas: 3
    updatedReplicas: 3
    readyReplicas: 3
    conditions: [{type: Available, status: "True", lastTransitionTime: "2021-08-20T10:04:00Z"}]
