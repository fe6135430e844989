v1beta1:
  spec:
    instanceType: m6i.large
    instanceID: i-0a1b2c3d
    providerID: aws:///eu-west-1a/i-0a1b2c3d
    failureDomain: eu-west-1a
    iamInstanceProfile: nodes
    sshKeyName: operations
    publicIP: false
    ami: {id: ami-0d5e6f}
    subnet: {id: subnet-02}
    additionalSecurityGroups: [{id: sg-0e1f2a}, {filters: [{name: "tag:role", values: [monitoring]}]}]
    rootVolume: {size: 80, type: gp3, encrypted: true}
    cloudInit: {secureSecretsBackend: secrets-manager}
    spotMarketOptions: {}
  status:
    ready: true
    interruptible: true
    instanceState: running
    addresses: [{type: InternalIP, address: 10.0.1.17}]
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-05-04T10:05:00Z"}]
v1beta2:
  spec:
    instanceType: g5.xlarge
    iamInstanceProfile: nodes
    placementGroupName: edge
    ami: {eksLookupType: AmazonLinuxGPU}
    instanceMetadataOptions: {httpTokens: required, httpPutResponseHopLimit: 2}
    privateDnsName: {hostnameType: resource-name}
    rootVolume: {size: 200, type: gp3, throughput: 250}
    nonRootVolumes: [{deviceName: /dev/sdb, size: 500}, {deviceName: /dev/sdc, size: 100}]
    ignition: {version: "3.4", storageType: UnencryptedUserData}
  status:
    ready: false
    instanceState: pending
    addresses: [{type: InternalIP, address: 10.1.4.9}]
    conditions: [{type: Ready, status: "False", severity: Info, reason: InstanceNotReady, lastTransitionTime: "2026-05-04T10:05:00Z"}]
