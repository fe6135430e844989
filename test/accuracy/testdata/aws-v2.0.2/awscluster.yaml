v1beta1:
  spec:
    region: eu-west-1
    sshKeyName: operations
    additionalTags: {team: platform}
    identityRef: {kind: AWSClusterControllerIdentity, name: default}
    controlPlaneLoadBalancer: {scheme: internal, crossZoneLoadBalancing: true}
    bastion: {enabled: true, allowedCIDRBlocks: [10.8.0.0/16]}
    network:
      vpc: {cidrBlock: 10.0.0.0/16, availabilityZoneUsageLimit: 2}
      # The provider is to create these subnets, so they have no ids yet.
      subnets:
      - {availabilityZone: eu-west-1a, cidrBlock: 10.0.0.0/24, isPublic: true}
      - {availabilityZone: eu-west-1a, cidrBlock: 10.0.1.0/24, isPublic: false}
  status:
    ready: false
    conditions: [{type: Ready, status: "False", severity: Info, reason: VpcCreationStarted, lastTransitionTime: "2022-12-05T09:59:00Z"}]
v1beta2:
  spec:
    region: eu-north-1
    sshKeyName: operations
    controlPlaneEndpoint: {host: edge-apiserver.elb.example.com, port: 6443}
    controlPlaneLoadBalancer: {name: edge-apiserver, healthCheckProtocol: TCP}
    bastion: {enabled: true}
    s3Bucket: {name: edge-bootstrap, controlPlaneIAMInstanceProfile: control-plane, nodesIAMInstanceProfiles: [nodes]}
    network:
      vpc: {id: vpc-0d4e5f, cidrBlock: 10.1.0.0/16}
      subnets:
      - {id: subnet-11, availabilityZone: eu-north-1a, cidrBlock: 10.1.0.0/24, isPublic: true}
      - {id: subnet-12, availabilityZone: eu-north-1a, cidrBlock: 10.1.4.0/24}
  status:
    ready: true
    failureDomains: {eu-north-1a: {controlPlane: true}}
    bastion: {id: i-0f7a6b, instanceState: pending, type: t3.micro}
    networkStatus:
      apiServerElb: {name: edge-apiserver, dnsName: edge-apiserver.elb.example.com}
      securityGroups:
        controlplane: {id: sg-0b3c4d, name: edge-controlplane}
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2022-12-05T09:59:00Z"}]
