# The frame around the field table. Numbers and booleans may be quoted, a key may have no value,
# and any value may be a template's reference, so the types are as wide as that needs.
$schema: http://json-schema.org/draft-07/schema#
title: flinksync spec
type: [object, "null"]
required: [apiVersion, kind]
additionalProperties: false
patternProperties:
  ^x-: {}
properties:
  apiVersion: {enum: [flinksync.dev/v1, flink.apache.org/v1beta1]}
  kind:
    enum: [FlinkCluster, FlinkDeployment, FlinkJob, FlinkSessionJob, FlinkDefaults, FlinkTemplate, FlinkChart]
  metadata:
    type: [object, "null"]
    properties:
      name: {type: string}
      namespace: {type: [string, integer, "null"]}
  spec:
    # A FlinkChart's fields and a FlinkSessionJob's, which `allOf` gives to those alone.
    patternProperties:
      ^(\$if|chart|valueFiles|values|deploymentName)$: {}
    $splice: ${{ spec }}
  status: {description: An exported object's status is ignored.}
  objects:
    description: In a FlinkDefaults, which other objects in its folder and below are applied.
    enum: [needed, all, none]
    default: needed
  parameters:
    description: A FlinkTemplate's parameters, by name.
    type: [object, "null"]
    additionalProperties:
      type: [object, "null"]
      additionalProperties: false
      properties:
        type: {enum: "${{ parameterTypes }}", default: string}
        default: {}
        required: {type: [boolean, string]}
        enum: {type: array}
        minimum: {type: [number, string]}
        maximum: {type: [number, string]}
        description: {type: string}
  manifests:
    description: A FlinkTemplate's further objects for each cluster.
    type: [array, "null"]
    items: {type: object}
if:
  properties:
    kind: {enum: [FlinkCluster, FlinkDeployment, FlinkJob, FlinkSessionJob]}
then:
  required: [metadata, spec]
  properties:
    metadata:
      required: [name]
      properties:
        name: {pattern: "^[a-z]([-a-z0-9]*[a-z0-9])?$", maxLength: 45}
allOf:
  - if:
      properties:
        kind: {const: FlinkChart}
    then:
      required: [metadata, spec]
      properties:
        metadata: {required: [name]}
        spec:
          required: [chart]
          additionalProperties: false
          properties:
            chart: {type: string, description: "The chart's folder, from this file."}
            valueFiles: {type: [array, "null"], items: {type: string}}
            values: {type: [object, "null"], description: These win over the files.}
    else:
      properties:
        spec:
          propertyNames:
            not: {enum: [chart, valueFiles, values]}
  - if:
      properties:
        kind: {const: FlinkSessionJob}
    then:
      properties:
        spec:
          propertyNames: {not: {const: cluster}}
          properties:
            deploymentName: {type: string, description: The session cluster that the job runs on.}
    else:
      properties:
        spec:
          propertyNames: {not: {const: deploymentName}}
  - if:
      properties:
        kind: {enum: [FlinkJob, FlinkSessionJob]}
    then:
      properties:
        spec:
          propertyNames: {not: {enum: "${{ onlyOfClusters }}"}}
  - if:
      properties:
        kind: {enum: [FlinkCluster, FlinkDeployment]}
    then:
      properties:
        spec:
          propertyNames: {not: {const: cluster}}
definitions:
  open:
    anyOf:
      - {type: "null"}
      - {type: string, pattern: "\\$\\{\\{"}
