package conformance

import (
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestSchema_HoldsWhereverAKindComesFrom(t *testing.T) {
	eachCustomKind(t, func(t *testing.T, _ site, r wire.Resource) {
		r.Add("a", `spec: {colour: red, size: 3, serial: s1, range: {min: 1}}`).Has(`spec: {range: {min: 1, max: 9}}`)
		r.Add("b", "")
		r.Create("c", `spec: {colour: blue, size: large}`).Invalid("spec.colour", "spec.size")
		r.Create("c", `spec: {tags: [a, a]}`).Invalid("spec.tags[1]")
		r.Create("c", `spec: {range: {min: 10}}`).Invalid("spec.range").Mentions("min is above max")
		r.Merge("a", `spec: {serial: s2}`).Invalid("spec.serial").Mentions("serial is immutable")
		r.List("fieldSelector=spec.colour=red").Lists("a")
		hasColumns(t, r.Accept(wire.Table).Get("a"), "Name,Size,Age", `a, 3, `+age)
	})
}

func TestSchema_RefusesWithOneCausePerField(t *testing.T) {
	s := newSite(t)
	r := s.define(definition{schema: specSchema(`
		count: {type: integer, minimum: 1, maximum: 10}, even: {type: integer, multipleOf: 2}, ratio: {type: number},
		code: {type: string, minLength: 2, maxLength: 4, pattern: "^[a-z]+$"}, mode: {type: string, enum: [fast, slow]},
		address: {type: string, format: ipv4}, when: {type: string, format: date-time},
		port: {x-kubernetes-int-or-string: true},
		list: {type: array, maxItems: 2, items: {type: string}},
		limits: {type: object, maxProperties: 1, additionalProperties: {type: integer}},
		peer: {type: object, required: [host], properties: {host: {type: string}}},
		set: {type: array, x-kubernetes-list-type: set, items: {type: string}},
		keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
			items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}}}},
		template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}`)})
	const valid = `spec: {count: 10, even: 4, ratio: 1, code: ab, mode: fast, address: 192.0.2.1, when: "2026-01-02T03:04:05Z", port: http,
		list: [a, a], limits: {a: 1}, peer: {host: h}, set: [a, b], keyed: [{name: a}, {name: b}], template: {apiVersion: v1, kind: Any}}`
	r.Add("valid", valid).Has(valid)

	for spec, cause := range map[string]string{
		`count: 0`:                      `field: spec.count, reason: FieldValueInvalid, message: "~greater than or equal to 1"`,
		`count: "1"`:                    `field: spec.count, reason: FieldValueTypeInvalid`,
		`even: 3`:                       `field: spec.even`,
		`code: abcde`:                   `field: spec.code, reason: FieldValueTooLong`,
		`code: AB`:                      `field: spec.code, reason: FieldValueInvalid`,
		`mode: medium`:                  `field: spec.mode, reason: FieldValueNotSupported`,
		`address: 192.0.2.256`:          `field: spec.address`,
		`when: yesterday`:               `field: spec.when`,
		`port: true`:                    `field: spec.port`,
		`list: [a, b, c]`:               `field: spec.list, reason: FieldValueTooMany`,
		`list: [1]`:                     `field: "spec.list[0]"`,
		`limits: {a: many}`:             `field: spec.limits.a`,
		`peer: {}`:                      `field: spec.peer.host, reason: FieldValueRequired`,
		`set: [a, a]`:                   `field: "spec.set[1]", reason: FieldValueDuplicate`,
		`keyed: [{name: a}, {name: a}]`: `field: "spec.keyed[1]", reason: FieldValueDuplicate`,
		`template: {apiVersion: v1}`:    `field: spec.template.kind, reason: FieldValueRequired`,
	} {
		t.Run(spec, func(t *testing.T) {
			r.Via(s.in(t).Client).Create("a", `spec: {`+spec+`}`).Invalid().
				Shows(`details: {name: a, group: ` + s.group + `, kind: Gadget, causes: [{` + cause + `}]}`)
		})
	}
	r.Create("a", `spec: {count: 11, mode: medium, peer: {}}`).Invalid("spec.count", "spec.mode", "spec.peer.host")
	r.Merge("valid", `spec: {count: 1.5}`).Invalid("spec.count")
	r.Create("a", `kind: Other`).Invalid("kind")
}

func TestSchema_PrunesWhatItDoesNotName(t *testing.T) {
	r := newSite(t).define(definition{schema: specSchema(`
		text: {type: string}, maybe: {type: string, nullable: true},
		list: {type: array, items: {type: object, properties: {known: {type: string}}}},
		free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {closed: {type: object}}},
		template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}`)})
	r.Add("a", `extra: 1, spec: {extra: 1, text: null, maybe: null, list: [{known: v, extra: 1}], free: {extra: {deep: 1}, closed: {extra: 1}},
			template: {apiVersion: v1, kind: Any, extra: 1, metadata: {name: t, extra: 1}}}`).
		Has(`extra: null, spec: {extra: null, list: [{known: v, extra: null}], free: {extra: {deep: 1}, closed: {extra: null}},
			template: {extra: 1, metadata: {name: t, extra: null}}}`).
		Mentions(`"maybe":null,"template"`).
		Warns(`unknown field "extra"`, `unknown field "spec.extra"`, `unknown field "spec.list[0].extra"`,
			`unknown field "spec.free.closed.extra"`, `unknown field "spec.template.metadata.extra"`)
}

func TestSchema_FillsInDefaults(t *testing.T) {
	r := newSite(t).define(definition{schema: specSchema(`
		port: {type: integer, default: 80}, maybe: {type: string, nullable: true, default: given},
		tls: {type: object, default: {}, properties: {verify: {type: boolean, default: true}}},
		absent: {type: object, properties: {inner: {type: string, default: v}}},
		peers: {type: array, items: {type: object, properties: {weight: {type: integer, default: 1}}}}`)})
	r.Add("bare", "").Has(`spec: null`)
	r.Add("a", `spec: {peers: [{}, {weight: 0}]}`).
		Has(`spec: {port: 80, maybe: given, tls: {verify: true}, absent: null, peers: [{weight: 1}, {weight: 0}]}`)
	r.Add("nulls", `spec: {port: null, maybe: null}`).Has(`spec: {port: 80, maybe: null}`)
	r.Merge("a", `spec: {port: 81}`).Has(`spec: {port: 81}`)
	r.Merge("a", `spec: {port: null}`).Has(`spec: {port: 80}`)
}

func TestSchema_AppliesToStoredObjectsOnRead(t *testing.T) {
	s := newSite(t)
	r := s.define(definition{schema: specSchema(`old: {type: string}`)})
	stored := r.Add("a", `spec: {old: v}`)
	s.redefine(definition{schema: specSchema(`port: {type: integer, default: 80}`)})

	want := atRV(stored) + `spec: {old: null, port: 80}`
	r.Await("a", want)
	r.Await("", `items: [{`+want+`}]`)
	r.Watch("resourceVersion=0").Next("ADDED", want)
	r.Merge("a", `metadata: {labels: {k: v}}`).Has(`metadata: {generation: 1}`)
}

func TestSchema_LetsUnchangedFieldsOutliveATighterRule(t *testing.T) {
	s := newSite(t)
	r := s.define(definition{schema: specSchema(`code: {type: string}, port: {type: integer}, note: {type: string}`)})
	r.Add("a", `spec: {code: long, port: 1}`)
	s.redefine(definition{schema: specSchema(`code: {type: string, maxLength: 2}, note: {type: string},
		port: {type: integer, x-kubernetes-validations: [{rule: self > 1023}]}`)})
	wire.Until(t, 422, "", func() wire.Reply { return r.With("dryRun=All").Create("b", `spec: {code: long}`) })

	r.Merge("a", `spec: {note: v}`).Has(`spec: {code: long, port: 1, note: v}`)
	r.Merge("a", `spec: {code: longer}`).Invalid("spec.code")
	r.Merge("a", `spec: {port: 2}`).Invalid("spec.port")
	r.Merge("a", `spec: {code: ok, port: 8080}`).Is(200)
}

func TestCEL_ChecksObjects(t *testing.T) {
	s := newSite(t)
	r := s.define(definition{schema: `x-kubernetes-validations: [{rule: "self.metadata.name != 'reserved'", message: name is reserved}],
		properties: {spec: {type: object,
			x-kubernetes-validations: [{rule: self.min <= self.max, fieldPath: .min, reason: FieldValueForbidden,
				messageExpression: "self.max == 0 ? 'max is zero' : 'min is above max'"}],
			properties: {
				min: {type: integer, default: 0}, max: {type: integer, default: 9},
				net: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: isCIDR(self)}]},
				memory: {type: string, maxLength: 16, x-kubernetes-validations: [{rule: "quantity(self).isLessThan(quantity('1Gi'))", message: too much}]},
				wait: {type: string, format: duration, x-kubernetes-validations: [{rule: "self < duration('1m')", message: too long}]}}}}`})
	r.Add("valid", `spec: {net: 192.0.2.0/24, memory: 5Mi, wait: 5s}`)
	r.Create("reserved", "").Invalid().Mentions("name is reserved")
	for spec, cause := range map[string]string{
		`min: 10`:        `field: spec.min, reason: FieldValueForbidden, message: "~min is above max"`,
		`min: 1, max: 0`: `message: "~max is zero"`,
		`net: nonsense`:  `field: spec.net, reason: FieldValueInvalid, message: "~failed rule: isCIDR"`,
		`memory: 2Gi`:    `message: "~too much"`,
		`wait: 2m`:       `message: "~too long"`,
	} {
		t.Run(spec, func(t *testing.T) {
			r.Via(s.in(t).Client).Create("a", `spec: {`+spec+`}`).Invalid().Shows(`details: {causes: [{` + cause + `}]}`)
		})
	}
}

func TestCEL_ChecksTransitions(t *testing.T) {
	r := newSite(t).define(definition{version: `subresources: {status: {}}`, schema: `properties: {
		spec: {type: object, properties: {
			device: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: device is immutable}]},
			step: {type: integer, x-kubernetes-validations: [{rule: "self == oldSelf.orValue(0) + 1 || oldSelf == optional.of(self)", optionalOldSelf: true}]},
			peers: {type: array, maxItems: 8, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
				items: {type: object, required: [name], properties: {name: {type: string},
					serial: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}}}}}},
		status: {type: object, properties: {seen: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}}}}`})
	r.Create("a", `spec: {step: 2}`).Invalid("spec.step")
	r.Add("a", `spec: {device: eth0, step: 1, peers: [{name: a, serial: 5}, {name: b, serial: 1}]}`)
	r.Merge("a", `spec: {device: eth1}`).Invalid("spec.device").Mentions("device is immutable")
	r.Merge("a", `spec: {step: 2, peers: [{name: b, serial: 2}, {name: a, serial: 5}]}`).Is(200)
	r.Merge("a", `spec: {peers: [{name: a, serial: 4}]}`).Invalid("spec.peers[0].serial")
	r.Merge("a/status", `status: {seen: 2}`).Is(200)
	r.Merge("a/status", `status: {seen: 1}`).Invalid("status.seen")
}

func TestCEL_StopsAtItsCostLimit(t *testing.T) {
	r := newSite(t).define(definition{schema: specSchema(`
		text: {type: string, maxLength: 4000, x-kubernetes-validations: [{rule: "self.matches('` + strings.Repeat("a?", 5500) + `')"}]}`)})
	r.Add("cheap", `spec: {text: a}`)
	r.Create("costly", `spec: {text: `+strings.Repeat("a", 4000)+`}`).Invalid("spec.text").Mentions("cost")
}
