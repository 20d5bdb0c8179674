// Package widget describes a kind that the suites install twice, as a
// CustomResourceDefinition and from a plugin, to show that both behave alike.
package widget

// PluginGroup is the API group of the plugin's kinds.
const PluginGroup = "plugin.example.com"

// Schema is the kind's OpenAPI schema, in YAML. Its data is like a ConfigMap's.
const Schema = `{type: object, properties: {
  data: {type: object, additionalProperties: {type: string}},
  spec: {type: object, properties: {
    size: {type: integer, format: int64, description: How large the widget is.},
    colour: {type: string, enum: [red, green]},
    serial: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: serial is immutable}]},
    range: {type: object, properties: {min: {type: integer, default: 0}, max: {type: integer, default: 9}},
      x-kubernetes-validations: [{rule: self.min <= self.max, message: min is above max}]},
    replicas: {type: integer},
    args: {type: array, items: {type: string}},
    tags: {type: array, items: {type: string}, x-kubernetes-list-type: set},
    match: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic},
    ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
      items: {type: object, required: [name], properties: {name: {type: string}, port: {type: integer}}}}}},
  status: {type: object, properties: {phase: {type: string}, replicas: {type: integer}, selector: {type: string}}}}}`
