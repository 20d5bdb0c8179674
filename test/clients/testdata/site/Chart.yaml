apiVersion: v2
name: site
description: One site's settings, with a built-in, a custom and a plugin's kind.
version: 1.0.0
kubeVersion: ">=1.34.0-0 <1.35.0-0"
