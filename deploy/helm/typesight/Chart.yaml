apiVersion: v2
name: typesight
description: Says which data type and member each sampled instruction touches, over gRPC.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
