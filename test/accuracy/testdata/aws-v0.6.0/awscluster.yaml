v1alpha2:
  spec:
    region: eu-west-1
    sshKeyName: operations
    additionalTags: {team: platform}
    controlPlaneLoadBalancer: {scheme: internal}
    networkSpec:
      vpc: {id: vpc-0a1b2c, cidrBlock: 10.0.0.0/16}
      subnets:
      - {id: subnet-01, availabilityZone: eu-west-1a, cidrBlock: 10.0.0.0/24, isPublic: true}
      - {id: subnet-02, availabilityZone: eu-west-1a, cidrBlock: 10.0.1.0/24, isPublic: false}
  status:
    ready: true
    apiEndpoints: [{host: prod-apiserver.elb.example.com, port: 6443}]
    bastion: {id: i-0c9d8e, instanceState: pending, type: t3.micro, privateIp: 10.0.0.12}
    network:
      apiServerElb: {name: prod-apiserver, dnsName: prod-apiserver.elb.example.com, scheme: internal}
      securityGroups:
        node: {id: sg-0e1f2a, name: prod-node}
v1alpha3:
  spec:
    region: eu-north-1
    sshKeyName: operations
    imageLookupBaseOS: ubuntu-18.04
    controlPlaneEndpoint: {host: edge-apiserver.elb.example.com, port: 6443}
    controlPlaneLoadBalancer: {scheme: internal, crossZoneLoadBalancing: true}
    bastion: {enabled: true, allowedCIDRBlocks: [10.8.0.0/16], instanceType: t3.micro}
    networkSpec:
      vpc: {cidrBlock: 10.1.0.0/16, availabilityZoneUsageLimit: 2}
      subnets:
      - {availabilityZone: eu-north-1a, cidrBlock: 10.1.0.0/24, isPublic: true}
      - {availabilityZone: eu-north-1a, cidrBlock: 10.1.4.0/24}
      cni:
        cniIngressRules: [{description: BGP, protocol: tcp, fromPort: 179, toPort: 179}]
  status:
    ready: true
    failureDomains: {eu-north-1a: {controlPlane: true}}
    bastion: {id: i-0f7a6b, instanceState: pending, type: t3.micro, availabilityZone: eu-north-1a}
    network:
      apiServerElb: {name: edge-apiserver, dnsName: edge-apiserver.elb.example.com, availabilityZones: [eu-north-1a]}
      securityGroups:
        controlplane:
          id: sg-0b3c4d
          name: edge-controlplane
          ingressRule: [{description: Kubernetes API, protocol: tcp, fromPort: 6443, toPort: 6443, cidrBlocks: [10.1.0.0/16]}]
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2020-09-14T09:59:00Z"}]
