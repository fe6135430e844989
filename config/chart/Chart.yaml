apiVersion: v2
name: convaudit
description: Finds the data that conversion between CRD versions loses
type: application
version: 0.1.0
appVersion: dev
