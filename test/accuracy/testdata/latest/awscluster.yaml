v1beta1:
  spec:
    region: eu-west-1
    sshKeyName: operations
    additionalTags: {team: platform}
    controlPlaneEndpoint: {host: api.prod.example.com, port: 6443}
    identityRef: {kind: AWSClusterControllerIdentity, name: default}
    controlPlaneLoadBalancer: {scheme: internal, crossZoneLoadBalancing: true}
    bastion: {enabled: true, allowedCIDRBlocks: [10.8.0.0/16], instanceType: t3.micro}
    network:
      vpc: {id: vpc-0a1b2c, cidrBlock: 10.0.0.0/16, availabilityZoneUsageLimit: 2}
      subnets:
      - {id: subnet-01, availabilityZone: eu-west-1a, cidrBlock: 10.0.0.0/24, isPublic: true}
      - {id: subnet-02, availabilityZone: eu-west-1a, cidrBlock: 10.0.1.0/24, isPublic: false}
      cni:
        cniIngressRules: [{description: BGP, protocol: tcp, fromPort: 179, toPort: 179}]
  status:
    ready: true
    failureDomains: {eu-west-1a: {controlPlane: true}}
    bastion: {id: i-0c9d8e, instanceState: running, type: t3.micro, privateIp: 10.0.0.12}
    networkStatus:
      apiServerElb: {name: prod-apiserver, dnsName: prod-apiserver.elb.example.com, scheme: internal}
      securityGroups:
        node: {id: sg-0e1f2a, name: prod-node}
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-05-04T09:59:00Z"}]
v1beta2:
  spec:
    region: eu-north-1
    partition: aws
    sshKeyName: operations
    controlPlaneLoadBalancer: {loadBalancerType: nlb, scheme: internet-facing, preserveClientIP: true}
    bastion: {enabled: true}
    s3Bucket: {name: edge-bootstrap, presignedURLDuration: 1h}
    network:
      vpc: {cidrBlock: 10.1.0.0/16, emptyRoutesDefaultVPCSecurityGroup: true}
      subnets:
      - {id: edge-public, resourceID: subnet-11, availabilityZone: eu-north-1a, cidrBlock: 10.1.0.0/24, isPublic: true}
      - {id: edge-private, resourceID: subnet-12, availabilityZone: eu-north-1a, cidrBlock: 10.1.4.0/24, zoneType: availability-zone}
  status:
    ready: true
    failureDomains: {eu-north-1a: {controlPlane: true}}
    bastion: {id: i-0f7a6b, instanceState: running, placementGroupName: edge}
    networkStatus:
      natGatewaysIPs: [10.1.0.7]
      apiServerElb: {arn: "arn:aws:elasticloadbalancing:eu-north-1:0:loadbalancer/net/edge", name: edge-apiserver, dnsName: edge-apiserver.elb.example.com, loadBalancerType: nlb}
      securityGroups:
        controlplane:
          id: sg-0b3c4d
          name: edge-controlplane
          ingressRule: [{description: Kubernetes API, protocol: tcp, fromPort: 6443, toPort: 6443, cidrBlocks: [10.1.0.0/16]}]
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-05-04T09:59:00Z"}]
