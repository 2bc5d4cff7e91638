# How judging has changed between this release and the next. See 0.1.0/changes.yaml.
stricter: {}
recomputed: {}
