package native

// definitionDocs stands in for the SwaggerDoc methods that the types of a
// CustomResourceDefinition lack. It goes by name so as not to link them.
func definitionDocs(typeName string) map[string]string {
	return map[string]map[string]string{
		"CustomResourceDefinition": {
			"":       "A CustomResourceDefinition adds a kind to the API. Its name must be <spec.names.plural>.<spec.group>.",
			"spec":   "The kind to serve.",
			"status": "What the server has made of the definition.",
		},
		"CustomResourceDefinitionSpec": {
			"group":                 "The API group, as in example.com. Objects are served below /apis/<group>.",
			"names":                 "What the kind is called in URLs, manifests and kubectl.",
			"scope":                 "Namespaced or Cluster. It cannot be changed.",
			"versions":              "The API versions. Exactly one of them is the storage version.",
			"conversion":            "How an object is translated from one version to another.",
			"preserveUnknownFields": "Must be false. To keep unknown fields, set x-kubernetes-preserve-unknown-fields in the schema.",
		},
		"CustomResourceDefinitionNames": {
			"plural":     "The name in URLs and RBAC rules, in lower case.",
			"singular":   "The name of one object, in lower case. The default is the kind in lower case.",
			"shortNames": "Abbreviations that kubectl accepts, in lower case.",
			"kind":       "What manifests put in their kind field, in CamelCase.",
			"listKind":   "The kind of a list of these objects. The default is the kind followed by List.",
			"categories": "Sets of resources that this one joins, such as the all of 'kubectl get all'.",
		},
		"CustomResourceDefinitionVersion": {
			"name":                     "The version, as in v1 or v2beta1.",
			"served":                   "Whether clients can use this version.",
			"storage":                  "Whether objects are written to the store in this version.",
			"deprecated":               "Whether clients that use this version are warned.",
			"deprecationWarning":       "Replaces the standard text of that warning.",
			"schema":                   "What objects of this version may hold.",
			"subresources":             "Turns on the status and scale subresources.",
			"additionalPrinterColumns": "The columns that kubectl shows after the name. The default is the age.",
			"selectableFields":         "Up to eight fields that field selectors can match.",
		},
		"CustomResourceValidation": {
			"openAPIV3Schema": "A structural OpenAPI v3 schema, by which objects are pruned, defaulted and validated.",
		},
		"CustomResourceSubresources": {
			"status": "If present, status is written through the status subresource, and only there.",
			"scale":  "If present, the scale subresource is served, as an autoscaling/v1 Scale.",
		},
		"CustomResourceSubresourceScale": {
			"specReplicasPath":   "Where the wanted number of replicas lies, as in .spec.replicas.",
			"statusReplicasPath": "Where the current number of replicas lies, as in .status.replicas.",
			"labelSelectorPath":  "Where the replicas' label selector lies, as a string.",
		},
		"CustomResourceColumnDefinition": {
			"name":        "The column's heading.",
			"type":        "One of string, integer, number, boolean and date.",
			"format":      "An OpenAPI format that refines the type.",
			"description": "What the column shows.",
			"priority":    "Above zero, the column is shown only with -o wide.",
			"jsonPath":    "Where the value lies, as in .spec.size.",
		},
		"SelectableField": {
			"jsonPath": "Where the string, integer or boolean lies, as in .spec.color. Lists cannot be entered.",
		},
		"CustomResourceConversion": {
			"strategy": "None, which changes only apiVersion, or Webhook.",
			"webhook":  "The webhook that converts. It is required by the Webhook strategy.",
		},
		"WebhookConversion": {
			"clientConfig":             "How to reach the webhook.",
			"conversionReviewVersions": "The ConversionReview versions that the webhook reads, the preferred one first.",
		},
		"WebhookClientConfig": {
			"url":      "The webhook's https URL, without user, query or fragment.",
			"service":  "The Service that runs the webhook, in place of a URL.",
			"caBundle": "PEM certificates that the webhook's certificate is checked against. The default is the system's.",
		},
		"CustomResourceDefinitionStatus": {
			"conditions":     "The definition's state. Established is true once the kind is served.",
			"acceptedNames":  "The names in use. They differ from spec.names while another kind holds one of those.",
			"storedVersions": "Every version that objects may be stored in. These cannot be dropped from spec.versions.",
		},
		"JSONSchemaProps": {
			"type":                                 "One of object, array, string, integer, number and boolean.",
			"description":                          "The text that kubectl explain shows.",
			"properties":                           "The schemas of an object's fields, by name.",
			"additionalProperties":                 "The schema of a map's values.",
			"items":                                "The schema of a list's items.",
			"required":                             "The fields that must be present.",
			"default":                              "The value of a field that is left out.",
			"enum":                                 "The only values allowed.",
			"format":                               "A named syntax for strings, such as date-time, ipv4 or cidr.",
			"pattern":                              "A regular expression that strings must match.",
			"nullable":                             "Whether null is kept. Otherwise it is pruned or defaulted.",
			"x-kubernetes-preserve-unknown-fields": "Keeps the fields that the schema does not name.",
			"x-kubernetes-embedded-resource":       "Marks a whole API object, with apiVersion, kind and metadata.",
			"x-kubernetes-int-or-string":           "Allows either an integer or a string.",
			"x-kubernetes-list-type":               "How a list is merged: atomic (the default), set or map.",
			"x-kubernetes-list-map-keys":           "The fields that identify an item in a list of the type map.",
			"x-kubernetes-map-type":                "How an object is merged: granular (the default) or atomic.",
			"x-kubernetes-validations":             "CEL rules that the value must satisfy.",
		},
		"ValidationRule": {
			"rule":              "A CEL expression that must be true. It sees the value as self, and the stored value as oldSelf.",
			"message":           "The error to report.",
			"messageExpression": "A CEL expression that computes the error to report.",
			"reason":            "The type of the error's cause. The default is FieldValueInvalid.",
			"fieldPath":         "The field that the error names, relative to the value.",
			"optionalOldSelf":   "Makes oldSelf an optional, so that the rule also runs when there is no stored value.",
		},
	}[typeName]
}
