apiVersion: v2
name: practice
description: Something harmless to follow the guides with
version: 1.0.0
